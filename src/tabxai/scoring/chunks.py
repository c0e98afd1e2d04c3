"""The unit of work: one explainer on some rows, with every step that needs the model."""

from dataclasses import dataclass, replace

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.base import Explanation
from tabxai.explainers.hooks import Batch, Context, StudyHooks
from tabxai.metrics.base import Metric
from tabxai.models.model import Model
from tabxai.scoring.applicability import Capabilities, applicable
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.scores import Scores, join, measure
from tabxai.scoring.status import NOT_APPLICABLE, Problem
from tabxai.tasks import Classification

_MODEL_NEEDS = frozenset({"model", "neighbour_error"})
_NOT_REFITTED = Problem(
    NOT_APPLICABLE,
    "It needs refits, and only exact SHAP or an EBM's terms on the focal model are cheap enough for those.",
)


@dataclass(frozen=True, eq=False)
class Chunk:
    capabilities: Capabilities
    passes: dict[str, Explanation]  # "original", and as needed "repeated" and the data's noises
    scores: dict[str, Scores]  # the metrics that need the model


@dataclass(frozen=True, eq=False)
class Workload:
    """All that a worker needs for one model, so that it is sent there once."""

    model: Model
    data: EvaluationData
    explainers: dict[str, StudyHooks]


def metrics_for(data: EvaluationData, capabilities: Capabilities) -> dict[str, Metric | Problem]:
    return applicable(
        data.metrics,
        capabilities,
        has_classes=isinstance(data.task, Classification),
        has_truth=data.truth is not None,
    )


def prepared(workload: Workload, explainer_key: str) -> StudyHooks:
    """The explainer, fitted to the workload's model once for all its chunks."""
    data = workload.data
    context = Context(workload.model, data.background, data.seed, data.memo)
    return data.memo.get(
        ("explainer", explainer_key), lambda: workload.explainers[explainer_key]._bound(context)
    )


def explain_chunk(
    workload: Workload, explainer_key: str, start: int, stop: int, known: Chunk | None = None
) -> Chunk | Problem:
    """Explain the rows from `start` to `stop`. What is `known` is not done again.

    An exception is returned as a `Problem`, so that only this explainer fails.
    """
    try:
        return _explain(workload, explainer_key, slice(start, stop), known)
    except Exception as error:
        return Problem.of(error)


def join_chunks(chunks: list[Chunk]) -> Chunk:
    first = chunks[0]
    passes = {
        name: batch._concatenate([chunk.passes[name] for chunk in chunks])
        for name, batch in first.passes.items()
    }
    scores = {name: join([chunk.scores[name] for chunk in chunks]) for name in first.scores}
    return Chunk(first.capabilities, passes, scores)


def score_alone(data: EvaluationData, chunk: Chunk, refit_leaders: Array | None = None) -> dict[str, Scores]:
    """Every metric that looks at one explainer, on all explained rows, in the order asked."""
    supplies = data.supplies() | _explanations(chunk.passes) | {"refit_leaders": refit_leaders}
    scores: dict[str, Scores] = {}
    for name, metric in metrics_for(data, chunk.capabilities).items():
        if isinstance(metric, Problem):
            scores[name] = metric
        elif "refit_leaders" in metric.needs and refit_leaders is None:
            scores[name] = _NOT_REFITTED
        elif "other" not in metric.needs:
            scores[name] = chunk.scores[name] if name in chunk.scores else measure(metric, supplies)
    return scores


def score_pair(
    data: EvaluationData, chunk: Chunk, other: Chunk, terms: dict[str, Array] | None = None
) -> dict[str, Scores]:
    """Score every metric that compares two explainers and applies to both. `terms` are inputs that only some pairs have."""
    supplies = (
        data.supplies() | _explanations(chunk.passes) | {"other": other.passes["original"]} | (terms or {})
    )
    theirs = metrics_for(data, other.capabilities)
    return {
        name: measure(metric, supplies)
        for name, metric in metrics_for(data, chunk.capabilities).items()
        if isinstance(metric, Metric)
        and "other" in metric.needs
        and theirs[name] == metric
        and (terms or "terms" not in metric.needs)
    }


