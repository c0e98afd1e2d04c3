"""For a model that was given: the case mix, the steps of updating, and the value of added columns."""

import math

from tabxai.core.wording import NO_VALUE, interval, measurement, number, p_value, percent
from tabxai.report.document import Block, Cell, Paragraph, Table
from tabxai.report.view import View, estimate
from tabxai.results.answer.validation import (
    NOTABLE_DIFFERENCE,
    STEP_TITLES,
    added_value_words,
    case_mix_words,
    loss_of,
    updating_words,
)
from tabxai.results.grouping import grouped
from tabxai.results.records import AddedValueRow, CaseMixRow, UpdateRow
from tabxai.tasks import Binary, Survival
from tabxai.tasks.measures import CALIBRATION_SLOPE, MEAN_ERROR, MEASURES, OE_RATIO


def blocks(view: View) -> list[Block]:
    parts: list[Block] = []
    for model in grouped(view.rows(UpdateRow), "model"):
        parts += [
            Paragraph(updating_words(view, model), title=f"{view.model_title(model)}:"),
            update_table(view, model),
        ]
        for table in added_table(view, model):
            parts += [Paragraph(added_value_words(view, model)), table]
    return parts


def update_table(view: View, model: str) -> Table:
    is_risk = isinstance(view.task, Binary)
    measures = [
        view.task.discrimination,
        loss_of(view),
        OE_RATIO if is_risk else MEAN_ERROR,
        CALIBRATION_SLOPE,
    ]
    lines: list[list[str | Cell]] = [
        [
            Cell(STEP_TITLES[row.step], "recommended" if row.recommended else "", strong=row.recommended),
            f"{number(row.intercept)} and {number(row.slope)}",
            p_value(row.p_value),
            *(estimate(*row.estimate(measure)) for measure in measures),
        ]
        for row in view.rows(UpdateRow)
        if row.model == model
    ]
    scale = (
        "log cumulative hazard"
        if isinstance(view.task, Survival)
        else "log-odds"
        if is_risk
        else "prediction"
    )
    note = (
        f"The new {scale} is the intercept plus the slope times the old one. Each p compares a step with the one before. "
        "The measures of the updates are cross-validated."
    )
    header = ["Step", "Intercept and slope", "p", *(measure.title for measure in measures)]
    return Table(f"Updating {view.model_title(model)}", header, lines, note=note)


def added_table(view: View, model: str) -> list[Table]:
    rows = [row for row in view.rows(AddedValueRow) if row.model == model]
    if not rows:
        return []
    lines: list[list[str | Cell]] = [
        [
            MEASURES[row.measure].title,
            number(row.before),
            number(row.after),
            Cell(number(row.difference, signed=True), interval(row.ci_low, row.ci_high)),
        ]
        for row in rows
    ]
    note = "Both are cross-validated, recalibrate the old prediction by a spline, and know which values were missing."
    caption = f"Adding {rows[0].columns} to {view.model_title(model)}"
    return [Table(caption, ["Measure", "Without", "With", "Difference (95% CI)"], lines, note=note)]


def case_mix(view: View) -> list[Block]:
    parts: list[Block] = []
    for model in grouped(view.rows(CaseMixRow), "model"):
        parts += [Paragraph(case_mix_words(view, model)), *case_mix_table(view, model)]
    return parts


def case_mix_table(view: View, model: str) -> list[Table]:
    lines: list[list[str | Cell]] = []
    for row in (row for row in view.rows(CaseMixRow) if row.model == model):
        is_share = bool(row.level) or (row.is_outcome and isinstance(view.task, Binary))
        title = "Outcome" if row.is_outcome else view.feature_title(row.feature)
        gap = NO_VALUE if math.isnan(row.smd) else f"{row.smd:+.2f}".replace("-", "−")
        figures = map(percent if is_share else measurement, (row.development, row.validation))
        lines.append([Cell(title, row.level), *figures, Cell(gap, strong=abs(row.smd) >= NOTABLE_DIFFERENCE)])
    header = ["Mean or share", "Development", "These patients", "Difference in SDs"]
    caption = f"These patients beside those from whom {view.model_title(model)} was made"
    return [Table(caption, header, lines, first_rows=10)] if lines else []
