"""Flags from declared options."""

import inspect
import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

import typer

from tabxai.core.options import Option, options_of, split_list

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table (CSV, Excel, ARFF, Parquet, SPSS, Stata, SAS), openml:ID or diabetes-progression.",
        show_default=False,
    ),
]


def flag(panel: str, name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def with_flags(*kinds: Any, without: Collection[str] = ()) -> Callable[[Any], Any]:
    """Give a command a flag for each option that these dataclasses declare. They reach it in its `**options`."""
    return with_options(
        {name: option for name, option in options_of(*kinds, place="flag").items() if name not in without}
    )


def with_options(options: Mapping[str, Option]) -> Callable[[Any], Any]:
    def add(command: Any) -> Any:
        signature = inspect.signature(command)
        source, *written, _ = signature.parameters.values()
        declared = map(_parameter, options.values())
        keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in written]
        command.__signature__ = signature.replace(parameters=[source, *declared, *keywords])
        return command

    return add


def _parameter(option: Option) -> inspect.Parameter:
    is_switch = option.typed_as is bool
    declared = flag(option.panel, option.flag_name, option.metavar, option.help)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if is_switch else None,
        annotation=Annotated[bool if is_switch else option.typed_as | None, declared],
    )


def given_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {
        name: value
        for name, value in flags.items()
        if value is not None and value is not False and value != []
    }
    if "missing" in given:
        given["missing"] = split_list(given["missing"])
    return given


def typed(command: str, source: str, flags: Mapping[str, Any]) -> str:
    """The command line that gives the same numbers."""
    words = ["tabxai", command, source]
    for name, value in sorted(flags.items()):
        for item in value if isinstance(value, list | tuple) else [value]:
            words.append(f"--{name.replace('_', '-')}")
            if item is not True:
                words.append(str(item))
    return shlex.join(words)
