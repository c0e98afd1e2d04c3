"""One metric's mean for one fitted estimator, for searches that ask many times."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Rows
from tabxai.core.errors import check_choice
from tabxai.core.schema import Schema
from tabxai.data.perturbations import DEFAULT_LEVELS, Noise, changed_cells, perturb
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.lime.explainer import Lime
from tabxai.explainers.shap.automatic import Shap
from tabxai.metrics import consistency, relative_robustness, simplicity
from tabxai.models.adapters.adapt import adapt


def mean_metric(name: str, estimator: Any, X_train: Rows, X_rows: Rows, *, seed: int) -> float:
    """SHAP's simplicity, its relative robustness, or its consistency with LIME. NaN if no row is defined."""
    check_choice("metric", name, ("simplicity", "relative_robustness", "consistency"))
    training, rows = (np.ascontiguousarray(side, dtype=np.float64) for side in (X_train, X_rows))
    schema = Schema.of(training)
    context = Context(adapt(estimator, schema, training), training, seed)
    shap = Shap(linear=False)._bound(context)
    batch = Batch(rows, shap._default_classes(context.model.predict(rows)))
    values = shap.explain_batch(batch).values
    if name == "simplicity":
        scores = simplicity(values)
    elif name == "consistency":
        scores = consistency(values, Lime()._bound(context).explain_batch(batch).values)
    else:
        noise = Noise("clinical", DEFAULT_LEVELS["clinical"])
        noisy = perturb(rows, np.arange(len(rows)), noise, schema=schema, training=training, seed=seed)
        shifted = shap.explain_batch(Batch(noisy, batch.class_index, "perturbed")).values
        scores = relative_robustness(values, shifted)[changed_cells(rows, noisy).any(axis=1)]
    defined = scores[np.isfinite(scores)]
    return float(defined.mean()) if len(defined) else np.nan
