"""The page of `tabxai explain` for repeated measurements: each patient's prediction over time, and why it changed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.schema import Column
from tabxai.core.summaries import LANDMARK, LAST, TREND
from tabxai.core.wording import counted, measurement, opening
from tabxai.data.repeated.series import Series
from tabxai.models.model import Model
from tabxai.plotting.style import BLUE, GREY, VERMILION
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Choice, Document, Figure, Panel, Paragraph, Section
from tabxai.report.new_patients import patient_blocks
from tabxai.report.risk_words import NOT_VALIDATED, risk_words
from tabxai.results.changes import OverTime, Step, moving_column
from tabxai.tasks import Classification, Multiclass

_MOST_SHOWN = 20  # patients, since each has a figure
_MOST_TESTS = 3


def over_time_document(course: OverTime, notes: list[str]) -> Document:
    by_landmark, kept = course.histories.by_landmark, next(iter(course.kept.values()))
    patients = np.unique(np.concatenate([landmark.patients for landmark in by_landmark.values()]))
    blocks: list[Block] = [Paragraph(note, "warning") for note in notes]
    if len(patients) > _MOST_SHOWN:
        blocks.append(
            Paragraph(
                f"These are the first {_MOST_SHOWN} patients. predictions.csv and changes.csv have all."
            )
        )
    return Document(
        f"Predictions of {kept.target}",
        f"{kept.title} · {counted(len(patients), 'patient')}",
        [
            Section(
                "Patients",
                [
                    *blocks,
                    Choice("Patient", [_patient(course, patient) for patient in patients[:_MOST_SHOWN]]),
                ],
            )
        ],
        f"{NOT_VALIDATED} This page holds patient data.",
        holds_rows=True,
    )


def change_words(model: Model, step: Step, row: int) -> str:
    """As in "Risk rose from 12% to 31%, mostly because lactate rose from 1.8 to 4.6." """
    task, is_risk = model.task, isinstance(model.task, Classification)
    subject = "Risk" if is_risk else "The prediction"
    subject += f" of {task.output_name(step.classes[row])}" if isinstance(task, Multiclass) else ""
    start, end = map(risk_words if is_risk else measurement, (step.start[row], step.end[row]))
    if start == end:
        return f"{subject} stayed at {end}."
    sign = np.sign(step.end[row] - step.start[row])
    pushes = np.maximum(sign * step.contributions[row], 0)
    position = moving_column(model, step, row, int(pushes.argmax()))
    cause = _cause(model, position, step.before[row, position], step.after[row, position])
    because = (
        ", mostly because" if 2 * pushes.max() > pushes.sum() else " for several reasons. The largest is that"
    )
    return f"{subject} {'rose' if sign > 0 else 'fell'} from {start} to {end}{because} {cause}."


def _cause(model: Model, position: int, before: float, after: float) -> str:
    column, title = (
        model.schema.columns[position],
        model.schema.features.columns[model.schema.owners[position]].title,
    )
    if column.name == LANDMARK:
        return "more time had passed"
    if column.summary not in ("", LAST):
        title = f"the {column.summary}{'' if column.summary == TREND else ' value'} of {title}"
    if column.kind == "category":
        return f"{title} changed from {column.show(before)} to {column.show(after)}"
    if np.isnan(before):
        return f"{title} became known, at {measurement(after)} {column.unit}".rstrip()
    verb = "rose" if after > before else "fell"
    return f"{title} {verb} from {measurement(before)} to {measurement(after)} {column.unit}".rstrip()


def _patient(course: OverTime, patient: int) -> Section:
    timeline, by_landmark = course.histories.timeline, course.histories.by_landmark
    rows = {
        time: int(np.argmax(landmark.patients == patient))
        for time, landmark in by_landmark.items()
        if patient in landmark.patients
    }
    latest, row = course.by_landmark[max(rows)], rows[max(rows)]
    record, sizes = latest.table.iloc[row].to_dict(), np.abs(latest.reasons.values[row])
    changes: list[Block] = []
    moves = np.zeros(len(sizes))
    for step in (step for step in course.steps if step.earlier in rows and step.later in rows):
        position = int(np.argmax(step.rows == rows[step.later]))
        title = f"From {timeline.in_words(step.earlier)} to {timeline.in_words(step.later)}:"
        changes.append(Paragraph(change_words(course.model, step, position), title=title))
        moves += np.abs(step.contributions[position])
    output, heading = latest.reasons.class_index[row], latest.kept.predicts(latest.reasons.class_index[row])
    outputs = np.array(
        [course.by_landmark[time].outputs[position, output] for time, position in rows.items()]
    )
    tests = list(_leading_tests(course, patient, max(rows), moves if moves.any() else sizes))[:_MOST_TESTS]
    times = np.array(list(rows))
    axis = partial(
        _time_axis,
        opening(timeline.unit or timeline.when),
        min([0, *times, *(test[1][0] for test in tests)]),
        times,
    )
    panels = [
        Panel(
            partial(
                _draw_predictions,
                heading,
                isinstance(course.model.task, Classification),
                times,
                outputs,
                axis,
            ),
            2.2,
        )
    ]
    panels += [Panel(partial(_draw_test, *test, axis), 2.2) for test in tests]
    caption = (
        f"The prediction at each landmark, beside the tests that {'moved it most' if moves.any() else 'matter most'}. "
        "The dotted lines are the landmarks"
        + (", from each of which the horizon counts." if timeline.duration else ".")
    )
    latest_blocks = Section(f"At {timeline.in_words(max(rows))}", patient_blocks(latest, record))
    return Section(
        str(record["identifier"]), [*changes, Figure(f"over_time_{patient}", caption, panels), latest_blocks]
    )


def _leading_tests(
    course: OverTime, patient: int, landmark: float, sizes: Array
) -> Iterator[tuple[Column, Array, Array]]:
    history: dict[str, Series] = {
        test.name: series
        for test, series in course.histories.by_landmark[landmark].history.items()
        if test.is_number and test.changes
    }
    for feature in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        column = course.model.schema.features.columns[feature]
        if (series := history.get(column.name)) is not None and (is_own := series.patients == patient).any():
            yield column, series.times[is_own], series.values[is_own]


def _time_axis(label: str, start: float, landmarks: Array, ax: Any) -> None:
    margin = 0.05 * (landmarks[-1] - start) or 1
    for time in landmarks:
        ax.axvline(time, color=GREY, lw=0.7, ls=":", zorder=0)
    ax.set_xlim(start - margin, landmarks[-1] + margin)
    ax.set_xlabel(fitted(label, 28), parse_math=False)
    ax.locator_params(nbins=4)


def _draw_predictions(
    title: str, is_risk: bool, times: Array, outputs: Array, axis: Callable[[Any], None], ax: Any
) -> None:
    ax.plot(times, outputs * (100 if is_risk else 1), "o-", color=VERMILION)
    if is_risk:
        ax.set(ylim=(0, 120 * outputs.max() + 1 if outputs.max() < 0.8 else 103), ylabel="%")
    ax.set_title(fitted(title, 34), parse_math=False)
    axis(ax)


def _draw_test(column: Column, times: Array, values: Array, axis: Callable[[Any], None], ax: Any) -> None:
    ax.plot(times, values, "o-", color=BLUE, ms=3, lw=1)
    ax.set_title(fitted(column.title, 34), parse_math=False)
    ax.set_ylabel(fitted(column.unit, 20), parse_math=False)
    axis(ax)
