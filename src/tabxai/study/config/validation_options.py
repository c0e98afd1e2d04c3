"""The options that only `validate` has."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from tabxai.core.options import option, options_of
from tabxai.study.config.options import ALL_OPTIONS

_several = partial(option, (), panel="The models to check", changes="results", flag_type=list[str])

# Of the options of `run`, those about training, choosing and splitting have no meaning here.
NOT_FOR_VALIDATION = (
    *("profile", "models", "model", "model_file", "focal", "select", "refits", "top", "impute", "bootstrap"),
    *("test", "time", "test_size", "folds", "repeats", "save_model"),
)


@dataclass(frozen=True, kw_only=True)
class ValidationOptions:
    risk: Any = _several("A column that holds each patient's predicted risk.", metavar="COLUMN")
    equation: Any = _several("A TOML file with a published equation.", metavar="FILE")
    model: Any = _several(
        "A folder with a stored model. DIR:NAME takes another than the recommended one.",
        python_help="A folder with a stored model, a `FittedModel`, or a fitted estimator. A dictionary names several.",
        metavar="DIR",
    )
    model_file: Any = _several("The file of a fitted model of another library.", metavar="FILE")
    add: Any = _several("Test what these columns add to the recalibrated model.", metavar="COLUMNS")


def validation_options(place: Any) -> dict[str, Any]:
    shared = {
        name: declared
        for name, declared in options_of(*ALL_OPTIONS, place=place).items()
        if name not in NOT_FOR_VALIDATION
    }
    return options_of(ValidationOptions) | shared
