"""A chunk in the store. Each of its passes, and each of its scores, is a piece with a key of its own."""

from dataclasses import dataclass

from tabxai.core.explanations.archive import as_tuples, flatten_passes, restore_passes
from tabxai.core.schema import Schema
from tabxai.metrics.base import Metric
from tabxai.scoring.applicability import Capabilities
from tabxai.scoring.chunks import Chunk, metrics_with_model, wanted_passes
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.scores import Score
from tabxai.scoring.status import Problem
from tabxai.study.plan.keys import Keys
from tabxai.study.validation.pieces import Piece, PieceKey, PieceStore


@dataclass(frozen=True, eq=False)
class StoredChunk:
    store: PieceStore
    keys: Keys
    explainer: PieceKey
    data: EvaluationData
    schema: Schema
    rows: slice  # among the explained rows

    def load(self) -> Chunk | None:
        """Load the passes and scores that are stored; None if the original pass is not."""
        store = self.store
        if (first := store.get(self._pass_key("original"))) is None:
            return None
        capabilities = Capabilities(
            **{name: as_tuples(value) for name, value in first[0]["capabilities"].items()}
        )
        chunk = Chunk(capabilities, {}, {})
        for name in wanted_passes(self.data, capabilities):
            if (piece := first if name == "original" else store.get(self._pass_key(name))) is not None:
                chunk.passes[name] = restore_passes(piece[0]["passes"], piece[1], self.schema)["pass"]
        for metric in metrics_with_model(self.data, capabilities):
            if (piece := store.get(self._score_key(metric))) is not None:
                chunk.scores[metric.name] = _scores_from(piece)
        return chunk

    def is_complete(self, chunk: Chunk) -> bool:
        has_passes = all(name in chunk.passes for name in wanted_passes(self.data, chunk.capabilities))
        return has_passes and all(
            metric.name in chunk.scores for metric in metrics_with_model(self.data, chunk.capabilities)
        )

    def save(self, chunk: Chunk, known: Chunk | None) -> None:
        """Store what is new since `known`. A metric that failed is left out, so that the next command tries it again."""
        store = self.store
        for name, explanation in chunk.passes.items():
            if known is None or name not in known.passes:
                facts, arrays = flatten_passes({"pass": explanation})
                store.put(
                    self._pass_key(name),
                    ({"capabilities": vars(chunk.capabilities), "passes": facts}, arrays),
                )
        for metric in metrics_with_model(self.data, chunk.capabilities):
            scores = chunk.scores[metric.name]
            if not isinstance(scores, Problem) and (known is None or metric.name not in known.scores):
                store.put(self._score_key(metric), _piece_of(scores))

    def _pass_key(self, name: str) -> PieceKey:
        noisy = self.data.noisy.get(name)
        test_rows = self.data.explained[self.rows]
        patients = None if self.data.patients is None else self.data.patients[test_rows]
        return self.explainer.then(test_rows, patients, name if noisy is None else noisy[self.rows])

    def _score_key(self, metric: Metric) -> PieceKey:
        return self.keys.score(
            self._pass_key("original").then(
                self.data.patients if "held_out_patients" in metric.needs else None
            ),
            metric,
            self.data.noisy["perturbed"][self.rows],
        )


def _piece_of(scores: dict[str, Score]) -> Piece:
    arrays = {
        f"{index}/{side}": values
        for index, score in enumerate(scores.values())
        for side, values in vars(score).items()
        if values is not None
    }
    return {"settings": list(scores)}, arrays


def _scores_from(piece: Piece) -> dict[str, Score]:
    facts, arrays = piece
    return {
        setting: Score(
            arrays[f"{index}/values"], arrays.get(f"{index}/chance"), arrays.get(f"{index}/left_out")
        )
        for index, setting in enumerate(facts["settings"])
    }
