"""Whether a small model found anything, and how it stands beside the black boxes."""

from typing import Any

from tabxai.core.wording import counted, in_a_sentence, interval, joined, number, percent
from tabxai.results.answer.comparison import Comparison
from tabxai.results.answer.grades import with_interval
from tabxai.results.run import Facts, Tables
from tabxai.stats.intervals import Estimate

NOTHING = "It found nothing: on held-out rows it is not clearly better than chance. Do not use this model."
TITLES = {
    "equation": "The equation",
    "points": "The points",
    "logistic": "Logistic regression on all features",
    "cox": "Cox regression on all features",
    "rf": "Random forest",
    "xgb": "XGBoost",
}
_VERDICTS = {
    Comparison.AHEAD: "ahead of",
    Comparison.BEHIND: "behind",
    Comparison.UNCLEAR: "not clearly different from",
}
_OFTEN_CHOSEN = 0.7  # of the folds
_LOSS_THAT_MATTERS = 0.02  # of AUROC


def auroc_of(tables: Tables, model: str) -> Estimate:
    return Estimate(*tables["performance"].set_index(["model", "measure"]).loc[(model, "auroc")])


def has_signal(facts: Facts, tables: Tables) -> bool:
    return bool(facts["titles"]) and auroc_of(tables, "equation").low > 0.5


def findings(facts: Facts, tables: Tables) -> list[str]:
    """What the small model uses and how well it does. The first sentence is the headline."""
    ours, names = with_interval(auroc_of(tables, "equation")), list(facts["titles"].values())
    if not has_signal(facts, tables):
        return [f"{NOTHING} Its AUROC is {ours}. More patients or better predictors might help."]
    black_box, regression, rounding = _gains(tables)
    verdict = _VERDICTS[Comparison.of(black_box.ci_low, black_box.ci_high)]
    sentences = [
        f"On held-out rows its AUROC is {ours}, {verdict} the {auroc_of(tables, black_box.versus).value:.2f} of the "
        f"best black box, {in_a_sentence(TITLES[black_box.versus])} ({_difference(black_box)})."
    ]
    if Comparison.of(regression.ci_low, regression.ci_high) is Comparison.BEHIND:
        sentences.append(
            f"{TITLES[regression.versus]} beats it, with {auroc_of(tables, regression.versus).value:.2f} "
            f"({_difference(regression)})."
        )
    sentences.append(
        f"The points score has {auroc_of(tables, 'points').value:.2f} ({_difference(rounding)})."
    )
    lead = f"The model uses {len(names)} of {counted(facts['n_candidates'], 'feature')}: {joined(names)}."
    return [lead, *sentences]


def introduction(facts: Facts, tables: Tables) -> str:
    if not has_signal(facts, tables):
        return NOTHING
    names = [f"“{title}”" for title in facts["titles"].values()]
    return f"The equation uses {len(names)} of {counted(facts['n_candidates'], 'feature')}: {joined(names)}."


def rivals(facts: Facts, tables: Tables) -> list[str]:
    """Which models of all features beat the equation, and what the points lose."""
    if not has_signal(facts, tables):
        return []
    *others, _ = _gains(tables)
    ahead = [
        f"{in_a_sentence(TITLES[row.versus])} ({auroc_of(tables, row.versus).value:.2f})"
        for row in others
        if Comparison.of(row.ci_low, row.ci_high) is Comparison.BEHIND
    ]
    best = max(auroc_of(tables, row.versus).value for row in others)
    return [
        f"It is clearly beaten by {joined(ahead)}."
        if ahead
        else f"No model of all features does clearly better: the best has an AUROC of {best:.2f}.",
        why_not_points(tables) or f"As a points score, it has {auroc_of(tables, 'points').value:.2f}.",
    ]


def about_the_equation(facts: Facts, tables: Tables) -> list[str]:
    if not has_signal(facts, tables):
        return []
    return [
        "The equation is the whole model, so it shows exactly how each risk comes about.",
        _unsteady(facts, tables),
    ]


def _gains(tables: Tables) -> list[Any]:
    """The AUROC gains: equation over the best black box, equation over the full regression, and points over
    equation.
    """
    return list(tables["differences"].query("measure == 'auroc'").itertuples())


def why_not_points(tables: Tables) -> str:
    """The advice to use the equation, or "" unless the points lose both clearly and by enough to matter."""
    *_, rounding = _gains(tables)
    if not (rounding.ci_high < 0 and rounding.difference <= -_LOSS_THAT_MATTERS):
        return ""
    return (
        f"Use the equation. The points rank patients clearly worse, losing {number(-rounding.difference)} of AUROC "
        f"({interval(-rounding.ci_high, -rounding.ci_low)}), because values that share a band count as the same."
    )


def _difference(row: Any) -> str:
    ends = interval(row.ci_low, row.ci_high)
    return f"a difference of {number(row.difference, signed=True)}" + (f"; {ends}" if ends else "")


def cautions(facts: Facts, tables: Tables) -> list[str]:
    sentences = [why_not_points(tables), _unsteady(facts, tables)] if has_signal(facts, tables) else []
    return list(filter(None, sentences))


def _unsteady(facts: Facts, tables: Tables) -> str:
    equation = tables["equation"]
    unsure = equation[equation["chosen_share"] < _OFTEN_CHOSEN].drop_duplicates("feature")
    if facts["n_splits"] == 1 or unsure.empty:
        return ""
    shares = joined(
        f"“{facts['titles'][row.feature]}” in {percent(row.chosen_share)}" for row in unsure.itertuples()
    )
    return f"Another sample may give other features: repeats on a part of the patients chose {shares}."
