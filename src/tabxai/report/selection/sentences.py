"""What a selection found, in sentences and tables. The terminal and the report both print these."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from tabxai.core.wording import NO_VALUE, counted, joined, number, percent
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
}
_UNSTABLE, _SUSPECT = 0.4, 0.99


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
    rows: list[list[str | Cell]] = [
        [
            Cell(row["method"], strong=row["method"] == OURS),
            *(f"{row[column]:,.1f}".removesuffix(".0") for column in ("n_features", "size")),
            _estimate(row, "balanced_accuracy", is_exact=row["method"] == CONSTANT),
            NO_VALUE if row["method"] == ALL else _estimate(row, "balanced_accuracy_gain"),
            number(row["accuracy"]),
        ]
        for row in tables["performance"].to_dict("records")
    ]
    header = [
        "Method",
        "Features",
        size_unit(facts).capitalize(),
        "Balanced accuracy",
        "Against all",
        "Accuracy",
    ]
    note = (
        "Every method was tuned anew on each split's training rows; counts are means over the splits. "
        "“Constant” always gives the commonest class. The 95% intervals cover the draw of the test "
        f"{'groups' if facts['is_grouped'] else 'rows'}, not that of the training rows, so they are on the narrow side."
    )
    return Table(f"Performance on {counted(facts['n_tested'], 'held-out row')}", header, rows, note=note)


def methods(tables: Tables) -> dict[str, dict[str, Any]]:
    return tables["performance"].set_index("method").to_dict("index")


def findings(facts: Facts, tables: Tables) -> list[str]:
    found, features, unit = methods(tables), tables["features"], size_unit(facts)
    ours, everything = found[OURS], found[ALL]
    low, high = ours["balanced_accuracy_gain_low"], ours["balanced_accuracy_gain_high"]
    verdict = "better than" if low > 0 else "worse than" if high < 0 else "not clearly different from"
    said = [f"OFEE chose {features['selected'].sum():,} of {counted(len(features), 'feature')}."]
    if facts["n_splits"] > 1:
        said.append(
            f"To test it, the selection was repeated without each of {facts['n_splits']} folds, and chose "
            f"{ours['n_features']:,.1f} on average: what follows judges that procedure, not this one set."
        )
    said += [
        f"On held-out rows its balanced accuracy is {number(ours['balanced_accuracy'])}, {verdict} the "
        f"{number(everything['balanced_accuracy'])} of all features, with {ours['size']:,.0f} {unit} in place of "
        f"{everything['size']:,.0f}.",
    ]
    if pruned := found.get(ALL_PRUNED):
        said.append(
            f"Pruning alone, on all features, gives {number(pruned['balanced_accuracy'])} with "
            f"{pruned['size']:,.0f} {unit}."
        )
    return said


def cautions(facts: Facts, tables: Tables) -> list[str]:
    found, features = methods(tables), tables["features"]
    ours, said = found[OURS], [facts["warning"]] if facts["warning"] else []
    if ours["balanced_accuracy_low"] <= found[CONSTANT]["balanced_accuracy"]:
        said.append(
            "On held-out rows the selection is not clearly better than chance: these features may be noise."
        )
    if ours["balanced_accuracy"] >= _SUSPECT:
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
        replace(table, note="") for table in (chosen_table(facts, tables), performance_table(facts, tables))
    ]
    said = [Paragraph(text) for text in findings(facts, tables)]
    said += [Paragraph(text, "warning", "Warning:") for text in cautions(facts, tables)]
    return [*shown, Section("", said)]
