"""The model itself: its whole equation, or how to get it."""

import re
from collections.abc import Iterator
from typing import Any

from tabxai.core.summaries import LANDMARK, SUMMARIES, TREND
from tabxai.core.wording import NO_VALUE, in_a_sentence, joined, time_words
from tabxai.models.equation.equation import COX, LOGIT, Equation, Sum
from tabxai.models.equation.expression import COMPARISONS, MISSING, Node, named, walk, written
from tabxai.report.document import Block, Table
from tabxai.report.manuscript.draft import Draft, gap, prose
from tabxai.results.records import PerformanceRow
from tabxai.results.sharing.equations import SharedEquation, shareable_equation

_MOST_TERMS = 30  # in the paper itself
_SIGNS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "*": "×", "**": "^", "-": "−"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+")
_NOTATION = {
    **dict.fromkeys(COMPARISONS, "A comparison counts 1 if it holds, and 0 if not."),
    MISSING: "missing(x) is 1 if x is not known, and 0 if it is. An unknown x is also replaced in the other terms.",
    "clip": "clip(x, a, b) is x, but at least a and at most b.",
    "log": "log is the natural logarithm.",
    "logit": "logit(x) is the natural logarithm of x / (1 − x).",
    "**": "^ raises to a power.",
}
_SUMMARIES = {
    **{summary: f"the {summary}" for summary in SUMMARIES},
    TREND: "the least-squares slope over time (0 for a single value)",
}
_WITH_COMPETING = (
    "Let z be the sum for the event, and w that for the competing event. Go through the steps of the baseline hazards "
    "in order, each with a competing hazard c and the event's hazard e. At each step, S = exp(−e × exp(z)). The risk "
    "is the sum over the steps of (the S of the step before, at first 1, less S) × exp(−c × exp(w))."
)


def the_model(draft: Draft) -> list[Block]:
    if draft.equation:
        return prose(*_of_equation(draft, draft.equation, _subject(draft)))
    view = draft.view
    if draft.is_given:
        return [gap("say where the model was published, and how readers can get and run it.")]
    sentences = ["The model has no equation that can be printed."]
    if view.stores(draft.model):
        sentences.append("It is stored in a file from which tabxai computes a new patient's prediction.")
        how = "say where readers can get the stored model. It holds quantiles of the patients' values."
    else:
        how = "store the model by repeating the run with --save-model, if it can be stored, and say how readers can get it."
    for row in view.rows(PerformanceRow):
        if other := shareable_equation(draft.whole, view.facts, row.model):
            subject = f"the equation of {in_a_sentence(view.model_title(row.model))}, which is not the model that we report"
            return [*prose(*sentences, *_of_equation(draft, other, subject, in_supplement=True)), gap(how)]
    return [*prose(*sentences), gap(how)]


def _subject(draft: Draft) -> str:
    if draft.equation and draft.equation.before:
        return "the whole equation, before and after updating"
    if draft.validates and draft.equation and not draft.view.stores(draft.model):
        return "the update, in which “risk” is the model's own prediction"
    return "the whole equation"


def _of_equation(
    draft: Draft, shared: SharedEquation, subject: str, *, in_supplement: bool = False
) -> Iterator[str]:
    equation, cite = shared.equation, draft.exhibits.cite
    table = _terms(draft, shared)
    terms = cite(table, in_supplement=in_supplement or len(table.rows) > _MOST_TERMS)
    yield f"{terms} gives {subject}."
    if equation.columns:
        yield (
            f"{cite(_inputs(draft, equation), in_supplement=True)} defines its inputs, and what stands in "
            "for a missing value."
        )
    for steps in equation.baseline_hazards.values():
        lines = [[str(number), *map(precisely, step)] for number, step in enumerate(steps, 1)]
        baseline = Table(
            "The baseline hazards", ["Step", "Competing hazard c", "The event's hazard e"], lines
        )
        yield f"{cite(baseline, in_supplement=True)} gives its baseline hazards."
    if shared.n_withheld:
        yield (
            "Terms for levels that few or no patients had are withheld, so the printed equation does not "
            "serve such patients."
        )


