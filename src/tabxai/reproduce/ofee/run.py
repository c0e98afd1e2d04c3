"""Running the chosen experiments over the data sets."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from tabxai.reproduce.ofee.analysis import PUBLISHED, TERMS, leads, mean_heat, meta_models, surface
from tabxai.reproduce.ofee.descriptors import descriptors
from tabxai.reproduce.ofee.experiments import SearchSetup, compared, contest, heat_cells
from tabxai.selection.sample import Sample

KIND = "reproduction of OFEE"
EXPERIMENTS = ("heat-map", "comparison", "meta")
MEASURES = ("size", "stability")
_MODELS = ("tree", "svm", "lasso")


def run_experiments(
    samples: Iterable[tuple[str, Sample]],
    *,
    profiles: Sequence[str],
    measures: Sequence[str],
    experiments: Sequence[str],
    progress: Callable[[str], None],
) -> dict[str, pd.DataFrame]:
    """The tables of the experiments that were asked for, and a `summary` beside the published figures."""
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def keep(table: str, rows: pd.DataFrame, **keys: str) -> None:
        parts[table].append(rows.assign(**keys)[[*keys, *rows.columns]])

    for name, sample in samples:
        if "meta" in experiments:
            keep("descriptors", pd.DataFrame([descriptors(sample)]), dataset=name)
        for profile in profiles:
            progress(f"{name}, {profile} profile")
            stage = SearchSetup.of(sample, profile)
            for measure in measures:
                scorer, keys = stage.scorer(explainability=measure), {"profile": profile, "measure": measure}
                if "comparison" in experiments:
                    keep("comparison", compared(stage, scorer), **keys, dataset=name)
                if "heat-map" in experiments:
                    keep("heat_map", heat_cells(scorer), **keys, dataset=name)
            if "meta" in experiments:
                keep(
                    "contests",
                    pd.DataFrame([contest(stage, model) for model in _MODELS]),
                    profile=profile,
                    dataset=name,
                )
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}

    def state(experiment: str, profile: str, measure: str, figures: dict[str, float]) -> None:
        published = [PUBLISHED.get((measure, quantity), np.nan) for quantity in figures]
        rows = pd.DataFrame(
            {"quantity": list(figures), "ours": list(figures.values()), "published": published}
        )
        keep("summary", rows, experiment=experiment, profile=profile, measure=measure)

    for (profile, measure), cells in _by(tables, "heat_map", "profile", "measure"):
        coefficients, fit = surface(mean_heat(cells))
        keep("surfaces", pd.DataFrame([coefficients], columns=TERMS), profile=profile, measure=measure)
        state("heat-map", profile, measure, {"R² of the surface": fit})
    for (profile, measure), results in _by(tables, "comparison", "profile", "measure"):
        state("comparison", profile, measure, leads(results))
    for (profile,), contests in _by(tables, "contests", "profile"):
        meta = meta_models(contests, tables["descriptors"])
        if len(meta.terms):
            keep("meta_models", meta.terms, profile=profile)
        state("meta", profile, "size", meta.figures)
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


def _by(
    tables: dict[str, pd.DataFrame], name: str, *keys: str
) -> Iterable[tuple[tuple[str, ...], pd.DataFrame]]:
    return tables[name].groupby(list(keys), sort=False) if name in tables else ()
