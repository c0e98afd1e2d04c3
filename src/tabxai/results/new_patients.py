"""A kept model's predictions for new rows, with their reasons and how stable those are."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.digits import significant
from tabxai.core.explanations.attributions import Attributions
from tabxai.data.intake import NewRows
from tabxai.metrics.stability import leading
from tabxai.results.reasons import Reasons, reasons_of
from tabxai.study.keeping import KeptModel
from tabxai.study.validation.progress import Progress
from tabxai.tasks import Binary, Classification, Survival

MOST_SHOWN = 200  # rows on the page
_REASONS = 3


@dataclass(frozen=True, eq=False)
class NewPatients:
    kept: KeptModel
    new: NewRows
    earlier: tuple[KeptModel, ...] = ()  # the same model at the run's earlier horizons
    progress: Progress = field(default_factory=Progress)

    @cached_property
    def outputs(self) -> Array:
        return self.kept.model.predict(self.new.rows)

    @cached_property
    def risks_over_time(self) -> dict[str, Array]:
        """The risks by horizon, keyed by the horizon in words. Empty unless the run has several horizons."""
        models = [kept.model for kept in (*self.earlier, self.kept)] if self.earlier else []
        return {
            model.task.horizon_words: model.predict(self.new.rows)[:, 1]
            for model in models
            if isinstance(model.task, Survival)
        }

    @cached_property
    def reasons(self) -> Attributions:
        return self.kept.explain(self.new.rows, self.kept.model.task.explained_classes(self.outputs))

    @cached_property
    def shown_reasons(self) -> Reasons:
        """The reasons of the rows that the page shows, in the prediction's own unit."""
        return reasons_of(self.kept, self.new.rows[:MOST_SHOWN], self.reasons.class_index[:MOST_SHOWN])

    @cached_property
    def table(self) -> pd.DataFrame:
        task, classes, rows = self.kept.model.task, self.reasons.class_index, np.arange(len(self.outputs))
        columns = {"row": rows, "line": self.new.table.lines, "identifier": self.new.identifiers}
        columns |= {"prediction": self.outputs[rows, classes], "baseline": self.kept.baseline[classes]}
        columns |= {
            f"risk_by_{time.replace(' ', '_')}": risks for time, risks in self.risks_over_time.items()
        }
        columns["threshold"] = task.threshold if isinstance(task, Binary) else None
        columns["decision"] = (
            list(map(task.output_name, task.decide(self.outputs)))
            if isinstance(task, Classification)
            else None
        )
        columns |= self._stability() if self.kept.refits else {}
        lines = [
            [
                f"{text} ({significant(weight or 0, 3, signed=True)})"
                for text, weight in self.reasons.describe(row)
            ]
            + [""] * _REASONS
            for row in range(len(rows))
        ]
        columns |= {f"reason_{place + 1}": [reasons[place] for reasons in lines] for place in range(_REASONS)}
        columns["warning"] = self.kept.intake.warnings(self.new.rows)
        table = pd.DataFrame({name: values for name, values in columns.items() if values is not None})
        if isinstance(task, Classification) and self.kept.intake.needed:
            table["decision"] = table["decision"].mask(np.isnan(self.new.rows).all(axis=1), "")
        return table

    def _stability(self) -> dict[str, Array]:
        kept, rows, classes = self.kept, self.new.rows, self.reasons.class_index
        outputs, decide = np.array([refit.predict(rows) for refit in kept.refits]), kept.model.task.decide
        predictions, top_feature = (
            outputs[:, np.arange(len(rows)), classes],
            leading(self.reasons.values, 1)[:, 0],
        )
        columns = {"prediction_low": predictions.min(axis=0), "prediction_high": predictions.max(axis=0)}
        if isinstance(kept.model.task, Classification):
            columns["decision_share"] = np.mean(
                [decide(other) == decide(self.outputs) for other in outputs], axis=0
            )
        has_same_reason = [
            leading(kept.explain(rows, classes, refit).values, 1)[:, 0] == top_feature
            for refit in self.progress.each("Explaining with each refit", kept.refits)
        ]
        return columns | {"reason_share": np.mean(has_same_reason, axis=0)}
