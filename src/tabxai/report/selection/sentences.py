"""What a selection found, in sentences and tables. The terminal and the report both print these."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from tabxai.core.wording import NO_VALUE, counted, interval, number, opening, percent, sentence
from tabxai.plotting.style import BLUE
from tabxai.report.checks import check_blocks
from tabxai.report.document import Answers, Block, Cell, Section, Table
from tabxai.results.answer.selection import (
    by_merit,
    cautions,
    findings,
    rank_columns,
    score_of,
    score_title,
    size_unit,
)
from tabxai.results.answer.summary import NO_WORRY, WORRIES
from tabxai.results.grouping import distinct
from tabxai.results.records import CheckRow
from tabxai.results.run import Facts, Run, Tables
from tabxai.selection.methods import CONSTANT, OURS

MODEL_TITLES = {
    "tree": "decision tree",
    "pruned_tree": "pruned decision tree",
    "svm": "linear SVM",
    "lasso": "L1-penalised logistic regression",
    "logistic": "penalised logistic regression",
    "linear": "ridge regression",
}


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
    column, title = score_of(facts)
    rival, also = (
        facts["gain_over"],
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


def selection_summary(run: Run, *, details: bool) -> list[Block]:
    """The selection's summary for the terminal."""
    facts, tables = run.facts, run.tables
    shown = [chosen_table(facts, tables), performance_table(facts, tables), *cost_table(tables)]
    lead, *rest = findings(facts, tables)
    worries = [*cautions(facts, tables), *distinct(sentence(row.evidence) for row in run.rows(CheckRow))]
    replies = {
        "Which features were chosen?": lead,
        "What does that cost?": " ".join(rest),
        "Do they predict the outcome?": "Being chosen does not show that. tabxai run tests each feature.",
        WORRIES: " ".join(worries) or NO_WORRY,
    }
    answers = Section("", [Answers([(question, [Cell(text)]) for question, text in replies.items()])])
    return (
        [*(replace(table, note="") for table in shown), *check_blocks(run), answers] if details else [answers]
    )
