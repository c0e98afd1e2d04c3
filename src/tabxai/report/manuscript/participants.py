"""The flow of participants, and the cohorts side by side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tabxai.core.summaries import LANDMARK, LAST
from tabxai.core.wording import counted, joined, measurement, opening, percent
from tabxai.plotting.style import INK, MUTED
from tabxai.report.document import Block, Figure, Panel, Table
from tabxai.report.manuscript.draft import Draft, gap, prose
from tabxai.report.sections import follow_up, table_one, updating
from tabxai.report.view import View
from tabxai.report.writers.paper import MOST_COLUMNS
from tabxai.results.answer.validation import notable_differences
from tabxai.results.records import CaseMixRow, CohortRow, FollowUpRow, SampleRow, SampleSizeRow, SiteRow
from tabxai.tasks import Binary

_MOST_LINES = 40
_ALL = "all"


class Sample(NamedTuple):
    """Who was analysed. A count is None if it is withheld, or if the outcome has no events."""

    name: str  # "all", "development" or "validation"
    n: int
    events: int | None = None
    follow_up: FollowUpRow | None = None


def samples(view: View) -> list[Sample]:
    if rows := view.rows(FollowUpRow):
        return [Sample(row.sample, row.n, row.events, row) for row in rows[1:] or rows]
    facts = view.facts
    if not view.rows(SampleRow):
        return [Sample(_ALL, facts.n_rows, view.outcome_sizes.get(facts.positive or ""))]
    events = {
        row.outcome: row.n
        for row in view.rows(SampleRow)
        if (row.feature, row.level) == (facts.target, facts.positive)
    }
    sizes = {"development": facts.n_train, "validation": facts.n_test}
    return [Sample(name, size, events.get(name)) for name, size in sizes.items()]


def outcome_sentences(draft: Draft, *, in_full: bool = False) -> Iterator[str]:
    for view in draft.series if in_full else [draft.view]:
        for sample in samples(view):
            places = [view.moment if draft.series[1:] or view.facts.landmarks else ""]
            places.append("" if sample.name == _ALL else f"in the {sample.name} cohort")
            where = "".join(f"{place}, " for place in places if place)
            if sample.events is None:
                yield opening(f"{where}there were {counted(sample.n, 'record')}.") if where else ""
            elif sample.follow_up is None:
                share = percent(sample.events / sample.n)
                yield opening(
                    f"{where}the outcome occurred in {sample.events:,} of {sample.n:,} records ({share})."
                )
            else:
                yield opening(where + _follow_up(view, sample.follow_up, in_full=in_full))


def _follow_up(view: View, row: FollowUpRow, *, in_full: bool) -> str:
    text = (
        f"the event occurred by the horizon in {row.events:,} of {row.n:,} records, which gives a "
        f"risk of {percent(row.risk)} "
        f"({follow_up.estimator(view)})."
    )
    if in_full and (others := _other_ends(row)):
        text += f" Before the horizon, {joined(others)}."
    if in_full and row.censored != 0 and not math.isnan(row.median_follow_up):
        text += (
            f" The median follow-up was {measurement(row.median_follow_up)} {view.facts.time_unit}".rstrip()
            + "."
        )
    return text


def _other_ends(row: FollowUpRow) -> list[str]:
    ends = {"had a competing event": row.competing, "were censored": row.censored}
    return [
        f"{'a few' if count is None else f'{count:,}'} {end}" for end, count in ends.items() if count != 0
    ]


def participants(draft: Draft) -> list[Block]:
    view, facts, exhibits = draft.view, draft.view.facts, draft.exhibits
    sentences = [
        f"{exhibits.cite(_flow(draft))} shows the flow of participants.",
        *outcome_sentences(draft, in_full=True),
    ]
    if facts.n_unfollowed:
        sentences.append(
            f"The figures of performance leave out {counted(facts.n_unfollowed, 'record')} that could not have been "
            "followed to the horizon."
        )
    if table := _cohorts(draft):
        sentences.append(f"{exhibits.cite(table)} describes the records.")
    for mix in updating.case_mix_table(view, draft.model):
        differing = [draft.quoted(row.feature) for row in notable_differences(view, draft.model)]
        has_features = any(not row.is_outcome for row in view.rows(CaseMixRow))
        sentences.append(
            f"{exhibits.cite(mix, in_supplement=len(mix.rows) > _MOST_LINES)} compares them with the development data."
        )
        sentences.append(
            f"They differed notably in {joined(differing)}."
            if differing
            else "The predictors were alike." * has_features
        )
    if sizes := view.rows(SampleSizeRow):
        needed, available = max(row.needed for row in sizes), sizes[0].available
        sentences.append(
            f"Riley's criteria asked for {needed:,} patients for development, and there were {available:,}."
        )
    return [
        *prose(*sentences),
        gap("add to the flow those who were screened or excluded before this table was made."),
    ]


def _cohorts(draft: Draft) -> Table | None:
    """The paper's first table. Of repeated measurements, it shows only the last values."""
    view = draft.view
    features = {
        row.feature
        for row in (*view.rows(SampleRow), *view.rows(CohortRow))
        if view.column(row.feature).summary in ("", LAST) or LAST not in view.facts.summaries
    } - ({LANDMARK} if view.facts.landmarks else set())
    tables = table_one.by_sample(view, features) or table_one.by_outcome(view, features)
    if tables and len(tables[0].header) > MOST_COLUMNS:
        tables = table_one.by_outcome(view, features, most_outcomes=0)
    if not tables:
        return None
    table = tables[0]
    what = "The development and validation cohorts" if draft.has_samples else "The records"
    caption = f"{what}, {view.moment}" if view.facts.landmarks else what
    is_cut = len(table.rows) > _MOST_LINES or bool(view.facts.summaries[1:])
    note = f"{table.note} The supplement has more lines." if is_cut else table.note
    return replace(
        table,
        caption=caption,
        header=["Predictor", *table.header[1:]],
        rows=table.rows[:_MOST_LINES],
        note=note,
    )


