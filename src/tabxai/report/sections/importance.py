"""Which features matter overall, by each method."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.wording import NO_VALUE, number, percent
from tabxai.plotting.bars import bars
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Table
from tabxai.report.view import View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import ImportanceRow, InteractionRow
from tabxai.study.execution.inspection import EBM_TERMS

_MOST_LISTED, _MOST_DRAWN, _MOST_CLASSES = 50, 10, 4


def blocks(view: View) -> list[Block]:
    lines = [
        line
        for line in view.rows(ImportanceRow)
        if not view.is_control(line.method) and line.method != EBM_TERMS
    ]
    by_class = grouped(lines, "class_")
    shown = [label for label in ("", *_common_classes(view)) if label in by_class]
    if not shown:
        return []
    tables, panels = zip(*(_of_class(view, by_class[label], label) for label in shown), strict=True)
    caption = (
        f"The leading features by each method. {view.other_models(line.method for line in lines)}".strip()
    )
    omitted = "Only the commonest classes are shown, and none with too few rows; importance.csv has more."
    return [
        *tables,
        *([Paragraph(omitted, "note")] if len(shown) < len(by_class) else []),
        Figure("importance", caption, list(chain(*panels)), on_page=False),
    ]


def _common_classes(view: View) -> list[str]:
    """The classes with the most explained rows, leaving out any for which some explainer has too few."""
    counts: Counter[tuple[str, str, str]] = Counter()
    for entry in view.explained:
        if isinstance(batch := entry.passes["original"], Attributions) and batch.labels:
            counts.update(
                (entry.model, entry.explainer, str(batch.labels[index])) for index in batch.class_index
            )
    rare = {label for (*_, label), count in counts.items() if count < view.fewest}
    return distinct(label for (*_, label), _ in counts.most_common() if label not in rare)[:_MOST_CLASSES]


def _of_class(view: View, lines: Sequence[ImportanceRow], label: str) -> tuple[Table, list[Panel]]:
    methods = sorted(
        grouped(lines, "model", "method").values(), key=lambda same: same[0].model not in view.leading
    )
    columns = [{line.feature: line for line in same} for same in methods]
    leading = [column for column in columns if next(iter(column.values())).model == methods[0][0].model]
    features = sorted(
        columns[0], key=lambda name: sum(column[name].rank for column in leading if name in column)
    )
    tops = [max(line.importance for line in same) for same in methods]
    rows: list[list[str | Cell]] = [
        [
            view.feature_title(name),
            *(_cell(view, column.get(name), top) for column, top in zip(columns, tops, strict=True)),
        ]
        for name in features[:_MOST_LISTED]
    ]
    caution = view.other_models(line.method for line in lines)
    note = (
        f"In order of mean rank on the model {view.model_title(methods[0][0].model)}. Each method has its own unit, so "
        f"compare ranks, not values. An important feature matters to the model; it need not be a cause. "
        f"These ranks may not hold on another sample: quote the claims instead. {caution}"
    )
    note += (
        f" The first {_MOST_LISTED} of {len(features):,} features; importance.csv has all."
        if len(features) > _MOST_LISTED
        else ""
    )
    header = ["Feature", *(_title(view, same[0]) for same in methods)]
    drawn = features[:_MOST_DRAWN]
    panels = [
        _panel(view, [column[name] for name in drawn if name in column])
        for column in columns
        if set(drawn) & set(column)
    ]
    caption = f"Rank and importance of each feature{_among(label)}, by method"
    return Table(caption, header, rows, note=note, first_rows=12), panels


def _among(label: str) -> str:
    return f" for “{label}”, among the rows that are predicted as that" if label else ""


def terms(view: View) -> list[Block]:
    lines = sorted(
        (line for line in view.rows(ImportanceRow) if line.method == EBM_TERMS), key=lambda line: line.rank
    )
    if not lines:
        return []
    rows: list[list[str | Cell]] = [
        [line.feature, _cell(view, line, lines[0].importance)] for line in lines[:_MOST_DRAWN]
    ]
    return [
        Table("The leading terms, pairs included", ["Term", f"Rank and mean size ({lines[0].unit})"], rows)
    ]


def _title(view: View, line: ImportanceRow) -> str:
    is_plain = view.family(line.method) or not view.explains_several_models
    return view.title(line.method) + ("" if is_plain else f", {view.model_title(line.model)}")


def _cell(view: View, line: ImportanceRow | None, top: float) -> Cell:
    if line is None or math.isnan(line.importance):
        return Cell(NO_VALUE)
    spread = (
        f"; rank {line.rank_low:g} to {line.rank_high:g} over splits"
        if line.rank_low < line.rank_high
        else ""
    )
    length = max(0, line.importance / top) if top > 0 else 0
    rank = f"{line.rank:g}" if line.importance else NO_VALUE  # features with no importance have no order
    return Cell(
        rank, number(line.importance) + spread, strong=True, colour=view.colour(line.method), bar=length
    )


def _panel(view: View, lines: Sequence[ImportanceRow]) -> Panel:
    return Panel(partial(_draw, view, lines), height=0.9 + 0.24 * len(lines))


def _draw(view: View, lines: Sequence[ImportanceRow], ax: Any) -> None:
    names, sizes = (
        [fitted(view.feature_title(line.feature), 24, 1) for line in lines],
        [line.importance for line in lines],
    )
    bars(ax, names, {"": sizes}, fitted(lines[0].unit), colour=view.colour(lines[0].method))
    of_class = f"\nfor {fitted(lines[0].class_, 16, 1)}" if lines[0].class_ else ""
    ax.set_title(fitted(_title(view, lines[0]), 20) + of_class)


def pairs(view: View) -> list[Block]:
    tables: list[Block] = []
    lines = [line for line in view.rows(InteractionRow) if not line.class_ or line.n >= view.fewest]
    for (model, label), same in grouped(lines, "model", "class_").items():
        rows: list[list[str | Cell]] = [
            [
                " × ".join(map(view.feature_title, (row.feature, row.other))),
                number(row.strength),
                percent(row.share),
            ]
            for row in same[:_MOST_DRAWN]
        ]
        note = (
            f"The mean size of SHAP's interaction value over {same[0].n:,} test rows, and its share of all main "
            "effects and pairs. Pairs were not checked over refits, so take them as hints."
        )
        header = ["Pair", f"Strength ({same[0].unit})", "Share"]
        tables.append(
            Table(f"The strongest pairs in {view.model_title(model)}{_among(label)}", header, rows, note=note)
        )
    return tables
