"""Groups of features, which share their credit by chance and are better judged together."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from tabxai.core.arrays import Rows
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.schema import Schema

CORRELATED = 0.7  # the mean size of Spearman's ρ between two sets of features that are joined
MOST_FEATURES = 2000

_MOST_ROWS = 2000


def feature_groups(schema: Schema, rows: Rows, named: Mapping[str, str]) -> FeatureAxis:
    """The groups that the codebook names, or else clusters of features that are correlated in these rows."""
    if named:
        members: dict[str, list[int]] = {}
        for at, name in enumerate(schema.names):
            if name in named:
                members.setdefault(named[name], []).append(at)
        return FeatureAxis(tuple(members), tuple(map(tuple, members.values())))
    ordered = np.flatnonzero([len(column.categories) <= 2 for column in schema.columns])
    if not 2 <= len(ordered) <= MOST_FEATURES:
        return FeatureAxis((), ())
    table = pd.DataFrame(rows[:: -(-len(rows) // _MOST_ROWS)][:, ordered])
    # A missing cell takes the mean rank, so that two columns cannot look alike through a few shared rows.
    ranks = table.rank()
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    distances = np.clip(1 - np.abs(scaled.T @ scaled), 0, None).round(12)
    clusters = fcluster(linkage(squareform(distances, checks=False), "average"), 1 - CORRELATED, "distance")
    groups = sorted(tuple(ordered[clusters == cluster].tolist()) for cluster in np.unique(clusters))
    groups = [group for group in groups if len(group) > 1]
    return FeatureAxis(tuple(schema.names[group[0]] for group in groups), tuple(groups))
