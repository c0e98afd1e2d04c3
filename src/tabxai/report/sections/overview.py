"""The top of the report: the findings in plain words. There is no overall score."""

from collections.abc import Sequence
from dataclasses import replace

from tabxai.core.wording import counted, joined, number, percent, sentence
from tabxai.report.document import Bar, Block, Card, Cards, Choice, Paragraph, Section, Tiles
from tabxai.report.sections.matrix import over_chance
from tabxai.report.sections.metrics import by_metric, by_question, conclusion, first_setting
from tabxai.report.sections.performance import MEASURES, bounds
from tabxai.report.style import colour_of
from tabxai.report.verdicts import remarks, stand_in, tests_among
from tabxai.report.view import Record, View, distinct, grouped, has_value
from tabxai.report.words import explainer_title, metric_title
from tabxai.scoring.status import BY_CONSTRUCTION, FAILED, MEASURED, MISSING_DEPENDENCY

_TILES = {
    "binary": ("auroc", "sensitivity", "specificity", "ppv", "npv"),
    "multiclass": ("accuracy", "f1", "auroc", "brier"),
    "regression": ("r2", "rmse", "mae"),
}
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
    return [*_model(view), *warnings, *[section] * bool(answers)]


def warning_counts(views: Sequence[View]) -> list[Block]:
    """The page shows one data set at a time, which must not hide the warnings of the others."""
    counts = [f"{len(found)} for {view.name}" for view in views if (found := _warnings(view))]
    return [Paragraph(f"{joined(counts)}.", "warning", "Warnings:")] if counts else []


def _model(view: View) -> list[Block]:
    focal = [line for line in view.lines("performance") if line.focal and line.status == MEASURED]
    if not focal:
        return [Paragraph("The model that was to be explained has no results.", "lead")]
    if len(focal) > 1:
        return [Paragraph(_in_words(view, line)) for line in focal]
    line = focal[0]
    tiles = [
        (
            MEASURES[name],
            number(getattr(line, name)),
            f"95% CI {bounds(line, name)}" if bounds(line, name) else "",
        )
        for name in _TILES[view.facts["task"]]
    ]
    return [Paragraph(_in_words(view, line), "lead"), Tiles(tiles)]


def _in_words(view: View, line: Record) -> str:
    facts = view.facts
    splits = f" in {facts['n_splits']} splits" * (facts["n_splits"] > 1)
    start = f"On {counted(line.n, 'test row')}{splits}, the model ({view.model_title(line.model)})"
    if facts["task"] == "regression":
        words, measure = f"{start} misses “{facts['target']}” by {number(line.mae)} on average.", "rmse"
    elif facts["task"] == "multiclass":
        words, measure = (
            f"{start} names the right one of {len(facts['classes'])} classes in {percent(line.accuracy)}.",
            "accuracy",
        )
    else:
        words, measure = (
            (
                f"{start} finds {percent(line.sensitivity)} of those whose “{facts['target']}” is “{facts['positive']}” and "
                f"rightly clears {percent(line.specificity)} of the others, at a threshold of {line.threshold:.3g}."
            ),
            "auroc",
        )
    for simple in view.lines("performance"):
        if simple.model == "logistic" and simple.status == MEASURED and not simple.focal:
            theirs, ours = (number(getattr(entry, measure)) for entry in (simple, line))
            words += f" Its {MEASURES[measure]} is {ours}; that of a penalised regression is {theirs}."
    return words


def _warnings(view: View) -> list[Block]:
    found: list[Block] = []
    for (code, advice), checks in grouped(view.lines("checks"), "code", "advice").items():
        evidence = (
            f"{view.model_title(check.model)}: " * (check.model not in check.evidence)
            + sentence(check.evidence)
            for check in checks
        )
        title = f"Warning: {code.replace('_', ' ').replace('-', ' ')}."
        found.append(Paragraph(f"{' '.join(evidence)} {sentence(advice)}", "warning", title))
    lost = [
        line
        for name in ("performance", "summary")
        for line in view.lines(name)
        if line.status in (FAILED, MISSING_DEPENDENCY)
    ]
    for (status, note), lines in grouped(lost, "status", "note").items():
        found.append(Paragraph(sentence(note), "warning", f"{status.capitalize()}: {_what(view, lines)}."))
    return found


def _what(view: View, lines: Sequence[Record]) -> str:
    """The models, explainers or metrics that one problem cost."""
    if models := [view.model_title(line.model) for line in lines if not hasattr(line, "explainer")]:
        return joined(models)
    alone = [line for line in lines if not line.versus] or lines
    names, metrics = (
        distinct(explainer_title(line.explainer) for line in alone),
        distinct(line.metric for line in lines),
    )
    return f"{metrics[0]} of {joined(names)}" if len(metrics) == 1 else joined(names)


def _cards(view: View) -> list[Card]:
    """One for each headline question, and for each other one that has a contest."""
    cards = []
    for lines in by_metric(view).values():
        real = [line for line in lines if not view.is_control(line.versus or line.explainer)]
        for asked in by_question(view, real).values():
            is_wanted = view.declared(asked[0]).headline or tests_among(view, asked)
            if is_wanted and any(map(has_value, asked)) and not stand_in(view, *asked):
                cards.append((view.kind(asked[0].explainer), _card(view, asked)))
    kinds = distinct(kind for kind, _ in cards)
    return [card for _, card in sorted(cards, key=lambda entry: kinds.index(entry[0]))]


def _label(view: View, line: Record) -> str:
    """Who it is about. A star marks a model's own explanation among those of other models."""
    names = (name for name in (line.explainer, line.versus) if name)
    return " and ".join(
        explainer_title(name) + "*" * bool(view.family(name) and view.explains_several_models)
        for name in names
    )


def _card(view: View, asked: list[Record]) -> Card:
    lines = first_setting(asked) if len(first_setting(asked)) > 1 else asked
    valued = [line for line in lines if has_value(line)] or [line for line in asked if has_value(line)]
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
            _label(view, line) * (not is_one),
            line.setting * (len(settings) > 1),
            line.unit * (len(units) > 1),
        )
        label = ", ".join(filter(None, parts))
        if has_value(line):
            length = (
                line.mean / scale if len(units) == 1 and (len(valued) > 1 or declared.high == 1) else None
            )
            length = over_chance(view, line) if starts_at_chance else length
            bars.append(Bar(label, number(line.mean), length, colour_of(line.versus or line.explainer)))
        else:
            bars.append(Bar(label, line.status))
    title = metric_title(lines[0].metric) + f" of {names[0]}" * is_one
    shared = (values[0] for values in (units, settings) if len(values) == 1)
    is_starred = any("*" in name for name in names)
    notes = [
        remarks(view, lines),
        _chance(valued),
        "The bars start there." * starts_at_chance,
        "* Explains its own model: not like with like." * is_starred,
    ]
    return Card(
        title=declared.question,
        subtitle=" · ".join(filter(None, (title, *shared, declared.direction))),
        verdict=conclusion(view, lines),
        parts=[("", bars)],
        note=" ".join(filter(None, notes)),
    )


def _chance(lines: Sequence[Record]) -> str:
    levels = sorted(
        line.chance for line in lines if line.chance == line.chance and line.status != BY_CONSTRUCTION
    )
    return f"Chance level: {' to '.join(distinct(map(number, (levels[0], levels[-1]))))}." if levels else ""