def _terms(draft: Draft, shared: SharedEquation) -> Table:
    equation, before = shared.equation, shared.before
    columns = {"Coefficient": equation.linear_predictor}
    if equation.competing_predictor is not None:
        columns = {
            "For the event": equation.linear_predictor,
            "For the competing event": equation.competing_predictor,
        }
    elif before:
        columns = {"As given": before.linear_predictor, "Updated": equation.linear_predictor}
    coefficients = [_by_term(part) for part in columns.values()]
    lines = [["Intercept", *(precisely(part.intercept) for part in columns.values())]]
    lines += [
        [in_print(body), *(precisely(by_term.get(body, 0)) for by_term in coefficients)]
        for body in dict.fromkeys(body for by_term in coefficients for body in by_term)
    ]
    nodes = (*(body for by_term in coefficients for body in by_term), *equation.definitions.values())
    used = {part.op for node in nodes for part in walk(node)}
    notation = dict.fromkeys(words for op, words in _NOTATION.items() if op in used)
    rule = f"Multiply each term by its coefficient, and add the intercept. {_rule(draft, equation)}"
    shrunk = [] if draft.validates else ["The coefficients are shrunken, and are no causal effects."]
    return Table("The equation", ["Term", *columns], lines, note=" ".join([rule, *notation, *shrunk]))


def _by_term(part: Sum) -> dict[Node, float]:
    return {body: sum(term.coefficient for term in part.terms if term.body == body) for _, body in part.terms}


def _rule(draft: Draft, equation: Equation) -> str:
    if equation.competing_predictor is not None:
        if equation.recalibration is None:
            return _WITH_COMPETING
        intercept, slope = map(precisely, equation.recalibration)
        return (
            f"{_WITH_COMPETING} The update turns that risk r into 1 − exp(−exp({intercept} + {slope} × "
            "log(−log(1 − r))))."
        )
    if equation.link == COX:
        horizon = draft.view.facts.horizon
        unit = draft.view.facts.time_unit
        by = time_words(horizon, unit) if unit else f"time {horizon:g}"
        return f"With that sum z, the risk by {by} is 1 − {precisely(equation.baseline_survival[horizon])}^exp(z)."
    return (
        "With that sum z, the risk is 1 / (1 + exp(−z))."
        if equation.link == LOGIT
        else "That sum is the prediction."
    )


def _inputs(draft: Draft, equation: Equation) -> Table:
    lines = [
        [
            in_print(named(name)),
            _meaning(draft, equation, name),
            NO_VALUE if _is_landmark(draft, name) else _value(equation.if_missing.get(name)),
        ]
        for name in equation.columns
    ]
    lines += [[in_print(named(name)), in_print(node), ""] for name, node in equation.definitions.items()]
    note = "A missing value is replaced first. The definitions at the end then use the replaced values."
    return Table(
        "The inputs of the equation",
        ["Name", "Meaning", "If missing, take"],
        lines,
        left=2,
        note=f"{note * bool(equation.definitions)} The notes on how the data were read apply to these too.".strip(),
    )


def _is_landmark(draft: Draft, name: str) -> bool:
    return name == LANDMARK and bool(draft.view.facts.landmarks)


def _meaning(draft: Draft, equation: Equation, name: str) -> str:
    column, levels = draft.view.column(name), equation.levels.get(name)
    unit = column.unit if column.unit.startswith("per ") else column.unit and f"in {column.unit}"
    kind = f"one of {joined(map(_value, levels))}" if levels else unit
    what = column.label
    if column.summary:
        what = f"{_SUMMARIES[column.summary]} of the values of “{draft.view.feature_title(column.test)}” up to the landmark"
    elif _is_landmark(draft, name):
        times = sorted({time for each in draft.series for time in each.facts.landmark_times})
        return f"the time of the prediction, as one of {joined(f'{time:g}' for time in times)}"
    return ", ".join(filter(None, (what, kind))) or NO_VALUE


def _value(value: Any) -> str:
    if value is None:
        return NO_VALUE
    return (
        precisely(value, 12)
        if isinstance(value, float)
        else f'"{value}"'
        if isinstance(value, str)
        else str(value)
    )


def in_print(node: Node) -> str:
    return written(node, signs=_SIGNS)


def precisely(value: float, digits: int = 7) -> str:
    """A number with many digits, since the terms of a spline nearly cancel."""
    text = f"{value:z.{digits}g}"
    text = re.sub(
        r"e([-+])0*(\d+)", lambda match: f" × 10{(match[1] + match[2]).translate(_SUPERSCRIPTS)}", text
    )
    return text.replace("-", "−")
