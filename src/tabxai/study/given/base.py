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
    """A model that is already fitted. The rows only show how to read its outputs and fill missing values."""

    family = ""  # the kind of built-in explanation that it has, if any
    can_be_explained = True

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def columns(self) -> Sequence[str] | None:
        """The columns that the model needs; None if it does not name them."""

    @property
    def horizons(self) -> Sequence[float]:
        """The times by which the model gives a risk, if it states them."""
        return ()

    @property
    def development(self) -> Development:
        return Development()

    def prepared(self, data: Dataset, source: Source) -> Dataset:
        """Check the data set and adapt it to this model."""
        return data

    @abstractmethod
    def model(self, data: Dataset) -> Model: ...


def position_in(schema: Schema, name: str) -> int:
    """The position of a column that the model needs."""
    if (position := place_of(name, schema.names)) is None:
        raise InputError(
            f"The model needs the column {name!r}, which is no feature of the table. Check its name."
        )
    return position
