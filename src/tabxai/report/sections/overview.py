"""The top of the report: the findings in plain words. There is no overall score."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tabxai.core.wording import counted, interval, joined, number, sentence
from tabxai.report.document import Bar, Block, Card, Cards, Choice, Paragraph, Section, Tiles
from tabxai.report.sections.matrix import over_chance
from tabxai.report.sections.metrics import by_metric, by_question, first_setting
from tabxai.report.sections.verdicts import conclusion, remarks
from tabxai.report.view import View
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct, grouped
from tabxai.results.losses import Loss, losses
from tabxai.results.records import CheckRow, PerformanceRow, SummaryRow
from tabxai.results.verdicts import stand_in, tests_among
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED

_READING = (
    "The questions pull against each other, so there is no overall score. One explainer is called better only "
    "on the same model, rows and unit, and only if a paired test shows it after correction for multiple "
    "comparisons. A 95% confidence interval (CI) says how a figure would vary on other rows like these, not "
    "after the model is trained again."
)


def blocks(view: View) -> list[Block]:
    answers: list[Block] = []
    if len(view.focal) > 1:
        options = [
            Section(view.model_title(name), [Cards(_cards(replace(view, model=name)))]) for name in view.focal
        ]
        answers.append(Choice("Model", options))
    elif cards := _cards(view):
        answers.append(Cards(cards))
    section = Section("How good are the explanations?", [*answers, Paragraph(_READING, "note")])
    warnings = _warnings(view) or [
        Paragraph("None of the checks for common mistakes raised a warning.", "note")
    ]
    claims = [Paragraph(" ".join(view.conclusions(model, "features"))) for model in view.focal[:1]]
    return [*_model(view), *claims, *warnings, *([section] if answers else [])]


def warning_counts(views: Sequence[View]) -> list[Block]:
    """The page shows one data set at a time, which must not hide the warnings of the others."""
    counts = [f"{len(found)} for {view.name}" for view in views if (found := _warnings(view))]
    return [Paragraph(f"{joined(counts)}.", "warning", "Warnings:")] if counts else []


def _model(view: View) -> list[Block]:
    focal = [line for line in view.rows(PerformanceRow) if line.focal and line.status == MEASURED]
    if not focal:
        return [Paragraph("The model that was to be explained has no results.", "lead")]
    if len(focal) > 1:
        return [Paragraph(_in_words(view, line)) for line in focal]
    tiles = []
    for measure in view.task.headline:
        value, low, high = focal[0].estimate(measure)
        tiles.append(
            (measure.title, number(value), f"95% CI {interval(low, high)}" if interval(low, high) else "")
        )
    return [Paragraph(_in_words(view, focal[0]), "lead"), Tiles(tiles)]


def _in_words(view: View, line: PerformanceRow) -> str:
    facts, measure = view.facts, view.task.headline[0]
    splits = f" in {facts.n_splits} splits" if facts.n_splits > 1 else ""
    values = {name: found.value for name, found in line.estimates.items()}
    words = (
        f"On {counted(line.n, 'test row')}{splits}, the model ({view.model_title(line.model)}) "
        f"{view.task.describe_performance(values, facts.target, line.threshold)}."
    )
    for simple in view.rows(PerformanceRow):
        if view.run.models[simple.model].is_baseline and simple.status == MEASURED and not simple.focal:
            theirs, ours = (number(entry.estimate(measure).value) for entry in (simple, line))
            words += f" Its {measure.title} is {ours}; that of a penalised regression is {theirs}."
    return words


def _warnings(view: View) -> list[Block]:
    found: list[Block] = []
    for (code, advice), checks in grouped(view.rows(CheckRow), "code", "advice").items():
        evidence = " ".join(sentence(check.evidence) for check in checks)
        found.append(
            Paragraph(f"{evidence} {sentence(advice)}", "warning", f"Warning: {code.replace('_', ' ')}.")
        )
    for loss in losses(view):
        found.append(
            Paragraph(sentence(loss.note), "warning", f"{loss.status.capitalize()}: {_what(view, loss)}.")
        )
    return found


def _what(view: View, loss: Loss) -> str:
    if loss.models:
        return joined(map(view.model_title, loss.models))
    return (
        f"{loss.metrics[0]} of {view.titles(loss.explainers)}"
        if len(loss.metrics) == 1
        else view.titles(loss.explainers)
    )


def _cards(view: View) -> list[Card]:
    """One for each headline question, and for each other one that has a contest."""
    cards = []
    for lines in by_metric(view).values():
        real = [line for line in lines if not view.is_control(line.versus or line.explainer)]
        for asked in by_question(view, real).values():
            is_wanted = view.declared(asked[0]).headline or tests_among(view, asked)
            if is_wanted and any(line.has_value for line in asked) and not stand_in(view, *asked):
                cards.append((view.kind(asked[0].explainer), _card(view, asked)))
    kinds = distinct(kind for kind, _ in cards)
    return [card for _, card in sorted(cards, key=lambda entry: kinds.index(entry[0]))]


def _label(view: View, line: SummaryRow) -> str:
    """Who it is about. A star marks a model's own explanation among those of other models."""
    return " and ".join(
        view.title(name) + ("*" if view.family(name) and view.explains_several_models else "")
        for name in line.explainers
    )


def _card(view: View, asked: list[SummaryRow]) -> Card:
    lines = first_setting(asked) if len(first_setting(asked)) > 1 else asked
    valued = [line for line in lines if line.has_value] or [line for line in asked if line.has_value]
    declared = view.declared(valued[0])
    # What all lines share stands once, under the title; the rest stands on each line.
    names = distinct(_label(view, line) for line in lines)
    settings, units = distinct(line.setting for line in valued), distinct(line.unit for line in valued)
    is_one = len(names) == 1 and len(settings) > 1
    largest = max(abs(line.mean) for line in valued)
    scale = (max(1, largest) if declared.high == 1 else largest) or 1
    # A bar to the left of zero would look like disagreement, even where it is above chance.
    starts_at_chance = all(line.chance < 0 for line in valued)
    bars = []
    for line in lines:
        parts = (
            _label(view, line) if not is_one else "",
            line.setting if len(settings) > 1 else "",
            line.unit if len(units) > 1 else "",
        )
        label = ", ".join(filter(None, parts))
        if line.has_value:
            length = (
                line.mean / scale if len(units) == 1 and (len(valued) > 1 or declared.high == 1) else None
            )
            length = over_chance(view, line) if starts_at_chance else length
            bars.append(Bar(label, number(line.mean), length, view.colour(line.versus or line.explainer)))
        else:
            bars.append(Bar(label, line.status))
    title = metric_title(lines[0].metric) + (f" of {names[0]}" if is_one else "")
    shared = (values[0] for values in (units, settings) if len(values) == 1)
    is_starred = any("*" in name for name in names)
    notes = [
        remarks(view, lines),
        _chance(valued),
        "The bars start there." if starts_at_chance else "",
        "* Explains its own model: not like with like." if is_starred else "",
    ]
    return Card(
        title=declared.question,
        subtitle=" · ".join(filter(None, (title, *shared, declared.direction))),
        verdict=conclusion(view, lines),
        parts=[("", bars)],
        note=" ".join(filter(None, notes)),
    )


def _chance(lines: Sequence[SummaryRow]) -> str:
    levels = sorted(
        line.chance for line in lines if not math.isnan(line.chance) and line.status != BY_CONSTRUCTION
    )
    return f"Chance level: {' to '.join(distinct(map(number, (levels[0], levels[-1]))))}." if levels else ""
