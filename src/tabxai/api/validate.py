"""`validate`: checking an existing model from Python."""

from collections.abc import Mapping
from typing import Any

from tabxai.api.calling import call_text, declare, given_options, warn_of_notes
from tabxai.api.model import FittedModel
from tabxai.api.results import Results
from tabxai.core.options import options_of
from tabxai.pipeline.given_models import several
from tabxai.pipeline.launch import launch
from tabxai.pipeline.validate import Validate
from tabxai.study.config.validation_options import ValidationOptions, validation_options

_OPTIONS = validation_options("python")


def validate(data: Any, **options: Any) -> Results:
    """Check whether existing models, and their explanations, hold for the patients in a table.

    The options are the flags of `tabxai validate`, with underscores. Each of `risk`, `equation`, `model` and
    `model_file` takes one model or a list of them.

    Parameters
    ----------
    data : DataFrame, str or path
        A table, or the path of one. All its rows are test rows.
    {options}

    Returns
    -------
    Results
        Its `model()` is the model with the recommended update.
    """
    given = given_options("validate", options, _OPTIONS)
    command = call_text("validate", data, given, _OPTIONS)
    validation = {name: given.pop(name, None) for name in options_of(ValidationOptions)}
    if isinstance(model := validation["model"], Mapping):
        validation["model"] = {name: _unwrapped(entry) for name, entry in model.items()}
    else:
        validation["model"] = list(map(_unwrapped, several(model)))
    run, _ = launch(data, given, command=command, preset=Validate(validation))
    warn_of_notes(run)
    return Results._of(run)


def _unwrapped(model: Any) -> Any:
    model = model.model() if isinstance(model, Results) else model
    return model._kept if isinstance(model, FittedModel) else model


declare(validate, _OPTIONS)
