"""The unit of work: one explainer on some rows, with every step that needs the model."""

from dataclasses import dataclass
from typing import Any

from tabxai.core.errors import InputError
from tabxai.core.explanations.base import Explanation
from tabxai.explainers.base import Batch, Context, Explainer
from tabxai.metrics.base import Metric
from tabxai.models.model import Model
from tabxai.scoring.applicability import Traits, applicable
from tabxai.scoring.scene import Scene
from tabxai.scoring.scores import Scores, join, measure
from tabxai.scoring.status import Problem

_MODEL_NEEDS = frozenset({"model", "neighbour_error"})


@dataclass(frozen=True, eq=False)
class Chunk:
    traits: Traits
    passes: dict[str, Explanation]  # "original", and as needed "repeated" and the scene's noises
    scores: dict[str, Scores]  # the metrics that need the model


@dataclass(frozen=True, eq=False)
class Stage:
    """All that a worker needs for one model, so that it is sent there once."""

    model: Model
    scene: Scene
    explainers: dict[str, Explainer[Any]]


def metrics_for(scene: Scene, traits: Traits) -> dict[str, Metric | Problem]:
    return applicable(
        scene.metrics, traits, has_classes=scene.task.has_classes, has_truth=scene.truth is not None
    )


def prepared(stage: Stage, explainer_key: str) -> Explainer[Any]:
    """The explainer, fitted to the stage's model once for all its chunks."""
    scene = stage.scene
    context = Context(stage.model, scene.background, scene.seed, scene.memo)
    return scene.memo.get(
        ("explainer", explainer_key), lambda: stage.explainers[explainer_key]._bound(context)
    )


def explain_chunk(stage: Stage, explainer_key: str, start: int, stop: int) -> Chunk | Problem:
    """Explain the rows from `start` to `stop`. A failure costs this explainer only."""
    try:
        return _explain(stage, explainer_key, slice(start, stop))
    except Exception as error:
        return Problem.of(error)


def join_chunks(chunks: list[Chunk]) -> Chunk:
    first = chunks[0]
    passes = {
        name: batch._concatenate([chunk.passes[name] for chunk in chunks])
        for name, batch in first.passes.items()
    }
    scores = {name: join([chunk.scores[name] for chunk in chunks]) for name in first.scores}
    return Chunk(first.traits, passes, scores)


def score_alone(scene: Scene, whole: Chunk) -> dict[str, Scores]:
    """Every metric that looks at one explainer, on all explained rows, in the order asked."""
    supplies = scene.supplies() | _explanations(whole.passes)
    scores: dict[str, Scores] = {}
    for name, metric in metrics_for(scene, whole.traits).items():
        if isinstance(metric, Problem):
            scores[name] = metric
        elif "other" not in metric.needs:
            scores[name] = whole.scores[name] if name in whole.scores else measure(metric, supplies)
    return scores


def score_pair(scene: Scene, whole: Chunk, other: Chunk) -> dict[str, Scores]:
    """Every metric that compares two explainers and applies to both."""
    supplies = scene.supplies() | _explanations(whole.passes) | {"other": other.passes["original"]}
    theirs = metrics_for(scene, other.traits)
    return {
        name: measure(metric, supplies)
        for name, metric in metrics_for(scene, whole.traits).items()
        if isinstance(metric, Metric) and "other" in metric.needs and theirs[name] == metric
    }


def score_under(scene: Scene, whole: Chunk, noise: str) -> dict[str, Scores]:
    """The metrics of robustness under one noise of a sweep."""
    if noise not in whole.passes:
        return {}
    supplies = scene.supplies() | _explanations(whole.passes) | {"perturbed": whole.passes[noise]}
    return {
        name: measure(metric, supplies)
        for name, metric in metrics_for(scene, whole.traits).items()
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


def _explain(stage: Stage, explainer_key: str, part: slice) -> Chunk:
    model, scene = stage.model, stage.scene
    explainer = prepared(stage, explainer_key)
    traits = Traits.of(explainer)
    metrics = [metric for metric in metrics_for(scene, traits).values() if isinstance(metric, Metric)]
    needs = {need for metric in metrics for need in metric.needs}
    supplies = scene.supplies(part)

    numbers = scene.explained[part]
    batch = Batch(
        scene.held_out[numbers], explainer._default_classes(supplies["outputs"]), "original", numbers
    )
    batches = {"original": batch}
    if "repeated" in needs and traits.is_random:
        batches["repeated"] = Batch(batch.rows, batch.class_index, "repeated", numbers)
    for name, noisy in scene.noisy.items() if "perturbed" in needs else ():
        rows = noisy[part]
        classes = (
            model.task.decide(model.predict_own(rows)) if explainer.explains_prediction else batch.class_index
        )
        batches[name] = Batch(rows, classes, "perturbed", numbers)
    passes = {name: _checked(explainer, asked) for name, asked in batches.items()}

    supplies |= _explanations(passes) | {"model": model}
    if "neighbour_error" in needs:
        supplies["neighbour_error"] = explainer._neighbour_error(batch, passes["original"])
    scores = {metric.name: measure(metric, supplies) for metric in metrics if metric.needs & _MODEL_NEEDS}
    return Chunk(traits, passes, scores)


def _checked(explainer: Explainer[Any], batch: Batch) -> Explanation:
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
    return explanation
