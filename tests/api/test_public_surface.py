"""Each name here stands in the manual, and is a promise."""

import json
import subprocess
import sys

import pytest

from tabxai.metrics.registry import metric_names
from tests.api import surface
from tests.support import ROOT

PUBLIC = {
    "tabxai": "FittedModel SimpleModel "
    "OFEE InputError Results TabxaiWarning __version__ evaluate explainers load metrics read_table testing validate",
    "tabxai.explainers": "Anchors Attributions Counterfactual Counterfactuals Examples Explainer KernelShap Lime Rules "
    "SimilarRows TreeShap Shap Interactions AttributionsByClass",
    "tabxai.metrics": "Metric consistency decision_fidelity relative_robustness robustness score_fidelity "
    "sign_agreement simplicity top_k_overlap",
    "tabxai.testing": "check_explainer check_filter check_metric check_model",
}
METRICS = (
    "score_fidelity decision_fidelity neighbourhood_fidelity simplicity at_cap consistency top_k_overlap "
    "sign_agreement robustness relative_robustness repeatability prediction_flips precision coverage "
    "held_out_precision held_out_coverage missed_threshold deletion insertion sign_faithfulness recovery validity proximity "
    "plausibility actionability agreement refit_stability interaction_consistency"
)
RELEASED = json.loads((ROOT / "tests" / "fixtures" / "interface-0.1.0.json").read_bytes())


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    module = __import__(name, fromlist=["__all__"])
    assert sorted(module.__all__) == sorted(PUBLIC[name].split())
    assert all(getattr(module, entry) is not None for entry in module.__all__)


def test_names_of_metrics():
    assert set(metric_names()) == set(METRICS.split())


def test_every_released_call_still_binds():
    """A parameter may be added only if it is optional and moves no other."""
    now = surface.signatures()
    for name, released in RELEASED["signatures"].items():
        added = [parameter for parameter in now[name] if parameter not in released]
        assert [parameter for parameter in released if parameter not in now[name]] == [], name
        assert all(default != "required" for _, _, default in added), name
        by_position = [parameter for parameter in released if parameter[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[name][: len(by_position)] == by_position, name


def test_every_released_flag_keeps_its_form_and_default():
    now = surface.flags()
    assert {flag: now.get(flag) for flag in RELEASED["flags"]} == RELEASED["flags"]


@pytest.mark.parametrize("statement", ["import tabxai", "from tabxai.cli import main"])
def test_starting_loads_nothing_heavy(statement):
    heavy = {"torch", "dask", "matplotlib", "numba", "sklearn", "pandas", "scipy"}
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"], text=True
    )
    assert not heavy & set(loaded.split())
