"""Reading and writing an equation as TOML."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError, check_choice, check_number, listed, unknown
from tabxai.core.files import file_error
from tabxai.models.equation.equation import COX, IDENTITY, LOGIT, Development, Equation, Sum
from tabxai.models.equation.expression import NAME, Node, call, parse, walk, written

_KEYS = (
    *("name", "link", "positive", "linear_predictor", "definitions", "if_missing", "levels", "development"),
    *("baseline_survival", "time_unit", "competing_predictor", "baseline_hazards", "recalibration"),
)
_FORMULAS = {
    LOGIT: "risk = 1 / (1 + exp(-linear_predictor))",
    COX: "risk = 1 - baseline_survival ** exp(linear_predictor)",
    IDENTITY: "prediction = linear_predictor",
}
_WITH_COMPETING = (
    "Each line of baseline_hazards is a step in time, with a competing hazard c and the event's hazard e.",
    "With S = exp(-e * exp(linear_predictor)), the risk is the sum over the steps of",
    "(S of the step before, at first 1, less S) * exp(-c * exp(competing_predictor)).",
)
_RECALIBRATED = "That risk r then becomes 1 - exp(-exp(intercept + slope * log(-log(1 - r))))."


def read_equation(path: Path) -> Equation:
    try:
        return from_toml(path.read_bytes().decode("utf-8-sig"), path.stem)
    except OSError as error:
        raise file_error("read", path, error) from error
    except InputError as error:
        raise InputError(f"The equation in {path}: {error}") from None
    except ValueError as error:
        raise InputError(
            f'{path} is not valid TOML in UTF-8: {error}. Put the linear_predictor between """ and """.'
        ) from None


def from_toml(text: str, default_name: str = "") -> Equation:
    content = tomllib.loads(text)
    _check_keys(content, _KEYS)
    if absent := [key for key in ("link", "linear_predictor") if key not in content]:
        raise InputError(
            f'It lacks {listed(absent)}. Above any [table], write link = "logit" and linear_predictor = "-3 + 0.04 * age".'
        )
    check_choice("link", content["link"], _FORMULAS)
    definitions = _table(content, "definitions", _expression)
    _check_order(definitions)
    equation = Equation(
        name=str(content.get("name") or default_name),
        link=content["link"],
        linear_predictor=Sum.of(_expression("linear_predictor", content["linear_predictor"])),
        definitions=definitions,
        if_missing=_table(content, "if_missing", _label),
        levels=_table(content, "levels", lambda where, value: _list(where, value, _label)),
        positive=str(content["positive"]) if "positive" in content else None,
        baseline_survival=_by_horizon(content, "baseline_survival", _survival),
        time_unit=str(content.get("time_unit", "")),
        competing_predictor=Sum.of(_expression("competing_predictor", content["competing_predictor"]))
        if "competing_predictor" in content
        else None,
        baseline_hazards=_by_horizon(
            content, "baseline_hazards", lambda where, steps: _list(where, steps, _pair)
        ),
        recalibration=_pair("recalibration", content["recalibration"])
        if "recalibration" in content
        else None,
        development=_development(content),
    )
    _check_baseline(equation)
    for key in ("if_missing", "levels"):
        for name in getattr(equation, key).keys() - set(equation.columns):
            raise unknown("column", name, equation.columns, where=f"[{key}]")
    return equation


def to_toml(equation: Equation) -> str:
    competing, development = equation.competing_predictor, equation.development
    remarks = [*(_WITH_COMPETING if competing else [_FORMULAS[equation.link]])]
    remarks += [_RECALIBRATED] if equation.recalibration else []
    top = {key: getattr(equation, key) for key in ("name", "link", "positive", "time_unit")}
    top |= {"baseline_survival": equation.baseline_survival, "recalibration": equation.recalibration}
    lines = [*(f"# {remark}" for remark in remarks), *_entries({key: top[key] for key in top if top[key]})]
    for key, part in (("linear_predictor", equation.linear_predictor), ("competing_predictor", competing)):
        lines += [f'{key} = """', *map(_escaped, sum_lines(part)), '"""'] if part else []
    tables: dict[str, Mapping[Any, Any]] = {
        "definitions": {name: written(node) for name, node in equation.definitions.items()},
        "if_missing": equation.if_missing,
        "levels": equation.levels,
        "baseline_hazards": equation.baseline_hazards,
        "development": {} if development.outcome is None else {"outcome": development.outcome},
        "development.means": development.means,
    }
    for name, table in tables.items():
        lines += ["", f"[{name}]", *_entries(table)] if table else []
    return "\n".join(lines) + "\n"


def sum_lines(part: Sum) -> Iterator[str]:
    """The intercept, and then a line for each term."""
    yield f"{part.intercept:.12g}"
    for coefficient, body in part.terms:
        yield f"{'-' if coefficient < 0 else '+'} {written(call('*', abs(coefficient), body))}"


def _entries(table: Mapping[Any, Any]) -> Iterator[str]:
    for key, value in table.items():
        name = key if isinstance(key, str) else _value(key)
        yield f"{name if re.fullmatch('[A-Za-z0-9_-]+', name) else _value(name)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_entries(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:.12g}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _escaped(line: str) -> str:
    """Escape a line for a multi-line TOML string, in which a lone quotation mark needs no escape."""
    return _value(line)[1:-1].replace('\\"', '"').replace('"""', '""\\"')


