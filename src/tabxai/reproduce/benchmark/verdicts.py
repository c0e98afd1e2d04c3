"""Whether each of our figures agrees with the published one, by margins that were fixed in advance."""

import math
from typing import Any

import pandas as pd

from tabxai.reproduce.benchmark.experiment import our_figures
from tabxai.reproduce.benchmark.published import KEY, published_figures
from tabxai.results.run import Run

MATCHES, WITHIN, DIFFERS, MISSES = "matches", "within", "differs", "MISSES"

CAUSES = {
    "tie": "Rows with p = 0.5 exactly: the last bit of the sum of the attributions decides their label.",
    "ebm": "Today's interpret learns other terms than release 0.6.1 did, even with that release's settings.",
    "tabnet": "TabNet's masks differ in their last digits, which can move a feature across a limit.",
    "noise": "One draw of the noise, divided by the range of all values, which a single element sets.",
    "slip": "The paper's code takes a two-sided condition's lower bound for its feature, which adds changes.",
}
_STANDARD_ERRORS = 3


def compare(run: Run, dataset: str) -> pd.DataFrame:
    """The published figures of a data set, each with ours, a `verdict`, its `margin`, and a `cause` if it differs."""
    ours = our_figures(run, dataset)
    table = published_figures(dataset).merge(ours.dropna(subset="ours"), on=KEY, how="left")
    judged = [judge(row) for row in table.to_dict("records")]
    return table.assign(
        **dict(zip(("verdict", "margin", "cause"), zip(*judged, strict=True), strict=True))
    ).drop(columns="status")


def judge(row: dict[Any, Any]) -> tuple[str, float, str]:
    if math.isnan(row["ours"]):
        return "not run", math.nan, ""
    gap, half_digit = abs(row["ours"] - row["published"]), 0.5 * 10.0 ** -row["decimals"]
    if gap <= half_digit * (1 + 1e-9):
        return MATCHES, 0.0, ""
    promised = _promised_margin(row)
    if promised is not None:
        return WITHIN if gap <= promised else MISSES, promised, ""
    is_sampled = row["of"] in ("lime", "anchors")
    if is_sampled or row["metric"] == "robustness":
        error = math.sqrt((row["ours_sd"] ** 2 + row["published_sd"] ** 2) / row["n"])
        if gap <= (margin := _STANDARD_ERRORS * error + half_digit):
            return WITHIN, margin, ""
    cause = _cause(row)
    return DIFFERS if cause else MISSES, math.nan, cause


def _promised_margin(row: dict[Any, Any]) -> float | None:
    margins = {
        ("rf", "", "f1"): 0.0,
        ("rf", "", "accuracy"): 0.0,
        ("shap", "", "score_fidelity"): 0.0,
        ("shap", "", "simplicity"): 0.0,
        ("lime", "", "score_fidelity"): 0.01,
        ("lime", "", "decision_fidelity"): 0.04,
        ("lime", "shap", "consistency"): 0.06,
        ("anchors", "", "precision"): 0.03,
        ("anchors", "", "coverage"): max(0.2 * row["published"], 0.005),
        ("anchors", "", "simplicity"): 0.15 * row["published"],
    }
    return margins.get((row["of"], row["versus"], row["metric"]))


def _cause(row: dict[Any, Any]) -> str:
    """The key in `CAUSES` that explains the gap, or "". Each cause explains gaps only up to a set size."""
    ours, published, metric = row["ours"], row["published"], row["metric"]
    gap, named = abs(ours - published), (row["of"], row["versus"])
    bounds = {
        "ebm": "ebm" in named and gap <= (0.03 if metric == "f1" else 0.15 * published),
        "tabnet": "tabnet" in named and gap <= 0.02,
        "slip": (row["of"], metric) == ("anchors", "robustness") and 0 < published - ours <= 0.15,
        "noise": metric == "robustness" and row["of"] != "anchors" and gap <= 0.25 * published,
        "tie": (row["of"], metric) == ("shap", "decision_fidelity") and gap < 0.01,
    }
    return next((cause for cause, holds in bounds.items() if holds), "")
