"""Both families as a study calls, scores and stores them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tabxai.core.explanations.archive import flatten_passes, pack, restore_passes, unpack
from tabxai.data.perturbations import Noise, perturb
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.registry import EXPLAINERS
from tabxai.metrics.base import MetricOptions
from tabxai.metrics.registry import all_metrics
from tabxai.scoring.chunks import Workload, explain_chunk, join_chunks, score_alone
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import NOT_APPLICABLE, Problem
from tests.counterfactual.cases import clinic

OF_COUNTERFACTUALS = {"validity", "proximity", "simplicity", "plausibility", "actionability", "robustness"}
MEASURED = {
    "counterfactual": OF_COUNTERFACTUALS,
    "nearest-unlike": OF_COUNTERFACTUALS,
    "dice-reference": OF_COUNTERFACTUALS,
    "examples": {"agreement", "proximity", "robustness"},
}


def explainer_and_count(name):
    if name == "dice-reference":
        pytest.importorskip("dice_ml")
    return EXPLAINERS.load(name)(), 3 if name == "dice-reference" else 16


def stage_for(explainer, model, training, rows):
    numbers = np.arange(len(rows))
    noisy = perturb(rows, numbers, Noise("clinical", 0.05), schema=model.schema, training=training, seed=0)
    data = EvaluationData(
        task=model.task,
        background=training,
        background_outputs=model.predict_own(training),
        held_out=rows,
        held_out_outputs=model.predict_own(rows),
        explained=numbers,
        noisy={"perturbed": noisy},
        truth=None,
        metrics=all_metrics(),
        options=MetricOptions(),
        seed=0,
    )
    return Workload(model, data, {"it": explainer})


def measured(workload, chunk):
    scores = score_alone(workload.data, chunk)
    problems = {name: found for name, found in scores.items() if isinstance(found, Problem)}
    assert {problem.status for problem in problems.values()} == {NOT_APPLICABLE}, problems
    return {name: found[""].values for name, found in scores.items() if name not in problems}


@pytest.mark.parametrize("name", MEASURED)
def test_scored_in_chunks_and_stored(name):
    explainer, count = explainer_and_count(name)
    model, training, rows = clinic("rf", 3)
    workload = stage_for(explainer, model, training, rows[:count])
    whole = join_chunks([explain_chunk(workload, "it", 0, 1), explain_chunk(workload, "it", 1, count)])
    scores = measured(workload, whole)
    assert set(scores) == MEASURED[name]
    assert all(len(values) == count and np.isfinite(values).any() for values in scores.values())
    np.testing.assert_equal(scores, measured(workload, explain_chunk(workload, "it", 0, count)))

    restored = restore_passes(*unpack(pack(*flatten_passes(whole.passes))), model.schema)
    for stream, original in whole.passes.items():
        np.testing.assert_equal(restored[stream]._arrays(), original._arrays())
        assert restored[stream].to_frame().equals(original.to_frame())
        assert restored[stream]._repr_html_() == original._repr_html_()


@pytest.mark.parametrize("learner", ["rf", "logistic"])
@pytest.mark.parametrize("name", MEASURED)
def test_the_same_in_any_batch_thread_and_process(name, learner):
    explainer, count = explainer_and_count(name)
    model, training, rows = clinic(learner)
    bound = explainer._bound(Context(model, training, seed=0))
    copy = pickle.loads(pickle.dumps(bound))

    def explain(which, part):
        return which.explain_batch(Batch(rows[part], model.decide(rows[part])))

    whole = explain(bound, np.arange(count))
    parts = np.split(np.random.default_rng(0).permutation(count), [1, 2])
    with ThreadPoolExecutor(3) as threads:
        for part, result in zip(parts, threads.map(explain, [copy] * 3, parts), strict=True):
            np.testing.assert_equal(result._arrays(), whole._take(part)._arrays())


@pytest.mark.parametrize("name", ["counterfactual", "nearest-unlike", "dice-reference"])
def test_regression_has_no_counterfactuals(name):
    problem = explain_chunk(stage_for(EXPLAINERS.load(name)(), *clinic("logistic", 0)), "it", 0, 5)
    assert problem.status == NOT_APPLICABLE
    assert "regression" in problem.note


def test_regression_has_examples_but_no_agreement():
    workload = stage_for(EXPLAINERS.load("examples")(), *clinic("logistic", 0))
    assert set(measured(workload, explain_chunk(workload, "it", 0, 40))) == {"proximity", "robustness"}
