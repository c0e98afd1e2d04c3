"""Whether a small model found anything, and how it stands beside the black boxes."""

from typing import Any

from tabxai.core.wording import counted, in_a_sentence, interval, joined, number, percent
from tabxai.results.answer.comparison import Comparison
from tabxai.results.answer.model import with_interval
from tabxai.results.run import Facts, Tables
from tabxai.stats.intervals import Estimate

NOTHING = "It found nothing: on held-out rows it is not clearly better than chance. Do not use this model."
TITLES = {
    "equation": "The equation",
    "points": "The points",
    "logistic": "Logistic regression on all features",
    "rf": "Random forest",
    "xgb": "XGBoost",
}
_VERDICTS = {
    Comparison.AHEAD: "ahead of",
    Comparison.BEHIND: "behind",
    Comparison.UNCLEAR: "not clearly different from",
}
_OFTEN_CHOSEN = 0.7  # of the folds


def auroc_of(tables: Tables, model: str) -> Estimate:
    return Estimate(*tables["performance"].set_index(["model", "measure"]).loc[(model, "auroc")])


def has_signal(facts: Facts, tables: Tables) -> bool:
    return bool(facts["titles"]) and auroc_of(tables, "equation").low > 0.5


def findings(facts: Facts, tables: Tables) -> list[str]:
    """The first sentence leads."""
    ours, names = with_interval(auroc_of(tables, "equation")), list(facts["titles"].values())
    if not has_signal(facts, tables):
        return [f"{NOTHING} Its AUROC is {ours}. More patients or better predictors might help."]
    black_box, _, rounding = tables["differences"].query("measure == 'auroc'").itertuples()
    verdict = _VERDICTS[Comparison.of(black_box.ci_low, black_box.ci_high)]
    said = [
        f"On held-out rows its AUROC is {ours}, {verdict} the {auroc_of(tables, black_box.versus).value:.2f} of the "
        f"best black box, {in_a_sentence(TITLES[black_box.versus])} ({_difference(black_box)}).",
        f"The points score has {auroc_of(tables, 'points').value:.2f} ({_difference(rounding)}).",
    ]
    lead = f"The model uses {len(names)} of {counted(facts['n_candidates'], 'feature')}: {joined(names)}."
    return [lead, *said]


def _difference(row: Any) -> str:
    ends = interval(row.ci_low, row.ci_high)
    return f"a difference of {number(row.difference, signed=True)}" + (f"; {ends}" if ends else "")


def cautions(facts: Facts, tables: Tables) -> list[str]:
    equation = tables["equation"]
    unsure = equation[equation["chosen_share"] < _OFTEN_CHOSEN].drop_duplicates("feature")
    if facts["n_splits"] == 1 or unsure.empty or not has_signal(facts, tables):
        return []
    shares = joined(
        f"{facts['titles'][row.feature]} in {percent(row.chosen_share)}" for row in unsure.itertuples()
    )
    return [f"Another sample may give other features: the folds chose {shares}."]
