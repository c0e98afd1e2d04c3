"""tabxai: how far can the explanations of a tabular model be trusted?"""

from typing import TYPE_CHECKING

from tabxai.core.errors import InputError, TabxaiWarning
from tabxai.core.lazy import lazy_names
from tabxai.core.version import __version__

if TYPE_CHECKING:
    from tabxai import explainers, metrics, testing
    from tabxai.api.evaluate import evaluate
    from tabxai.api.results import Results, load
    from tabxai.api.validate import validate
    from tabxai.data.reading import read_table
    from tabxai.selection.ofee import OFEE
    from tabxai.selection.simple.estimator import SimpleModel

__all__ = [
    "OFEE",
    "FittedModel",
    "InputError",
    "Results",
    "SimpleModel",
    "TabxaiWarning",
    "__version__",
    "evaluate",
    "explainers",
    "load",
    "metrics",
    "read_table",
    "testing",
    "validate",
]

__getattr__ = lazy_names(
    __name__,
    {
        "FittedModel": ".api.model",
        "SimpleModel": ".selection.simple.estimator",
        "OFEE": ".selection.ofee",
        "Results": ".api.results",
        "evaluate": ".api.evaluate",
        "explainers": ".explainers",
        "load": ".api.results",
        "metrics": ".metrics",
        "read_table": ".data.reading",
        "testing": ".testing",
        "validate": ".api.validate",
    },
)
