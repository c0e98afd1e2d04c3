"""Twenty numbers that describe a data set. The paper does not list its own."""

import numpy as np
from scipy import stats

from tabxai.core.streams import generator
from tabxai.selection.filters import mutual_info
from tabxai.selection.folds import Folds
from tabxai.selection.sample import Sample

_MOST_COLUMNS = 1000  # figures about columns come from a sample of this many


def descriptors(sample: Sample) -> dict[str, float]:
    n_rows, n_features = sample.X.shape
    shares = np.bincount(sample.y) / n_rows
    fold = Folds(sample, profile="standard", seed=0).whole
    features = generator("descriptors").permutation(np.flatnonzero(fold.varies))[:_MOST_COLUMNS]
    X = fold.design(features, scaled=True)[0]
    classes = stats.zscore((sample.y[:, None] == np.unique(sample.y)).astype(float))
    with_class = np.abs(X.T @ classes / n_rows).max(axis=1)
    between = np.abs(X.T @ X / n_rows)[np.triu_indices(X.shape[1], 1)]
    information = mutual_info(X, sample.y, is_category=np.zeros(X.shape[1], dtype=bool))
    variances = np.linalg.svd(X, compute_uv=False) ** 2
    explained = np.cumsum(variances) / variances.sum()
    figures = {
        "log_rows": np.log10(n_rows),
        "log_features": np.log10(n_features),
        "log_rows_per_feature": np.log10(n_rows / n_features),
        "classes": len(shares),
        "class_balance": stats.entropy(shares) / np.log(len(shares)),
        "largest_class": shares.max(),
        "smallest_class": shares.min(),
        "numeric_share": 1 - sample.is_category.mean(),
        "missing_share": np.isnan(sample.X).mean(),
        "zero_share": (sample.X == 0).mean(),
        "distinct_share": (np.diff(np.sort(X, axis=0), axis=0) > 0).mean(),
        "median_skewness": np.median(np.abs(stats.skew(X))),
        "median_kurtosis": np.median(stats.kurtosis(X)),
        "mean_class_correlation": with_class.mean(),
        "max_class_correlation": with_class.max(),
        "mean_information": information.mean(),
        "max_information": information.max(),
        "mean_feature_correlation": between.mean() if len(between) else 0.0,
        "first_component": explained[0],
        "components_for_90": (np.searchsorted(explained, 0.9) + 1) / len(explained),
    }
    return {name: float(value) for name, value in figures.items()}
