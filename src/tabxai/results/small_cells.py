"""Withholding aggregates of so few rows that they could point at a person."""

from dataclasses import replace

import pandas as pd

from tabxai.results.records import NoteRow, ScoreKey
from tabxai.results.run import Run

_KEY = list(ScoreKey._fields)
# By table, what the lines that add up to a known total have in common.
_PARTS = {
    "by_class": _KEY,
    "subgroups": [*_KEY, "column"],
    "folds": [*_KEY, "repeat"],
    "subgroup_performance": ["dataset", "model", "column"],
    "risks": ["dataset", "model", "outcome"],
    "curves": ["dataset", "model", "curve", "class"],
}


def without_small_cells(run: Run, fewest: int) -> Run:
    if fewest <= 1:
        return run
    tables = dict(run.tables)
    for name in _PARTS.keys() & tables.keys():
        table = tables[name]
        counts = [table["n"], *([table["events"], table["n"] - table["events"]] if "events" in table else [])]
        is_small = (
            pd.concat([count.between(1, fewest - 1) for count in counts], axis=1).fillna(False).any(axis=1)
        )
        tables[name] = table[~_with_complement(table, is_small, _PARTS[name])].reset_index(drop=True)
    for name in {"cohort", "cohort_by_sample"} & tables.keys():
        tables[name] = _of_cohort(tables[name], fewest)
    if "follow_up" in tables:
        counts = tables["follow_up"][["events", "competing", "censored"]]
        is_small = (
            ((counts > 0) & (counts < fewest))
            .any(axis=1)
            .groupby(tables["follow_up"]["dataset"])
            .transform("any")
        )
        tables["follow_up"] = tables["follow_up"][~is_small].reset_index(drop=True)
    if "incidence" in tables:
        tables["incidence"] = tables["incidence"][:0]  # its steps are those of a few patients
    if "tree" in tables:
        tables["tree"] = _pruned(tables["tree"], fewest)
    if "gaps" in tables:
        kept, gaps = (
            set(tables["subgroups"][[*_KEY, "column", "group"]].itertuples(index=False)),
            tables["gaps"],
        )
        ends = (gaps[[*_KEY, "column", end]].itertuples(index=False) for end in ("highest", "lowest"))
        tables["gaps"] = gaps.loc[[set(pair) <= kept for pair in zip(*ends, strict=True)]].reset_index(
            drop=True
        )
    note = f"Lines about fewer than {fewest} rows are withheld, and so are those from which they could be worked out."
    notes = [*run.rows(NoteRow), *(NoteRow.of(facts.name, "", "", note) for facts in run.datasets)]
    return replace(run, tables=tables).with_rows(NoteRow, notes)


def _pruned(tree: pd.DataFrame, fewest: int) -> pd.DataFrame:
    """A node's children are 2n and 2n + 1. A question that parts off too few rows goes, with all below it."""
    cut = set(tree["node"][tree["n"] < fewest] // 2) - {0}
    is_below = tree["node"].map(lambda node: any(node >> up in cut for up in range(1, node.bit_length())))
    return tree.assign(question=tree["question"].mask(tree["node"].isin(cut), ""))[~is_below].reset_index(
        drop=True
    )


def _with_complement(table: pd.DataFrame, is_small: pd.Series, total: list[str]) -> pd.Series:
    """One withheld part would be the total less the others, so the next smallest goes too."""
    parts = [table[name] for name in total]
    is_alone = is_small.groupby(parts).transform("sum") == 1
    return is_small | (
        is_alone & (table["n"].where(~is_small & (table["n"] > 0)).groupby(parts).rank(method="first") == 1)
    )


def _of_cohort(table: pd.DataFrame, fewest: int) -> pd.DataFrame:
    """A level is withheld for all outcomes if it is for one. Its total stays unless that is small itself."""
    is_small, is_total = table["n"].between(1, fewest - 1), table["outcome"] == ""
    level = [table[name] for name in ("dataset", "feature", "level")]
    for _ in range(2):  # the second round covers what the first one's complements leave alone
        is_small |= is_small.groupby(level).transform("any") & ~is_total
        is_small = _with_complement(table, is_small, ["dataset", "feature", "outcome"])
    is_small |= is_small.groupby(level).transform("any") & ~is_total
    return table[~is_small].reset_index(drop=True)
