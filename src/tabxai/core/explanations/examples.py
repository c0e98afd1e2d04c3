"""For each row, the training rows that are most like it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.explanations.base import Explanation, Line
from tabxai.core.gower import differs

_DIFFERENCES_DESCRIBED = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Examples(Explanation):
    """The most similar training rows, the closest first. They are real patients' records.

    Attributes
    ----------
    positions : ndarray of shape (rows, examples)
        The position of each example among the training rows, from 0.
    values : ndarray of shape (rows, examples, features)
        The examples themselves, encoded.
    similarity : ndarray of shape (rows, examples)
        From 0 to 1.
    measure : str
        What the similarity is, such as "shared leaves".
    predictions : ndarray of shape (rows, examples)
        The model's answer for each: a position in `labels`, or a number.
    gaps : ndarray of shape (rows, examples, features)
        Each cell's share in the Gower distance, from 0 to 1.
    """

    kind = "examples"

    positions: Array
    values: Array
    similarity: Array
    measure: str
    predictions: Array
    gaps: Array

    def to_frame(self, *, index: bool = True) -> pd.DataFrame:
        """A line for each example. `X_train.iloc[frame.training_row]` gives their records.

        Parameters
        ----------
        index : bool, default True
            Whether each line gets the label of the row that it explains.

        Returns
        -------
        DataFrame
        """
        count = self.positions.shape[1]
        frame = pd.DataFrame(
            {
                "row": np.repeat(np.arange(len(self)), count),
                "rank": np.tile(np.arange(1, count + 1), len(self)),
                "training_row": self.positions.ravel(),
                "similarity": self.similarity.ravel(),
                "prediction": [self._answer(prediction) for prediction in self.predictions.ravel()],
            }
        )
        return self._labelled(frame, index, frame["row"].to_numpy())

    def describe(self, row: int) -> list[Line]:
        return [Line(self._example(row, rank)) for rank in range(self.positions.shape[1])]

    def _answer(self, prediction: float) -> Any:
        return self.labels[int(prediction)] if self.labels else float(prediction)

    def _example(self, row: int, rank: int) -> str:
        answer = self._answer(self.predictions[row, rank])
        return (
            f"Training row {self.positions[row, rank]} ({self.measure} {self.similarity[row, rank]:.0%}): "
            f"the model says {answer if self.labels else format(answer, '.4g')}; {self._differences(row, rank)}"
        )

    def _differences(self, row: int, rank: int) -> str:
        values, columns = self.values[row, rank], self.schema.columns
        count = int(differs(values, self.rows[row]).sum())
        if count == 0:
            return "the same in every feature"
        widest = np.argsort(-self.gaps[row, rank], kind="stable")[: min(count, _DIFFERENCES_DESCRIBED)]
        cells = ", ".join(f"{columns[at].title} = {columns[at].show(values[at])}" for at in widest)
        return f"differs in {cells}" + (f" and {count - len(widest)} more" if count > len(widest) else "")
