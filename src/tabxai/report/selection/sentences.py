"""What a selection found, in sentences and tables. The terminal and the report both print these."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from tabxai.core.wording import NO_VALUE, counted, interval, joined, number, opening, percent
from tabxai.plotting.style import BLUE
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.selection.held_out import ALL, ALL_PRUNED, CONSTANT, OURS

Facts = Mapping[str, Any]
Tables = Mapping[str, pd.DataFrame]

MODEL_TITLES = {
    "tree": "decision tree",
    "pruned_tree": "pruned decision tree",
    "svm": "linear SVM",
    "lasso": "L1-penalised logistic regression",
    "logistic": "penalised logistic regression",
    "linear": "ridge regression",
}
_SCORE_TITLES = {"log_loss": "share of log loss saved", "roc_auc": "AUROC", "r2": "R²", "f1": "F1"}
_UNSTABLE, _SUSPECT = 0.4, 0.99


def score_of(facts: Facts, tables: Tables) -> tuple[str, str]:
    """The column and title of the score that was asked for. Folders of 0.1.0 hold the accuracies only."""
    name = facts["parameters"]["performance"] if "score" in tables["performance"] else "balanced_accuracy"
    return "score" if "score" in tables["performance"] else name, score_title(name)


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


def feature_rows(facts: Facts, features: pd.DataFrame, caption: str, note: str = "") -> Table:
    ranks = rank_columns(features)
    shares = {"frequency": "Search folds", "outer_frequency": "Repeats"}
    shares = {column: title for column, title in shares.items() if features[column].notna().any()}
    rows: list[list[str | Cell]] = [
        [
            Cell(row["feature"], detail="forced" if row["forced"] else ""),
            f"{row['votes']} of {len(ranks)}",
            *(Cell(f"{row[rank]:,}", tone="" if row[rank] <= facts["length"] else "muted") for rank in ranks),
            *(Cell(percent(row[column]), bar=row[column], colour=BLUE) for column in shares),
        ]
        for row in features.to_dict("records")
    ]
    header = ["Feature", "Votes", *(f"{rank.removeprefix('rank_')} rank" for rank in ranks), *shares.values()]
    return Table(caption, header, rows, note=note, first_rows=20)


def chosen_table(facts: Facts, tables: Tables) -> Table:
    features = by_merit(tables["features"])
    note = (
        f"A filter votes for its top {facts['length']:,}; a feature needs "
        f"{counted(facts['settings']['min_votes'], 'vote')}. “Search folds” is how often these settings choose the "
        "feature on a part of the rows. “Repeats” is how often the whole search chooses it, when run again "
        "without each held-out fold."
    )
    return feature_rows(facts, features[features["selected"]], "Chosen features", note)


def _estimate(row: Mapping[str, Any], column: str, *, is_exact: bool = False) -> Cell:
    form = "+z.3f" if column.endswith("gain") else ".3f"
    value, low, high = (format(row[column + end], form).replace("-", "−") for end in ("", "_low", "_high"))
    return Cell(value, detail="" if is_exact else f"{low} to {high}")


def performance_table(facts: Facts, tables: Tables) -> Table:
    column, title = score_of(facts, tables)
    rival, also = (
        fair_rival(tables) if column == "score" else ALL,
        [
            name
            for name in ("balanced_accuracy", "accuracy")
            if name in tables["performance"] and score_title(name) != title
        ],
    )
    rows: list[list[str | Cell]] = [
        [
            Cell(row["method"], strong=row["method"] == OURS),
            *(f"{row[count]:,.1f}".removesuffix(".0") for count in ("n_features", "size")),
            _estimate(row, column, is_exact=row["method"] == CONSTANT),
            NO_VALUE if row["method"] == rival else _estimate(row, f"{column}_gain"),
            *(number(row[name]) for name in also),
        ]
        for row in tables["performance"].to_dict("records")
    ]
    header = [
        "Method",
        "Features",
        *map(opening, (size_unit(facts), title, f"against {rival}", *map(score_title, also))),
    ]
    note = (
        "Every method was tuned anew on each split's training rows; counts are means over the splits. "
        "“Constant” gives everyone the same answer. The 95% intervals cover the draw of the test "
        f"{'groups' if facts['is_grouped'] else 'rows'}, not that of the training rows, so they are on the narrow side."
    )
    return Table(f"Performance on {counted(facts['n_tested'], 'held-out row')}", header, rows, note=note)


def cost_table(tables: Tables) -> list[Table]:
    if "costs" not in tables:
        return []
    costs = tables["costs"]
    rows: list[list[str | Cell]] = [
        [
            row.model,
            number(row.all_features),
            number(row.selected),
            Cell(number(row.difference, signed=True), interval(row.ci_low, row.ci_high)),
        ]
        for row in costs.itertuples()
    ]
    caption = f"What the choice costs other models, in held-out {costs['measure'][0]}"
    return [Table(caption, ["Model", "All features", "Chosen features", "Difference"], rows)]


def methods(tables: Tables) -> dict[str, dict[str, Any]]:
    return tables["performance"].set_index("method").to_dict("index")


def findings(facts: Facts, tables: Tables) -> list[str]:
    found, features, (column, title) = methods(tables), by_merit(tables["features"]), score_of(facts, tables)
    ours, rival, names = (
        found[OURS],
        found[fair_rival(tables)],
        list(features["feature"][features["selected"]]),
    )
    named = joined(names if len(names) <= 12 else [*names[:10], f"{len(names) - 10:,} more"])
    said = [f"OFEE chose {len(names):,} of {counted(len(features), 'feature')}: {named}."]
    if facts["n_splits"] > 1:
        said.append(
            f"To test it, the selection was repeated without each of {facts['n_splits']} folds, and chose "
            f"{ours['n_features']:,.1f} on average: what follows judges that procedure, not this one set."
        )
    verdict = "against"
    if rival[f"{column}_gain"] == 0:  # else its gains are over another rival, as in a folder of 0.1.0
        low, high = ours[f"{column}_gain_low"], ours[f"{column}_gain_high"]
        verdict = "better than" if low > 0 else "worse than" if high < 0 else "not clearly different from"
    alike = ", pruned in the same way" if ALL_PRUNED in found else ""
    return [
        *said,
        f"On held-out rows its {title} is {number(ours[column])}, {verdict} the {number(rival[column])} of all "
        f"features{alike}, with {ours['size']:,.0f} {size_unit(facts)} in place of {rival['size']:,.0f}.",
    ]


def cautions(facts: Facts, tables: Tables) -> list[str]:
    found, features = methods(tables), tables["features"]
    column = "balanced_accuracy" if "balanced_accuracy" in found[OURS] else "score"
    ours, said = found[OURS], [facts["warning"]] if facts["warning"] else []
    if ours[f"{column}_low"] <= found[CONSTANT][column]:
        said.append(
            "On held-out rows the selection is not clearly better than chance: these features may be noise."
        )
    if ours[column] >= _SUSPECT:
        names = joined(map(repr, by_merit(features[features["selected"]])["feature"][:3]))
        said.append(f"Prediction is almost perfect. Check that {names} would be known before the outcome is.")
    if (index := facts["stability"].get("nogueira")) is not None and index < _UNSTABLE:
        chosen = features[features["selected"]]
        said.append(
            f"The choice changes much with the rows (Nogueira's index {number(index)}; 1 is the same set every time, "
            f"0 is chance). Every repeat chose {(chosen['outer_frequency'] == 1).sum():,} of these "
            f"{counted(len(chosen), 'feature')}; another sample may give another set."
        )
    if empty := int(((tables["splits"]["method"] == OURS) & (tables["splits"]["n_features"] == 0)).sum()):
        said.append(
            f"In {counted(empty, 'split')} the settings gave no feature; a constant answer was scored there."
        )
    return said


def selection_summary(facts: Facts, tables: Tables) -> list[Block]:
    """For the terminal."""
    shown = [
        replace(table, note="")
        for table in (chosen_table(facts, tables), performance_table(facts, tables), *cost_table(tables))
    ]
    said = [Paragraph(text) for text in findings(facts, tables)]
    said += [Paragraph(text, "warning", "Warning:") for text in cautions(facts, tables)]
    return [*shown, Section("", said)]
