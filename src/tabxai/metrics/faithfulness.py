"""Do the features that an explanation puts first really carry the model's output?"""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.streams import row_keys, uniforms
from tabxai.metrics.base import Metric
from tabxai.metrics.inputs import as_matrix, undefined_where_nan
from tabxai.models.model import Model

_STEPS = 10
_DRAWS = 16
_CELLS_PER_CALL = 4_000_000


def _mean_gap(
    explanation: Attributions, outputs: Array, model: Model, background: Rows, seed: int, *, keep_top: bool
) -> Array:
    """The mean gap to the row's output as the top 1, 2, ... features are replaced, or alone are kept."""
    rows, values = explanation.rows, as_matrix(explanation.values)
    n_features = rows.shape[1]
    steps = np.arange(1, max(1, min(_STEPS, n_features - 1)) + 1)
    # Keyed by the row alone, so that all explainers meet the same background rows and tie-breaks.
    draws = (uniforms(row_keys(rows, seed, "replacements"), _DRAWS) * len(background)).astype(np.intp)
    order = np.lexsort((uniforms(row_keys(rows, seed, "ties"), n_features), -np.abs(values)))
    ranks = np.argsort(order, axis=1)
    gaps = np.empty(len(rows))
    block = max(1, _CELLS_PER_CALL // (len(steps) * _DRAWS * n_features))
    for start in range(0, len(rows), block):
        part = np.arange(start, min(start + block, len(rows)))
        kept = (ranks[part, None, None, :] < steps[None, :, None, None]) == keep_top
        mixed = np.where(kept, rows[part, None, None, :], background[draws[part]][:, None, :, :])
        predicted = model.predict(mixed.reshape(-1, n_features)).reshape(len(part), len(steps), _DRAWS, -1)
        classes = explanation.class_index[part]
        moved = predicted[np.arange(len(part)), :, :, classes] - outputs[part, classes][:, None, None]
        gaps[part] = np.abs(np.ascontiguousarray(moved).mean(axis=2)).mean(axis=1)
    return undefined_where_nan(gaps, values)


def _curve_metric(name: str, question: str, *, keep_top: bool) -> Metric:
    def compute(
        explanation: Attributions,
        outputs: Array,
        model: Model,
        background: Rows,
        background_outputs: Array,
        seed: int,
    ) -> Array:
        gaps = _mean_gap(explanation, outputs, model, background, seed, keep_top=keep_top)
        return 1 - gaps / model.task.output_scale(background_outputs)

    return Metric(
        name=name,
        question=question,
        compute=compute,
        requires=frozenset({"attributions"}),
        better="high" if keep_top else "low",
        low=-np.inf,  # a regression model may leave the range of its training predictions
        high=1,
    )


METRICS = (
    _curve_metric(
        "deletion", "How much of the output stays when the leading features are replaced?", keep_top=False
    ),
    _curve_metric(
        "insertion", "How much of the output do the leading features restore alone?", keep_top=True
    ),
)