def _check_keys(table: Mapping[str, Any], allowed: tuple[str, ...]) -> None:
    for key in table:
        if key not in allowed:
            raise unknown("setting", key, allowed)


def _table(content: Mapping[str, Any], key: str, read: Callable[[str, Any], Any]) -> dict[str, Any]:
    if not isinstance(table := content.get(key, {}), dict):
        raise InputError(f"{key} must be a table, as in {key} = {{ name = value }}; got {table!r}.")
    return {name: read(f"{name!r} in {key}", value) for name, value in table.items()}


def _list(where: str, values: Any, read: Callable[[str, Any], Any]) -> list[Any]:
    if not isinstance(values, list):
        raise InputError(f"{where} must be a list in square brackets; got {values!r}.")
    return [read(where, value) for value in values]


def _by_horizon(content: Mapping[str, Any], key: str, read: Callable[[str, Any], Any]) -> dict[float, Any]:
    how = f'Write it as {key} = {{ 1826 = 0.8 }}, with a time such as "2.5" in quotes.'
    table = content.get(key, {})
    if not isinstance(table, dict) or any(isinstance(value, dict) for value in table.values()):
        raise InputError(f"{key} must say at which time it holds; got {table!r}. {how}")
    if wrong := [time for time in table if not re.fullmatch(r"[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", time)]:
        raise InputError(f"The times of {key} must be numbers; got {listed(wrong)}. {how}")
    return {float(time): value for time, value in _table(content, key, read).items()}


def _expression(where: str, text: Any) -> Node:
    if not isinstance(text, str):
        raise InputError(f"{where} must be text in quotes; got {text!r}.")
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"In {where}: {error}") from None


def _number(where: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{where} must be a number; got {value!r}.")
    return float(value)


def _label(where: str, value: Any) -> Any:
    return value if isinstance(value, str | int) else _number(where, value)


def _pair(where: str, values: Any) -> tuple[float, float]:
    if len(numbers := _list(where, values, _number)) != 2:
        raise InputError(f"{where} must be two numbers; got {values!r}.")
    return numbers[0], numbers[1]


def _survival(where: str, value: Any) -> float:
    check_number(where, value, low=0, high=1, strict=True)
    return float(value)


def _development(content: Mapping[str, Any]) -> Development:
    def mean(where: str, value: Any) -> Any:
        return _table({where: value}, where, _number) if isinstance(value, dict) else _number(where, value)

    table = _table(content, "development", lambda _, value: value)
    _check_keys(table, ("outcome", "means"))
    outcome = _number("The outcome in [development]", table["outcome"]) if "outcome" in table else None
    if outcome is not None and content["link"] != IDENTITY:
        check_number("The outcome's share in [development]", outcome, low=0, high=1)
    return Development(outcome, _table(table, "means", mean))


def _check_order(definitions: Mapping[str, Node]) -> None:
    later = set(definitions)
    for name, node in definitions.items():
        if early := [part.args[0] for part in walk(node) if part.op == NAME and part.args[0] in later]:
            raise InputError(
                f"The definition of {name!r} uses {early[0]!r}, which is not defined above it. "
                "Give each definition a name that no column has, and put it before its use."
            )
        later.remove(name)


def _check_baseline(equation: Equation) -> None:
    has_competing = equation.competing_predictor is not None
    if equation.link != COX:
        if equation.horizons or has_competing or equation.recalibration:
            raise InputError(f'A baseline belongs to link = "cox", and the link is {equation.link!r}.')
    elif has_competing != bool(equation.baseline_hazards) or (has_competing and equation.baseline_survival):
        raise InputError("competing_predictor goes with baseline_hazards, and not with baseline_survival.")
    elif equation.recalibration and not has_competing:
        raise InputError("recalibration goes only with competing_predictor. Change the coefficients instead.")
    elif not equation.horizons:
        raise InputError(
            "A Cox model gives a risk only with its baseline. Add the survival at a linear predictor of 0, "
            "as in baseline_survival = { 1826 = 0.8 }."
        )
