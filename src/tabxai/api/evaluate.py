"""`evaluate`: the benchmark from Python."""

import inspect
import textwrap
import warnings
from collections.abc import Mapping
from typing import Any

from tabxai.api.results import Results
from tabxai.core.errors import TabxaiWarning
from tabxai.core.options import Option, options_of
from tabxai.pipeline.launch import launch
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.losses import losses
from tabxai.results.manifest import described
from tabxai.results.records import NoteRow
from tabxai.results.run import Run
from tabxai.study.config.options import ALL_OPTIONS

_OPTIONS = options_of(*ALL_OPTIONS, place="python")


def evaluate(data: Any, **options: Any) -> Results:
    """Train models on a table, or take yours, explain the test rows and score the explanations.

    The options are the flags of `tabxai run`, with underscores. One that is left out, or is None, takes its
    value from the study file, if `data` is one, and otherwise from the profile.

    Parameters
    ----------
    data : DataFrame, str or path
        A table, the path of a table or of a study file, or "breast-cancer".
    {options}

    Returns
    -------
    Results

    Examples
    --------
    >>> results = evaluate("breast-cancer", models="rf", explainers="shap", metrics="fidelity", rows=5)
    >>> results.summary[["metric", "n", "status"]]
                  metric  n           status
    0     score_fidelity  5  by construction
    1  decision_fidelity  5  by construction
    """
    if unexpected := [name for name in options if name not in _OPTIONS]:
        raise TypeError(f"evaluate() got an unexpected keyword argument {unexpected[0]!r}")
    given = {name: options[name] for name in _OPTIONS if options.get(name) is not None}
    run, _ = launch(data, given, command=_call(data, given))
    _warn(run)
    return Results._of(run)


def _type_of(declared: Option) -> str:
    """Options that take many kinds of object are typed `Any`, which tells a reader nothing."""
    if declared.type is not Any:
        return inspect.formatannotation(declared.type).removesuffix(" | None")
    return "name, object or a list of them" if declared.typed_as == list[str] else "name or object"


def _declare(function: Any) -> None:
    """Show the options in the signature and the docstring, where `help` and editors look for them."""
    signature = inspect.signature(function)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=found.type | None)
        for name, found in _OPTIONS.items()
    ]
    function.__signature__ = signature.replace(parameters=[signature.parameters["data"], *keywords])
    entries = (
        f"{name} : {_type_of(found)}, optional\n"
        + textwrap.indent(textwrap.fill(found.python_help or found.help), "    ")
        for name, found in _OPTIONS.items()
    )
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", "\n".join(entries))


_declare(evaluate)


def _call(data: Any, given: Mapping[str, Any]) -> str:
    options = [
        f"{key}={described(value)!r}" for key, value in given.items() if _OPTIONS[key].changes != "nothing"
    ]
    return f"tabxai.evaluate({', '.join([repr(described(data)), *options])})"


def _warn(run: Run) -> None:
    """Nothing is changed, swapped or lost in silence, so a script hears of it once."""
    said = [row.note for row in run.rows(NoteRow)]
    said += [
        f"{', '.join([*loss.models, *loss.explainers])}: {loss.status}. {loss.note}"
        for facts in run.datasets
        for loss in losses(DatasetResults(run, facts))
    ]
    if said:
        warnings.warn("\n".join(dict.fromkeys(said)), TabxaiWarning, stacklevel=3)
