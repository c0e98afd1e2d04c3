"""A repeated test is one feature to every explainer, and no model is asked about summaries that cannot occur."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabxai.core.errors import InputError, NotApplicableError
from tabxai.core.summaries import made_possible
from tabxai.data.options import DataOptions
from tabxai.data.perturbations import Noise, perturb
from tabxai.data.repeated.load import load_landmarks
from tabxai.explainers import Anchors, Counterfactual, KernelShap, Lime, Shap
from tabxai.explainers.controls import GlobalControl, RandomControl
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.reference.lime import LimeReference
from tabxai.metrics.base import MetricOptions
from tabxai.metrics.faithfulness import METRICS
from tabxai.metrics.rule_quality import samples_under
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.study.execution.inspection import permutation_drops
from tests.simulations.visits import TESTS, hospital

PATIENTS, RESULTS = hospital(120)
DATA = load_landmarks(
    PATIENTS, DataOptions(target="died", group="stay", when="hour", landmark=14, measurements=RESULTS)
)
SCHEMA, X, FEATURES = DATA.schema, DATA.X, ("age", "sex", *TESTS)


def is_possible(rows):
    checks = []
    for members in SCHEMA.members[2:]:
        last, first, lowest, highest, mean, trend = cells = rows[:, members].T
        inside = (lowest <= np.min([last, first, mean], axis=0)) & (
            np.max([last, first, mean], axis=0) <= highest
        )
        checks.append(
            np.isnan(cells).all(axis=0) | (inside & ~np.isnan(trend) & ((lowest < highest) | (trend == 0)))
        )
    return np.all(checks, axis=0)


def risks(rows):
    assert is_possible(rows).all()
    last, lowest, sodium = (
        np.nan_to_num(rows[:, SCHEMA.names.index(name)] - 10)
        for name in ("lactate (last)", "lactate (lowest)", "sodium (highest)")
    )
    risk = 1 / (1 + np.exp(-last - lowest - 0.5 * sodium * last))
    return np.column_stack([1 - risk, risk])


MODEL = Model(name="strict", schema=SCHEMA, task=DATA.task, predict_own=risks)
BATCH = Batch(X[:4], MODEL.decide(X[:4]))


def explained(explainer, model=MODEL, background=X):
    return explainer._bound(Context(model, background, 0)).explain_batch(BATCH)


@given(st.integers(0, 1000))
def test_any_mix_of_rows_is_made_possible_and_a_single_set_cell_stays(seed):
    random = np.random.default_rng(seed)
    mixed, is_set = random.permuted(X, axis=0), np.zeros(X.shape, dtype=bool)
    is_set[:, [random.choice(members[:5]) for members in SCHEMA.members]] = True
    possible = made_possible(SCHEMA, mixed, is_set)
    assert not is_possible(mixed).all() and is_possible(possible).all()
    np.testing.assert_array_equal(possible[is_set], mixed[is_set])
    np.testing.assert_array_equal(made_possible(SCHEMA, X, is_set), X)


@pytest.mark.parametrize("noise", [Noise("clinical", 0.2), Noise("gaussian", 0.1)])
def test_noise_keeps_the_summaries_possible(noise):
    noisy = perturb(X, np.arange(len(X)), noise, schema=SCHEMA, training=X, seed=0)
    assert is_possible(noisy).all() and (np.isnan(noisy) == np.isnan(X)).all() and (noisy != X).mean() > 0.5


@pytest.mark.parametrize(
    "explainer", [KernelShap(n_background=5), Lime(n_samples=500), GlobalControl()], ids=repr
)
def test_attributions_name_tests(explainer):
    found = explained(explainer)._by_feature()
    assert found.features == FEATURES
    assert FEATURES[np.abs(found.values).sum(axis=0).argmax()] == "lactate"
    assert explained(RandomControl()).values.shape == found.values.shape


def test_kernel_shap_gives_the_shapley_values_of_whole_tests():
    background, row, count = X[10:13], X[0], len(FEATURES)

    def worth(players):
        return risks(np.where(np.isin(SCHEMA.owners, players), row, background))[
            :, BATCH.class_index[0]
        ].mean()

    expected = [
        sum(
            (worth([*others, at]) - worth(others)) / count / math.comb(count - 1, size)
            for size in range(count)
            for others in itertools.combinations(set(range(count)) - {at}, size)
        )
        for at in range(count)
    ]
    found = explained(KernelShap(), background=background)
    np.testing.assert_allclose(found.values[0], expected, atol=1e-12)
    with pytest.raises(InputError, match="no attribution of single summaries"):
        found.opened()


def test_a_test_opens_into_its_summaries():
    plain = explained(Shap(), train("logistic", SCHEMA, X, DATA.y, DATA.task, seed=0))
    found = plain._by_feature()
    np.testing.assert_allclose(
        found.to_frame()["lactate"], plain.to_frame().filter(like="lactate").sum(axis=1)
    )
    assert found[1:].opened().to_frame().equals(plain[1:].to_frame())
    leading = plain.to_frame().filter(like="lactate").iloc[0].abs().idxmax()
    said = f"{leading[:-1]} = {X[0, SCHEMA.names.index(leading)]:.6g}"
    assert any(line.text.startswith(said) for line in found.describe(0))
    assert "lactate" in [label.get_text() for label in found.plot().axes[0].get_yticklabels()]


@pytest.mark.parametrize("search", ["verified", "published"])
def test_rules_are_tried_on_possible_samples(search):
    rules = explained(Anchors(threshold=0.9, search=search))
    assert all("lactate" in text for text in rules.text)
    assert is_possible(samples_under(rules, 0, X, np.random.default_rng(0))).all()


def test_counterfactuals_are_possible():
    found = explained(Counterfactual(budget=600))
    assert found.found.all() and is_possible(found.values).all()
    assert (found.changed.sum(axis=1) > found.to_frame()["n_changed"]).any()
    kept = explained(Counterfactual(budget=600, fixed=["lactate"]))
    assert not kept.changed[:, SCHEMA.members[4]].any()


def test_metrics_replace_whole_tests():
    outputs = risks(X)
    needs = {"outputs": outputs[:4], "model": MODEL, "background": X, "background_outputs": outputs}
    needs |= {"options": MetricOptions(), "seed": 0, "patients": None}
    ours, chance = (
        METRICS[1].compute(explanation=explained(own), **needs).mean()
        for own in (KernelShap(n_background=5), RandomControl())
    )
    assert ours > chance
    drops = permutation_drops(MODEL, X, DATA.y, 0, DATA.task.loss)
    assert [FEATURES[at] for at in np.flatnonzero(drops.any(axis=1))] == ["lactate", "sodium"]


def test_a_package_that_draws_each_column_alone_steps_aside():
    with pytest.raises(NotApplicableError, match="summaries of a test that no patient can have"):
        explained(LimeReference())
