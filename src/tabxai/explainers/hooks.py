"""The protocol by which a study drives an explainer.

Its names start with an underscore, so that they cannot collide with the options and methods of a user's
subclass. `Explainer` gives each a default. Only this project's code calls or overrides them.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.base import Explanation
from tabxai.core.memo import Memo
from tabxai.core.streams import N_POOLS, patient_keys, pools_of
from tabxai.models.model import Model


@dataclass(frozen=True)
class Context:
    """What an explainer is fitted to."""

    model: Model
    background: Rows  # the training rows
    seed: int
    memo: Memo = field(default_factory=Memo)  # shared by all explainers of this model


@dataclass(frozen=True)
class Batch:
    """Rows to explain."""

    rows: Rows
    class_index: Array  # per row, the position of the class to explain
    stream: str = "original"  # or "perturbed", "repeated": part of the key of every random draw
    numbers: Array | None = None  # per row, its position among the test rows of a run
    patients: Array | None = None  # per row, its patient's number, if the run keys its draws by patient

    def keys(self, *parts: int | str) -> Array:
        """One key per row for its own draws."""
        return patient_keys(self.rows, self.patients, *parts)

    def pools(self, keys: Array) -> Array:
        """Per row, the pool whose draws it shares: by patient if those are known, and otherwise by `keys`."""
        return keys % np.uint64(N_POOLS) if self.patients is None else pools_of(self.patients)


class StudyHooks(Protocol):
    """In the order in which a study calls them."""

    name: ClassVar[str]
    gives: frozenset[str]
    is_random: bool
    by_construction: frozenset[str]
    explains_prediction: ClassVar[bool]
    _gives_shap: ClassVar[bool]  # its attributions are Shapley values, and get SHAP's plots
    _shares_draws: bool  # whether it uses `Batch.pools`
    _packages: ClassVar[tuple[str, ...]]  # optional ones whose versions decide its numbers

    def _check_options(self) -> None:
        """Refuse the options that are wrong for any model. A study asks before it trains."""

    def _options(self) -> dict[str, Any]:
        """What goes into the manifest, and into the key of stored work."""

    @property
    def _setting(self) -> str:
        """What tells this explainer from others of its name in one run, such as `threshold=0.95`."""

    @property
    def _streams(self) -> frozenset[str]:
        """The passes that it can explain. Stored attributions know the original rows only."""

    def _bound(self, context: Context) -> Self:
        """A prepared copy, so that one instance can serve several models."""

    def _default_classes(self, outputs: Array) -> Array:
        """Per row, the position of the class to explain."""

    def explain_batch(self, batch: Batch) -> Explanation: ...

    def _neighbour_error(self, batch: Batch, explanation: Any) -> Array:
        """Per row, the mean |model − surrogate| on fresh neighbours. For those that give "neighbourhood"."""
