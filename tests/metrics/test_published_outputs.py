"""The `paper` metrics, fed with the authors' per-row outputs, give their tables to the last digit."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.rules import Rules
from tabxai.core.schema import Column, Schema
from tabxai.metrics.registry import find_metrics
from tabxai.reproduce.benchmark.published import DATASETS, FOREST_F1_RANKS, published_figures
from tabxai.results.tables.summary import mean_and_sd
from tabxai.scoring.applicability import Capabilities
from tabxai.scoring.chunks import Chunk, score_alone, score_pair
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.scores import Score, measure
from tabxai.study.config.profiles import PROFILES
from tabxai.tasks import task_for

PAPER = PROFILES["paper"]
METRICS = find_metrics(PAPER.defaults["metrics"])


@pytest.fixture(scope="module")
def tables(paper_results):
    return json.loads((paper_results / "tables.json").read_text())


@pytest.fixture(scope="module", params=["breast-cancer", "diabetes-risk", "retinopathy"])
def paper(request, paper_results, tables):
    stored = json.loads((paper_results / "outputs" / f"{request.param}.json").read_text())
    outputs = np.array(stored["selected_model_predict_proba_array"])
    schema = Schema(tuple(Column(name) for name in stored["feature_names"]))
    rows = np.zeros((len(outputs), len(schema)))
    about = {"schema": schema, "labels": (0, 1), "class_index": np.ones(len(rows), dtype=int), "method": ""}

    def chunk(gives, before, after):
        passes = {"original": Attributions(**about, rows=rows, unit="", **before)}
        passes["perturbed"] = Attributions(**about, rows=rows + 1, unit="", **after)
        return Chunk(Capabilities(gives, ("original", "perturbed"), (), False), passes, {})

    def plain(key, **more):
        return [{"values": np.array(stored[name]), **more} for name in (key, f"{key}_noisy")]

    def shap(key):
        values = np.array(stored[key])
        added_up = np.array(
            [[row[:, at].sum() + stored["exp_shap_expected_value"][at] for at in (0, 1)] for row in values]
        )
        return {"values": values[:, :, 1], "reconstruction": added_up}

    numbers = {}

    def lime(key):
        values, conditions = np.zeros(rows.shape), np.full(rows.shape, -1)
        for row, pairs in enumerate(stored[key]):
            for condition, weight in pairs:
                (at,) = [
                    schema.names.index(part)
                    for part in re.split(r" (?:<=|<|>) ", condition)
                    if part in schema.names
                ]
                values[row, at], conditions[row, at] = weight, numbers.setdefault(condition, len(numbers))
        local = np.array(stored["lime_explanations_list_local_pred"])
        return {
            "values": values,
            "conditions": conditions,
            "reconstruction": np.column_stack([1 - local, local]),
        }

    terms = tuple(map(str, range(len(stored["ebm_local_scores"][0]))))
    both = ("attributions", "reconstruction")
    chunks = {
        "shap": chunk(both, shap("shap_values"), shap("shap_values_noisy")),
        "lime": chunk(both, lime("lime_explanations_list__"), lime("lime_explanations_list_noisy__")),
        "ebm": chunk(("terms",), *plain("ebm_local_scores", terms=terms)),
        "tabnet": chunk(("attributions",), *plain("explain_tabnet_matrix")),
    }
    data = EvaluationData(
        task=task_for((0, 1)),
        background=rows,
        background_outputs=outputs,
        held_out=rows,
        held_out_outputs=outputs,
        explained=np.arange(len(rows)),
        noisy={},
        truth=None,
        metrics=METRICS,
        options=PAPER.metric_options,
        seed=0,
    )
    return SimpleNamespace(
        stored=stored, table=tables[request.param], chunks=chunks, data=data, about=about, rows=rows
    )


def printed(score, name, decimals, kind="attributions"):
    metric = next(
        found for found in METRICS if found.name == name and ("rules" in found.requires) == (kind == "rules")
    )
    return [round(value, decimals) for value in mean_and_sd(score, metric, PAPER.metric_options)]


@pytest.mark.parametrize("metric", ["score_fidelity", "decision_fidelity"])
@pytest.mark.parametrize("explainer", ["lime", "shap"])
def test_fidelity(paper, explainer, metric):
    assert (
        printed(score_alone(paper.data, paper.chunks[explainer])[metric][""], metric, 3)
        == paper.table[metric][explainer]
    )


@pytest.mark.parametrize("explainer", ["lime", "shap", "ebm", "tabnet"])
def test_simplicity_and_robustness(paper, explainer):
    scores = score_alone(paper.data, paper.chunks[explainer])
    for tau, figures in paper.table["simplicity"].items():
        assert printed(scores["simplicity"][f"tau={tau}"], "simplicity", 2) == figures[explainer]
    assert (
        printed(scores["robustness"]["norm=range"], "robustness", 4) == paper.table["robustness"][explainer]
    )


@pytest.mark.parametrize("pair", ["lime-shap", "lime-tabnet", "shap-tabnet"])
def test_consistency(paper, pair):
    scores = score_pair(paper.data, *(paper.chunks[name] for name in pair.split("-")))
    assert printed(scores["consistency"][""], "consistency", 2) == paper.table["consistency"][pair]


@pytest.mark.parametrize("threshold", ["0.9", "0.95", "0.99"])
def test_anchors(paper, threshold):
    """The outputs hold each rule's figures but not the rule, so its change is only summarised here."""
    precision, coverage, length, change = np.array(paper.stored["anchors_metrics_dict"][threshold]).T
    free = np.full(paper.rows.shape, np.inf)
    rules = Rules(
        **paper.about,
        rows=paper.rows,
        lower=-free,
        upper=free,
        missing=free < 0,
        n_predicates=length,
        precision=precision,
        coverage=coverage,
        met=length > 0,
        threshold=float(threshold),
    )
    supplies = paper.data.supplies() | {"explanation": rules, "model": None}
    found = {"robustness": printed(Score(change), "robustness", 2, "rules")}
    for metric in METRICS:
        if "rules" in metric.requires and metric.name != "robustness":
            found[metric.name] = printed(measure(metric, supplies)[""], metric.name, 2, "rules")
    assert found == paper.table["anchors"][threshold]


@pytest.mark.parametrize("dataset", DATASETS)
def test_the_figures_that_we_ship_are_the_published_ones(tables, dataset):
    table = tables[dataset]
    figures = published_figures(dataset)
    for row in figures.itertuples():
        value = row.setting.partition("=")[2]
        if row.metric in ("f1", "accuracy"):
            assert row.published == table[row.of][row.metric]
            continue
        if row.of == "anchors":
            expected = table["anchors"][value][row.metric]
        else:
            of_metric = table[row.metric][value] if row.metric == "simplicity" else table[row.metric]
            expected = of_metric[f"{row.of}-{row.versus}" if row.versus else row.of]
        assert [row.published, row.published_sd] == expected
    assert len(figures) >= 37
    assert tables["focal"]["f1_ranks"] == FOREST_F1_RANKS
