"""The one format into which every library's trees are converted."""

from dataclasses import dataclass

from tabxai.core.arrays import Array
from tabxai.core.links import Link, through


@dataclass(frozen=True)
class Forest:
    """All nodes of all trees in flat arrays, over the columns that the estimator itself sees.

    A float64 value goes left when it is `<= threshold`. A converter folds its library's float32
    rounding and `<` into the threshold. NaN goes left where `missing_left` is set. At a node with
    `category_set >= 0`, a value goes left when it is a whole number within the width of
    `category_sets` whose entry in that row is set; any other value but NaN goes right.

    The margin is `base + (sum of the leaf values) / divisor`, and `link` turns it into outputs.
    Dividing last keeps a random forest's exact ties exact.
    """

    roots: Array  # int32 per tree
    first_output: Array  # int32 per tree: the tree adds its values to the margins from this column on
    left: Array  # int32 per node; -1 at a leaf
    right: Array  # int32 per node; -1 at a leaf
    feature: Array  # int32 per node
    threshold: Array  # float64 per node
    missing_left: Array  # bool per node
    category_set: Array  # int32 per node; -1 at a split on a threshold
    category_sets: Array  # bool, sets × codes
    cover: Array  # float64 per node: the training weight that reached it
    value: Array  # float64, nodes × the margins that one tree adds to
    base: Array  # float64 per margin
    divisor: float
    link: Link
    # Values in this closed range count as NaN, in every column: XGBoost's `missing`, a sparse matrix's zeros.
    also_missing: tuple[float, float] | None = None
    takes_missing: bool = True  # False if the library itself refuses a missing value
    tolerance: float = 1e-9  # how far rounding can move the library's outputs, relative to the largest one
    baselines: Array | None = None  # with competing events, as `cumulative_incidence` takes them

    def outputs(self, margins: Array) -> Array:
        return through(self.link, margins, self.baselines)
