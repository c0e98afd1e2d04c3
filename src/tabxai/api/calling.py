"""What the functions that run a study share."""

import inspect
import textwrap
import warnings
from collections.abc import Mapping
from typing import Any

from tabxai.core.errors import TabxaiWarning
from tabxai.core.options import Option
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.losses import losses
from tabxai.results.manifest import described
from tabxai.results.records import NoteRow
from tabxai.results.run import Run


def given_options(
    function: str, options: Mapping[str, Any], declared: Mapping[str, Option]
) -> dict[str, Any]:
    if unexpected := [name for name in options if name not in declared]:
        raise TypeError(f"{function}() got an unexpected keyword argument {unexpected[0]!r}")
    return {name: options[name] for name in declared if options.get(name) is not None}


def _type_of(declared: Option) -> str:
    """The option's type for a docstring. `Any` tells a reader nothing, so it is put into words."""
    if declared.type is not Any:
        return inspect.formatannotation(declared.type).removesuffix(" | None")
    return "name, object or a list of them" if declared.typed_as == list[str] else "name or object"


def declare(function: Any, options: Mapping[str, Option]) -> None:
    """Show the options in the signature and the docstring, where `help` and editors look for them."""
    signature = inspect.signature(function)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option.type | None)
        for name, option in options.items()
    ]
    function.__signature__ = signature.replace(parameters=[signature.parameters["data"], *keywords])
    entries = (
        f"{name} : {_type_of(option)}, optional\n"
        + textwrap.indent(textwrap.fill(option.python_help or option.help), "    ")
        for name, option in options.items()
    )
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", "\n".join(entries))


def call_text(function: str, data: Any, given: Mapping[str, Any], declared: Mapping[str, Option]) -> str:
    options = [
        f"{key}={described(value)!r}" for key, value in given.items() if declared[key].changes != "nothing"
    ]
    return f"tabxai.{function}({', '.join([repr(described(data)), *options])})"


def warn_of_notes(run: Run) -> None:
    """Issue one warning with all the run's notes and failures, so that a script does not miss them."""
    messages = [row.note for row in run.rows(NoteRow)]
    messages += [
        f"{', '.join([*loss.models, *loss.explainers])}: {loss.status}. {loss.note}"
        for facts in run.datasets
        for loss in losses(DatasetResults(run, facts))
    ]
    if messages:
        warnings.warn("\n".join(dict.fromkeys(messages)), TabxaiWarning, stacklevel=3)