def score_under(data: EvaluationData, chunk: Chunk, noise: str) -> dict[str, Scores]:
    """The metrics of robustness under one noise of a sweep."""
    if noise not in chunk.passes:
        return {}
    supplies = data.supplies() | _explanations(chunk.passes) | {"perturbed": chunk.passes[noise]}
    return {
        name: measure(metric, supplies)
        for name, metric in metrics_for(data, chunk.capabilities).items()
        if isinstance(metric, Metric) and "perturbed" in metric.needs and metric.needs <= set(supplies)
    }


def _explanations(passes: dict[str, Explanation]) -> dict[str, Explanation | None]:
    original = passes["original"]
    # Without randomness, another seed gives the same explanation, so that pass is not made.
    return {
        "explanation": original,
        "perturbed": passes.get("perturbed"),
        "repeated": passes.get("repeated", original),
    }


def wanted_passes(data: EvaluationData, capabilities: Capabilities) -> list[str]:
    """The names of the passes that the metrics need."""
    needs = {need for metric in _applying(data, capabilities) for need in metric.needs}
    repeated = ["repeated"] if "repeated" in needs and capabilities.is_random else []
    return ["original", *repeated, *(data.noisy if "perturbed" in needs else ())]


def metrics_with_model(data: EvaluationData, capabilities: Capabilities) -> list[Metric]:
    """The metrics that need the model. They are scored chunk by chunk, while it is in memory."""
    return [metric for metric in _applying(data, capabilities) if metric.needs & _MODEL_NEEDS]


def _applying(data: EvaluationData, capabilities: Capabilities) -> list[Metric]:
    return [metric for metric in metrics_for(data, capabilities).values() if isinstance(metric, Metric)]


def _explain(workload: Workload, explainer_key: str, part: slice, known: Chunk | None) -> Chunk:
    model, data = workload.model, workload.data
    explainer = prepared(workload, explainer_key)
    capabilities = Capabilities.of(explainer)
    supplies, numbers = data.supplies(part), data.explained[part]
    batch = Batch(
        data.held_out[numbers],
        explainer._default_classes(supplies["outputs"]),
        "original",
        numbers,
        supplies["patients"],
    )

    def batch_of(name: str) -> Batch:
        if name not in data.noisy:
            return replace(batch, stream=name)
        rows = data.noisy[name][part]
        classes = (
            model.task.decide(model.predict_own(rows)) if explainer.explains_prediction else batch.class_index
        )
        return replace(batch, rows=rows, class_index=classes, stream="perturbed")

    passes, scores = ({}, {}) if known is None else (dict(known.passes), dict(known.scores))
    for name in wanted_passes(data, capabilities):
        if name not in passes:
            passes[name] = _checked(explainer, batch_of(name))

    left = [metric for metric in metrics_with_model(data, capabilities) if metric.name not in scores]
    supplies |= _explanations(passes) | {"model": model}
    if any("neighbour_error" in metric.needs for metric in left):
        supplies["neighbour_error"] = explainer._neighbour_error(batch, passes["original"])
    return Chunk(capabilities, passes, scores | {metric.name: measure(metric, supplies) for metric in left})


def _checked(explainer: StudyHooks, batch: Batch) -> Explanation:
    explanation = explainer.explain_batch(batch)
    if not isinstance(explanation, Explanation):
        raise InputError(
            f"{explainer.name} gave a {type(explanation).__name__}; expected Attributions or Rules."
        )
    for name, values in explanation._arrays().items():
        if len(values) != len(batch.rows):
            raise InputError(
                f"{explainer.name} gave {len(values)} rows of {name} for {len(batch.rows)} rows."
            )
    return explanation._by_feature() if isinstance(explanation, Attributions) else explanation
