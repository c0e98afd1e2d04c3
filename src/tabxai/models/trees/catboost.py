"""CatBoost, read from the model's own JSON.

It knows a category by a hash of its text, and splits on one hash or on a statistic of the target for each.
Either parts a column's categories in two. A category's code here is its position among the column's keys.
"""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest
from tabxai.models.boosters import LOG_LINKED, ONE_AGAINST_ALL, objective_of
from tabxai.models.trees.build import Tree, build_forest, float32_at_most

_MULTIPLIER = 0x4906BA494954CB65  # with which CatBoost turns hashes into the keys of its tables
_EMPTY = 2**64 - 1

Json = dict[str, Any]


@dataclass(frozen=True)
class _Split:
    column: int
    threshold: float = 0.0
    missing_left: bool = False
    codes_left: Sequence[int] | None = None


@dataclass(frozen=True, eq=False)
class Codes:
    """Turns one column's categories into codes. All unseen categories share the last code."""

    keys: tuple[int, ...]
    _known: dict[str, int] = field(default_factory=dict)

    def __call__(self, values: Any) -> Array:
        positions, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = [str(value) for value in distinct]
        if new := [text for text in texts if text not in self._known]:
            codes = {key: code for code, key in enumerate(self.keys)}
            self._known.update({text: codes.get(key, len(codes)) for text, key in _keys_of(new).items()})
        return np.array([self._known[text] for text in texts], dtype=np.float64)[positions]


def coders(estimator: Any) -> dict[int, Codes]:
    """By position, each column that it takes as categories."""
    if not estimator.get_cat_feature_indices():
        return {}
    return {column: Codes(keys) for column, keys in _keys(_dump(estimator)).items()}


def convert(estimator: Any) -> Forest:
    if estimator.get_text_feature_indices() or estimator.get_embedding_feature_indices():
        raise NotApplicableError("it has columns of free text or embeddings")
    model = _dump(estimator)
    scale, bias = model["scale_and_bias"]
    splits = _splits(model)
    nested = model.get("trees") or [_nested(tree) for tree in model["oblivious_trees"]]
    trees = [_tree(root, splits, scale) for root in nested]
    n_margins = trees[0].value.shape[1]
    link = "exp" if objective_of(estimator) in LOG_LINKED else "identity"
    if len(estimator.classes_):
        link = (
            "logistic"
            if n_margins == 1
            else "against the rest"
            if objective_of(estimator) in ONE_AGAINST_ALL
            else "softmax"
        )
    return build_forest(trees, base=np.broadcast_to(bias or 0.0, n_margins), link=link)


def _dump(estimator: Any, **options: Any) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        estimator.save_model(str(path), format="json", **options)
        return json.loads(path.read_bytes())


def _key(hashed: int) -> int:
    signed = (hashed + 2**31) % 2**32 - 2**31
    return _MULTIPLIER * _MULTIPLIER * signed % 2**64


def _keys_of(texts: list[str]) -> dict[str, int]:
    """The hash key of each text. CatBoost reveals hashes only in a saved model, so a stump is fitted and saved."""
    from catboost import CatBoostRegressor, Pool

    cells = [[text, at % 2] for at, text in enumerate(texts * 2 + texts[:1])]
    pool = Pool(cells, [at % 2 for at in range(len(cells))], cat_features=[0], thread_count=1)
    stump = CatBoostRegressor(1, depth=1, thread_count=1, allow_writing_files=False, silent=True).fit(pool)
    hashes = _dump(stump, pool=pool)["features_info"]["cat_features_hash"]
    return {entry["value"]: _key(entry["hash"]) for entry in hashes}


def _table(model: Json, statistic: Json) -> dict[int, list[float]]:
    """By key, the counts that a statistic is made of."""
    data = model["ctr_data"][statistic["identifier"]]
    flat, stride = data["hash_map"], data["hash_stride"]
    entries = {int(flat[at]): flat[at + 1 : at + stride] for at in range(0, len(flat), stride)}
    entries.pop(_EMPTY, None)
    return entries


def _column_of(model: Json, statistic: Json) -> int:
    if len(statistic["elements"]) > 1:
        raise NotApplicableError("it splits on combinations of columns (max_ctr_complexity is above 1)")
    position = statistic["elements"][0]["cat_feature_index"]
    return model["features_info"]["categorical_features"][position]["flat_feature_index"]


