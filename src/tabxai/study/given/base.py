"""What all given models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from tabxai.core.errors import InputError
from tabxai.core.schema import Schema
from tabxai.data.dataset import Dataset
from tabxai.models.equation.equation import Development
from tabxai.models.equation.terms import place_of
from tabxai.models.model import Model
from tabxai.study.config.options import Source


class Given(ABC):
    """It learns nothing. The rows only show how to read its outputs, and what stands in for a missing value."""

    family = ""  # the explanation that it has of its own
    can_be_explained = True

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def columns(self) -> Sequence[str] | None:
        """Those that it needs. None if it does not name them."""

    @property
    def horizons(self) -> Sequence[float]:
        """The times by which it gives a risk, if it says."""
        return ()

    @property
    def development(self) -> Development:
        return Development()

    def prepared(self, data: Dataset, source: Source) -> Dataset:
        """The data set, once it is checked and made to fit this model."""
        return data

    @abstractmethod
    def model(self, data: Dataset) -> Model: ...


def position_in(schema: Schema, name: str) -> int:
    """Of a column that the data set was asked to keep."""
    if (at := place_of(name, schema.names)) is None:
        raise InputError(
            f"The model needs the column {name!r}, which is no feature of the table. Check its name."
        )
    return at