def _flow(draft: Draft) -> Figure:
    view, facts = draft.view, draft.view.facts
    sites = [row for row in view.rows(SiteRow) if row.model == draft.model]
    read = f"{counted(facts.n_read, 'patient' if facts.landmarks else 'record')} in the data"
    stages = [
        _Stage([read + (f"\nfrom {counted(len(sites), 'site')}" if sites and not draft.has_samples else "")])
    ]
    for each in draft.series if facts.landmarks else [view]:
        its_samples, before = samples(each), facts.n_read if len(stages) == 1 else stages[-1].n
        n = sum(sample.n for sample in its_samples)
        boxes = [_box(each, sample) for sample in its_samples]
        stages.append(
            _Stage(boxes, n, f"{before - n:,} left out:\n{_why_left_out(draft)}" if before > n else "")
        )
    height = 0.5 + 1.25 * len(stages)
    return Figure("flow", "The flow of participants.", [Panel(partial(_draw_flow, stages), height, 5.6)])


def _why_left_out(draft: Draft) -> str:
    facts = draft.view.facts
    if facts.landmarks:
        return "no outcome, or not at risk"
    if draft.view.source["time"] is not None:
        return "no outcome or date, or a later\nrecord of an earlier patient"
    return (
        "no outcome or prediction"
        if draft.validates
        else "no outcome or follow-up"
        if facts.horizon
        else "no outcome"
    )


def _box(view: View, sample: Sample) -> str:
    title = "Analysed" if sample.name == _ALL else opening(sample.name)
    lines = [f"{title}{f' {view.moment}' if view.facts.landmarks else ''}: {sample.n:,}"]
    if sample.events is not None and isinstance(view.task, Binary):
        lines.append(f"{sample.events:,} had the {'event by the horizon' if sample.follow_up else 'outcome'}")
    return "\n".join([*lines, *(_other_ends(sample.follow_up) if sample.follow_up else ())])


class _Stage(NamedTuple):
    boxes: list[str]
    n: int = 0
    left_out: str = ""  # who was left out since the stage before


def _draw_flow(stages: Sequence[_Stage], ax: Any) -> None:
    def box(text: str, x: float, y: float, colour: str = INK) -> Any:
        frame = {"boxstyle": "square,pad=0.5", "fc": "white", "ec": colour, "lw": 0.8}
        return ax.text(x, y, text, ha="center", va="center", size=8, color=colour, bbox=frame)

    def arrow(start: tuple[float, float], end: Any) -> None:
        look = {"arrowstyle": "-|>", "color": INK, "lw": 0.8, "patchB": end.get_bbox_patch(), "shrinkA": 0}
        ax.annotate("", end.get_position(), start, arrowprops=look, zorder=4)

    ax.set(xlim=(0, 1), ylim=(len(stages) - 0.6, -0.3))
    ax.axis("off")
    middle = 0.38 if any(stage.left_out for stage in stages) else 0.5
    for depth, stage in enumerate(stages):
        places = [middle - 0.2, middle + 0.2] if stage.boxes[1:] else [middle]
        if depth:
            ax.plot([middle, middle], [depth - 1, depth - 0.5], color=INK, lw=0.8, zorder=1)
            ax.plot([places[0], places[-1]], [depth - 0.5] * 2, color=INK, lw=0.8, zorder=1)
        for text, x in zip(stage.boxes, places, strict=True):
            drawn = box(text, x, depth)
            if depth:
                arrow((x, depth - 0.5), drawn)
        if stage.left_out:
            arrow((middle, depth - 0.62), box(stage.left_out, 0.83, depth - 0.62, MUTED))
