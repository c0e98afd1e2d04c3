"""What a selection found, and what to beware of."""

from typing import Any

import pandas as pd

from tabxai.core.wording import counted, joined, number, some_of
from tabxai.results.answer.comparison import Comparison
from tabxai.results.run import Facts, Tables
from tabxai.selection.methods import ALL, ALL_PRUNED, CONSTANT, OURS

_SCORE_TITLES = {"log_loss": "share of log loss saved", "roc_auc": "AUROC", "r2": "R²", "f1": "F1"}
_UNSTABLE, _SUSPECT = 0.4, 0.99
_VERDICTS = {
    Comparison.AHEAD: "better than",
    Comparison.BEHIND: "worse than",
    Comparison.UNCLEAR: "not clearly different from",
}


def score_of(facts: Facts) -> tuple[str, str]:
    """The column and the title of the score that leads."""
    return facts["score_column"], score_title(facts["score"])


def score_title(name: str) -> str:
    return _SCORE_TITLES.get(name, name.replace("_", " "))


def fair_rival(tables: Tables) -> str:
    return ALL_PRUNED if ALL_PRUNED in methods(tables) else ALL


def size_unit(facts: Facts) -> str:
    return "conditions" if "tree" in facts["parameters"]["model"] else "weights"


def rank_columns(features: pd.DataFrame) -> list[str]:
    return [column for column in features.columns if column.startswith("rank_")]


def by_merit(features: pd.DataFrame) -> pd.DataFrame:
    """The chosen features first, each group by its mean rank."""
    ranked = features.assign(mean_rank=features[rank_columns(features)].mean(axis=1))
    return ranked.sort_values(["selected", "mean_rank"], ascending=[False, True], kind="stable")


def methods(tables: Tables) -> dict[str, dict[str, Any]]:
    return tables["performance"].set_index("method").to_dict("index")


def findings(facts: Facts, tables: Tables) -> list[str]:
    by_method, features, (column, title) = methods(tables), by_merit(tables["features"]), score_of(facts)
    ours, rival, names = (
        by_method[OURS],
        by_method[fair_rival(tables)],
        list(features["feature"][features["selected"]]),
    )
    named = some_of(names, 20)
    sentences = [f"OFEE chose {len(names):,} of {counted(len(features), 'feature')}: {named}."]
    if facts["n_splits"] > 1:
        sentences.append(
            f"To test it, the choice was made {facts['n_splits']} more times, each without a part of the rows, and took "
            f"{ours['n_features']:,.1f} features on average. What follows judges that way of choosing, not this one set."
        )
    ends = ours[f"{column}_gain_low"], ours[f"{column}_gain_high"]
    verdict = _VERDICTS[Comparison.of(*ends)] if facts["gain_over"] == fair_rival(tables) else "against"
    alike = ", pruned in the same way" if ALL_PRUNED in by_method else ""
    scale = " (0 is no better than giving everyone the same risk, and 1 is perfect)" * (
        facts["score"] == "log_loss"
    )
    return [
        *sentences,
        f"On the rows that were left out, its {title} is {number(ours[column])}{scale}, {verdict} the "
        f"{number(rival[column])} of all features{alike}. The model has {ours['size']:,.0f} {size_unit(facts)} in "
        f"place of {rival['size']:,.0f}.",
    ]


def cautions(facts: Facts, tables: Tables) -> list[str]:
    by_method, features = methods(tables), tables["features"]
    column = "balanced_accuracy" if "balanced_accuracy" in by_method[OURS] else "score"
    ours, sentences = by_method[OURS], [facts["warning"]] if facts["warning"] else []
    if ours[f"{column}_low"] <= by_method[CONSTANT][column]:
        sentences.append(
            "On held-out rows the selection is not clearly better than chance: these features may be noise."
        )
    if ours[column] >= _SUSPECT:
        names = joined(map(repr, by_merit(features[features["selected"]])["feature"][:3]))
        sentences.append(
            f"Prediction is almost perfect. Check that {names} would be known before the outcome is."
        )
    if (index := facts["stability"].get("nogueira")) is not None and index < _UNSTABLE:
        chosen = features[features["selected"]]
        sentences.append(
            f"The choice changes much with the rows (its stability is {number(index)}, where 1 is the same set every time "
            f"and 0 is chance). Every repeat chose {(chosen['outer_frequency'] == 1).sum():,} of these "
            f"{counted(len(chosen), 'feature')}; another sample may give another set."
        )
    if empty := int(((tables["splits"]["method"] == OURS) & (tables["splits"]["n_features"] == 0)).sum()):
        sentences.append(
            f"In {counted(empty, 'split')} the settings gave no feature; a constant answer was scored there."
        )
    return sentences
