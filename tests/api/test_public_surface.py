"""Each name here is a promise. One may be added; none may go."""

import inspect
import subprocess
import sys

import pytest
import typer

import tabxai
from tabxai.cli.app import app
from tabxai.metrics.registry import metric_names

PUBLIC = {
    "tabxai": "OFEE InputError Results TabxaiWarning __version__ evaluate explainers load metrics read_table testing",
    "tabxai.explainers": "Anchors Attributions Counterfactual Counterfactuals Examples Explainer KernelShap Lime Rules "
    "SimilarRows TreeShap",
    "tabxai.metrics": "Metric consistency decision_fidelity relative_robustness robustness score_fidelity "
    "sign_agreement simplicity top_k_overlap",
    "tabxai.testing": "check_explainer check_filter check_metric check_model",
}
METRICS = (
    "score_fidelity decision_fidelity neighbourhood_fidelity simplicity at_cap consistency top_k_overlap "
    "sign_agreement robustness relative_robustness repeatability prediction_flips precision coverage "
    "held_out_precision held_out_coverage missed_threshold deletion insertion recovery validity proximity "
    "plausibility actionability agreement"
)
OPTIONS = (
    "target test positive features drop group time subgroups codebook task profile models model_file allow_pickle "
    "focal explainers metrics rows decision_threshold test_size folds repeats perturbation noise noise_sweep "
    "robustness_norm select seed show_rows out overwrite scheduler chunk_size"
)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    module = __import__(name, fromlist=["__all__"])
    assert sorted(module.__all__) == sorted(PUBLIC[name].split())
    assert all(getattr(module, entry) is not None for entry in module.__all__)


def test_names_of_metrics_options_and_flags():
    assert set(metric_names()) == set(METRICS.split())
    assert set(inspect.signature(tabxai.evaluate).parameters) == {
        *OPTIONS.split(),
        "data",
        "name",
        "model",
        "n_jobs",
        "progress",
    }
    flags = {flag for option in typer.main.get_command(app).commands["run"].params for flag in option.opts}
    only_flags = "jobs details quiet sheet separator decimal encoding header missing date_order"
    assert flags - {"source"} == {f"--{name.replace('_', '-')}" for name in f"{OPTIONS} {only_flags}".split()}


@pytest.mark.parametrize("statement", ["import tabxai", "from tabxai.cli import main"])
def test_starting_loads_nothing_heavy(statement):
    heavy = {"torch", "dask", "matplotlib", "numba", "sklearn", "pandas", "scipy"}
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"], text=True
    )
    assert not heavy & set(loaded.split())
