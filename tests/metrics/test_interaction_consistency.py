"""The agreement of EBM's terms with SHAP's interaction values, against brute force."""

from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

from tabxai.metrics.interactions import METRICS, leading_terms
from tests.support import quick


def test_chance_is_the_mean_over_all_orders_of_one_side_s_features():
    random, metric = np.random.default_rng(0), METRICS[0]
    ours, theirs = random.normal(size=(2, 3, 5, 5))
    theirs = theirs * (random.random((5, 5)) < 0.3)
    ours, theirs = (side + side.transpose(0, 2, 1) for side in (ours, theirs))
    rows = SimpleNamespace(rows=np.zeros((3, 5)), class_index=np.zeros(3))
    scores = [
        metric.compute(rows, rows, leading_terms(ours), leading_terms(theirs[:, order][:, :, order]))
        for order in map(list, permutations(range(5)))
    ]
    for setting, chance in metric.chance(rows, leading_terms(ours), leading_terms(theirs)).items():
        assert np.mean([score[setting] for score in scores], axis=0) == pytest.approx(chance)


def test_both_models_find_the_planted_pair_and_without_an_ebm_the_reason_is_given():
    options = {"target": None, "metrics": "interaction_consistency", "rows": 30, "focal": "xgb"}
    data = "synthetic:rows=800,irrelevant=3"
    summary = quick(data, models="xgb,ebm", explainers="shap,ebm", **options).summary.set_index("setting")
    assert summary[["explainer", "versus"]].to_numpy().tolist() == [["shap", "ebm"]] * 2
    assert summary["chance"].to_dict() == pytest.approx({"main effects": 4 / 8, "pairs": 3 / 28})
    assert (summary["ci_low"] > summary["chance"] + 0.1).all()
    alone = quick(data, models="xgb", explainers="shap", **options).summary
    assert alone["status"].item() == "not applicable" and "explainer ebm" in alone["note"].item()
