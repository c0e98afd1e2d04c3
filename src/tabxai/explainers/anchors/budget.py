"""How many samples one row's search may draw. It follows from sizes alone, never from a clock."""

from typing import NamedTuple

from tabxai.explainers.anchors.space import RuleSpace
from tabxai.models.model import Model

_UNLIMITED = 2**62
# A predicate takes one race and one verification, each with this share of the budget: ten predicates in all.
_STEPS = 20
_USUAL_FRESH_SAMPLES = 500
_MOST_FRESH_SAMPLES = 2_000

# The cost of one sample, in rough nanoseconds.
_COST_OF_ANY = 400
_COST_PER_COLUMN = 8
_NODES_PER_COST = 200
# More training rows mean more rows to explain, up to the sample that a run takes.
_MOST_ROWS = 1_000
_AFFORDABLE_FULL_SEARCH = 5e9  # cost × rows × predicates²
_AFFORDABLE_SAMPLES = 1e11  # cost × rows × samples
_FEWEST_SAMPLES = 10_000


class Budget(NamedTuple):
    """The last four fields of the kernels' `Settings`."""

    max_samples: int
    race_samples: int
    fresh_samples: int
    inherits: bool

    @classmethod
    def of(cls, asked: int | str | None, model: Model, space: RuleSpace, *, reuse_samples: bool) -> "Budget":
        samples = _affordable(model, space) if isinstance(asked, str) else asked
        if samples is None:
            return cls(_UNLIMITED, _UNLIMITED, 0 if reuse_samples else _USUAL_FRESH_SAMPLES, reuse_samples)
        samples = min(int(samples), _UNLIMITED - 1)
        step = max(1, samples // _STEPS)
        # Short races cannot rank rules from scratch, so rules inherit their parent's samples. A winner's precision
        # never uses those.
        return cls(samples, step, min(step, _MOST_FRESH_SAMPLES), True)

    @property
    def note(self) -> str:
        if self.max_samples == _UNLIMITED:
            return ""
        return (
            f"Search budget: about {self.max_samples:,} samples a row, in short races, so a full search may find "
            "rules that cover more. A rule still growing at that point is marked as cut short. "
            "max_samples=None lifts the budget."
        )


def verified_budget(asked: int | str | None, model: Model, space: RuleSpace) -> int:
    """The samples that a row's path may take. Stopping, pruning and testing come on top."""
    return (
        _samples_for(_cost(model, space))
        if isinstance(asked, str)
        else min(int(asked or _UNLIMITED), _UNLIMITED)
    )


def _affordable(model: Model, space: RuleSpace) -> int | None:
    cost = _cost(model, space)
    return None if cost * space.most_predicates**2 <= _AFFORDABLE_FULL_SEARCH else _samples_for(cost)


def _samples_for(cost: int) -> int:
    return max(_FEWEST_SAMPLES, int(round(_AFFORDABLE_SAMPLES / cost, -4)))


def _cost(model: Model, space: RuleSpace) -> int:
    columns = len(model.schema) if model.design is None else len(model.design.sources)
    nodes = 0 if model.trees is None else len(model.trees.forest.left)
    cost = _COST_OF_ANY + _COST_PER_COLUMN * columns + nodes // _NODES_PER_COST
    return cost * min(len(space.training.rows), _MOST_ROWS)
