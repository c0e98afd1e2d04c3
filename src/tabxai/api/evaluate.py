"""`evaluate`: the benchmark from Python."""

from typing import Any

from tabxai.api.calling import call_text, declare, given_options, warn_of_notes
from tabxai.api.results import Results
from tabxai.core.options import options_of
from tabxai.pipeline.launch import launch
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
    >>> results = evaluate("breast-cancer", models="logistic", explainers="shap", metrics="fidelity", rows=5)
    >>> results.summary[["metric", "n", "status"]]
                  metric  n           status
    0     score_fidelity  5  by construction
    1  decision_fidelity  5  by construction
    """
    given = given_options("evaluate", options, _OPTIONS)
    run, _ = launch(data, given, command=call_text("evaluate", data, given, _OPTIONS))
    warn_of_notes(run)
    return Results._of(run)


declare(evaluate, _OPTIONS)