def _keys(model: Json) -> dict[int, tuple[int, ...]]:
    info = model["features_info"]
    keys = {
        column["flat_feature_index"]: set(map(_key, column.get("values", ())))
        for column in info.get("categorical_features", ())
    }
    for statistic in info.get("ctrs", ()):
        if len(statistic["elements"]) == 1:
            keys[_column_of(model, statistic)].update(_table(model, statistic))
    return {column: tuple(sorted(column_keys)) for column, column_keys in keys.items()}


def _statistic(model: Json, statistic: Json, keys: Sequence[int]) -> Array:
    """A target statistic's value for each code, in float32 as CatBoost computes it."""
    data, table = model["ctr_data"][statistic["identifier"]], _table(model, statistic)
    nothing = [0.0] * (data["hash_stride"] - 1)
    counts = np.array([*(table.get(key, nothing) for key in keys), nothing], dtype=np.float32)
    kind, border = statistic["ctr_type"], statistic["target_border_idx"]
    if kind in ("Counter", "FeatureFreq"):
        part, whole = counts[:, 0], data["counter_denominator"]
    elif kind in ("Borders", "Buckets"):
        part = counts[:, border] if kind == "Buckets" else counts[:, border + 1 :].sum(axis=1)
        whole = counts.sum(axis=1)
    else:
        part, whole = counts[:, 0], counts[:, 1]
    share = (part + statistic["prior_numerator"]) / (whole + statistic["prior_denomerator"])
    return (share + statistic["shift"]) * statistic["scale"]


def _splits(model: Json) -> list[_Split]:
    """All splits in the order of `split_index`: on numbers, on single categories, then on target statistics."""
    info, keys = model["features_info"], _keys(model)
    splits = [
        _Split(column["flat_feature_index"], threshold, column["nan_value_treatment"] != "AsTrue")
        for column in info.get("float_features", ())
        for threshold in float32_at_most(np.array(column.get("borders") or (), dtype=np.float32))
    ]
    for column in info.get("categorical_features", ()):
        at = column["flat_feature_index"]
        for hashed in column.get("values", ()):
            others = np.delete(np.arange(len(keys[at]) + 1), keys[at].index(_key(hashed)))
            splits.append(_Split(at, codes_left=others.tolist()))
    for statistic in info.get("ctrs", ()):
        at = _column_of(model, statistic)
        values = _statistic(model, statistic, keys[at])
        splits += [
            _Split(at, codes_left=np.flatnonzero(values <= border).tolist())
            for border in statistic["borders"]
        ]
    return splits


def _nested(tree: Json) -> Json:
    """A symmetric tree in the form of the others. Its first split parts neighbouring leaves."""
    weights = tree["leaf_weights"]
    values = np.reshape(tree["leaf_values"], (len(weights), -1)).tolist()
    nodes = [{"value": value, "weight": weight} for value, weight in zip(values, weights, strict=True)]
    for split in tree["splits"] or ():
        nodes = [
            {"split": split, "left": left, "right": right}
            for left, right in zip(nodes[::2], nodes[1::2], strict=True)
        ]
    return nodes[0]


def _tree(root: Json, splits: list[_Split], scale: float) -> Tree:
    nodes, left = [root], []
    for node in nodes:  # grows as it goes
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node[side] for side in ("left", "right") if side in node]
    cover = [node.get("weight", 0.0) for node in nodes]
    for at in reversed(range(len(nodes))):
        if left[at] >= 0:
            cover[at] = cover[left[at]] + cover[left[at] + 1]
    is_leaf = np.array(left) < 0
    leaves = np.array([node["value"] for node in nodes if "split" not in node]).reshape(is_leaf.sum(), -1)
    value = np.zeros((len(nodes), leaves.shape[1]))
    value[is_leaf] = scale * leaves
    unsplit = _Split(0)
    tests = [splits[node["split"]["split_index"]] if "split" in node else unsplit for node in nodes]
    return Tree(
        left=left,
        right=np.array(left) + 1,
        feature=[test.column for test in tests],
        threshold=[test.threshold for test in tests],
        missing_left=[test.missing_left for test in tests],
        cover=cover,
        value=value,
        categories_left={at: test.codes_left for at, test in enumerate(tests) if test.codes_left is not None},
    )
