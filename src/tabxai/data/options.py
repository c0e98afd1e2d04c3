"""What the user says of a table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabxai.core.errors import check_choice
from tabxai.data.reading.table import as_tuple


@dataclass(frozen=True)
class DataOptions:
    """Which columns play which part. A list may be one string, and its items may be comma-separated."""

    target: Any = None
    positive: Any = ()
    features: Any = ()
    drop: Any = ()
    group: Any = None
    time: Any = None
    subgroups: Any = ()
    codebook: Any = None  # a path or a DataFrame
    task: str | None = None  # "classification" or "regression", to overrule the guess
    text_as: str = "category"  # or "number", as in the published experiments
    verbatim: bool = False  # for a fitted model: the features exactly as they stand
    categories: tuple[str, ...] = ()  # with `verbatim`: columns of numbers that the model takes as codes
    reading: Mapping[str, Any] = field(default_factory=dict)  # the keywords of `read_table`

    def __post_init__(self) -> None:
        for name in ("positive", "features", "drop", "subgroups"):
            object.__setattr__(self, name, as_tuple(getattr(self, name)))
        if self.task is not None:
            check_choice("task", self.task, ("classification", "regression"))
        check_choice("text_as", self.text_as, ("category", "number"))
