"""The contract of a metric."""

from typing import Any

import numpy as np

from tabxai.explainers.base import Explainer
from tabxai.explainers.registry import EXPLAINERS
from tabxai.metrics.base import Metric
from tabxai.metrics.registry import find_metrics
from tabxai.scoring.applicability import Capabilities, applicable
from tabxai.scoring.chunks import Chunk, Workload, explain_chunk, join_chunks, score_alone, score_pair
from tabxai.scoring.scores import Score
from tabxai.scoring.status import Problem
from tabxai.testing.cases import KINDS, N_EXPLAINED, case, evaluation_data_of, model_of, require, same

_PROVIDERS = ("tree-shap", "lime", "anchors", "counterfactual", "examples")
_ROUNDING = 1e-9


def check_metric(metric: Metric | str, *, explainer: Explainer[Any] | None = None) -> None:
    """Hold a metric, or those registered under a name, to its contract.

    It must give one value per row within its declared range, the same for any chunks of rows, and leave its
    inputs alone.

    Parameters
    ----------
    metric : Metric or str
        A metric, or its name.
    explainer : Explainer, optional
        It is needed only if no built-in explainer gives what the metric requires.

    Examples
    --------
    >>> check_metric("deletion")
    """
    candidates = [explainer] if explainer else [EXPLAINERS.load(name)() for name in _PROVIDERS]
    n_checked = 0
    for definition in find_metrics([metric]):
        for kind in KINDS[:2] if definition.needs_classes else KINDS:
            fitting = [candidate for candidate in candidates if _serves(candidate, definition, kind)]
            if fitting:
                _check_on(definition, fitting[0], kind)
                n_checked += 1
    require(n_checked > 0, "No explainer gives what the metric requires. Pass one that does as explainer=.")


def _serves(explainer: Explainer[Any], metric: Metric, kind: str) -> bool:
    applies = isinstance(applicable([metric], Capabilities.of(explainer))[metric.name], Metric)
    return applies and not (explainer.explains_prediction and kind == "regression")


def _check_on(metric: Metric, explainer: Explainer[Any], kind: str) -> None:
    where = f"On a {kind} task, {metric.name}"
    whole, in_parts = (_scores(metric, explainer, kind, size) for size in (N_EXPLAINED, 4))
    for setting, score in whole.items():
        require(
            same(score.values, in_parts[setting].values),
            f"{where} changes with the chunks of rows, or between calls.",
        )
        values = score.values[~np.isnan(score.values)]
        require(len(values) > 0, f"{where} is undefined for every row.")
        is_inside = metric.low - _ROUNDING <= values.min() and values.max() <= metric.high + _ROUNDING
        require(
            is_inside,
            f"{where} gave {values.min():g} to {values.max():g}, outside {metric.low:g} to {metric.high:g}.",
        )
        require(
            not metric.binary or np.isin(values, (0, 1)).all(),
            f"{where} is declared binary, but is not 0 or 1.",
        )


def _scores(metric: Metric, explainer: Explainer[Any], kind: str, size: int) -> dict[str, Score]:
    model = model_of(kind, explainer.family or "rf")
    data = evaluation_data_of(kind, model, (metric,))
    workload = Workload(model, data, {"ours": explainer, "other": EXPLAINERS.load("random")()})

    def explained(key: str) -> Chunk:
        chunks = [explain_chunk(workload, key, start, start + size) for start in range(0, N_EXPLAINED, size)]
        for chunk in chunks:
            require(isinstance(chunk, Chunk), f"The explainer failed: {getattr(chunk, 'note', '')}")
        return join_chunks([chunk for chunk in chunks if isinstance(chunk, Chunk)])

    ours = explained("ours")
    before = {name: values.copy() for name, values in ours.passes["original"]._arrays().items()}
    leaders = np.tile([[0.0, 1.0], [2.0, 0.0], [np.nan, np.nan]], (N_EXPLAINED, 1, 1))  # as from three refits
    terms = np.tile([0, 1, -1, -1, -1, 0, 2, -1], (N_EXPLAINED, 1))
    scores = (
        score_pair(data, ours, explained("other"), {"terms": terms, "other_terms": np.roll(terms, 1, axis=1)})
        if "other" in metric.needs
        else score_alone(data, ours, leaders)
    )[metric.name]
    if isinstance(scores, Problem):
        raise AssertionError(f"On a {kind} task, {metric.name} failed: {scores.note}")
    is_intact = all(same(values, getattr(ours.passes["original"], name)) for name, values in before.items())
    require(is_intact and same(data.background, case(kind).X_train), f"{metric.name} changed its input.")
    return scores
