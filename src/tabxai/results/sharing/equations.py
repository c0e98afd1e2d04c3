"""An equation as a document may print it."""

from dataclasses import replace
from typing import Any, NamedTuple

from tabxai.core.patients import FEWEST_SHOWN
from tabxai.models.equation.equation import Equation, Sum
from tabxai.models.equation.expression import walk
from tabxai.models.equation.file import from_toml
from tabxai.models.equation.terms import compared_level, place_of
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.run import DatasetRecord, Run
from tabxai.results.sharing.limit import Limit


class SharedEquation(NamedTuple):
    equation: Equation
    before: Equation | None  # as it was given, if it was then updated
    n_withheld: int  # terms


def shareable_equation(run: Run, facts: DatasetRecord, model: str) -> SharedEquation | None:
    """The model's equation without the levels of very few patients, whose names and coefficients would
    describe them.
    """
    results = DatasetResults(run, facts)
    if (entry := results.equation(model)) is None:
        return None
    equation, asked = from_toml(entry["text"]), run.manifest["settings"].get("min_cell", 0)
    before = from_toml(entry["before"]) if entry.get("before") else None
    if entry.get("is_published") or (facts.built_in and not asked) or asked == 1:
        return SharedEquation(equation, before, 0)
    common: dict[str, list[str]] = {}
    for feature, level in Limit(asked or FEWEST_SHOWN, results).common_levels:
        common.setdefault(feature, []).append(level)

    def is_common(column: str, level: Any) -> bool:
        return place_of(level, common.get(column, [])) is not None

    def shown(part: Sum) -> Sum:
        levels = ([compared_level(node, equation) for node in walk(term.body)] for term in part.terms)
        kept = (all(is_common(*pair) for pair in term_levels if pair) for term_levels in levels)
        return part._replace(
            terms=tuple(term for term, is_kept in zip(part.terms, kept, strict=True) if is_kept)
        )

    def without_rare(whole: Equation) -> Equation:
        return replace(
            whole,
            linear_predictor=shown(whole.linear_predictor),
            competing_predictor=whole.competing_predictor and shown(whole.competing_predictor),
            levels={
                name: [level for level in levels if is_common(name, level)]
                for name, levels in whole.levels.items()
            },
            if_missing={
                name: value
                for name, value in whole.if_missing.items()
                if not isinstance(value, str) or is_common(name, value)
            },
        )

    shared = without_rare(equation)
    n_withheld = len(equation.linear_predictor.terms) - len(shared.linear_predictor.terms)
    return SharedEquation(shared, before and without_rare(before), n_withheld)
