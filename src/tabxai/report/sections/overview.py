"""The top of the report: the answer, the six metrics and the warnings. There is no overall score."""

from collections.abc import Sequence

from tabxai.core.wording import joined, sentence
from tabxai.plotting.style import BLUE, GREY, ORANGE, VERMILION
from tabxai.report.checks import warnings_of
from tabxai.report.document import Answers, Block, Cell, Choice, Paragraph, Section
from tabxai.report.sections.six_metrics import six_metrics
from tabxai.report.view import View
from tabxai.results.answer.explainers import AVOID, CARE, RELY, UNSURE
from tabxai.results.answer.summary import EXPLANATIONS, STEPS, WORRIES, Answer, answer
from tabxai.results.answer.trust import advice_on
from tabxai.results.grouping import grouped
from tabxai.results.losses import Loss, losses
from tabxai.results.records import CheckRow, PerformanceRow
from tabxai.scoring.status import MEASURED

_COLOURS = {RELY: BLUE, UNSURE: GREY, CARE: ORANGE, AVOID: VERMILION}


def blocks(view: View) -> list[Block]:
    options = [
        Section(view.model_title(model), [answers(view, model), *six_metrics(view, model)])
        for model in explained(view)
    ]
    if not options:
        return [Paragraph("The model that was to be explained has no results.", "lead"), *_warnings(view)]
    leading = options[0].blocks if len(options) == 1 else [Choice("Model", options)]
    return [*leading, *([Section("Warnings in full", warnings)] if (warnings := _warnings(view)) else [])]


def explained(view: View) -> list[str]:
    return [
        model
        for model in view.leading
        if any(row.model == model and row.status == MEASURED for row in view.rows(PerformanceRow))
    ]


def answers(view: View, model: str) -> Answers:
    """The answers for the HTML page, which has room for the reason behind each explainer's verdict."""
    summary = answer(view, model)
    explainers = [
        Cell(
            f"{advice_on(view, same, model)}:",
            f"{'for each, ' if same[1:] else ''}{reason}.",
            True,
            colour=_COLOURS[verdict],
        )
        for (verdict, reason), same in grouped(summary.explainers, "verdict", "reason").items()
    ]
    return as_block(summary, explainers)


def as_block(summary: Answer, explainers: Sequence[Cell]) -> Answers:
    lines = {question: [Cell(text)] for question, text in summary.findings.items()}
    lines |= {EXPLANATIONS: list(explainers)} if explainers else {}
    lines |= {WORRIES: [Cell(summary.worries)], STEPS: [Cell(*step) for step in summary.steps]}
    return Answers([(question, cells) for question, cells in lines.items() if cells])


def warning_counts(views: Sequence[View]) -> list[Block]:
    """The page shows one data set at a time, which must not hide the warnings of the others."""
    counts = [f"{len(warnings)} for {view.name}" for view in views if (warnings := _warnings(view))]
    return [Paragraph(f"{joined(counts)}.", "warning", "Warnings:")] if counts else []


def _warnings(view: View) -> list[Block]:
    warnings = warnings_of(view.rows(CheckRow))
    for loss in losses(view):
        warnings.append(
            Paragraph(sentence(loss.note), "warning", f"{loss.status.capitalize()}: {_what(view, loss)}.")
        )
    return warnings


def _what(view: View, loss: Loss) -> str:
    if loss.models:
        return joined(map(view.model_title, loss.models))
    return (
        f"{loss.metrics[0]} of {view.titles(loss.explainers)}"
        if len(loss.metrics) == 1
        else view.titles(loss.explainers)
    )
