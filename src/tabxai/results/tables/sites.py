"""Each site's performance, its summary over the sites, and which explanations hold there."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from tabxai.core.arrays import Array
from tabxai.core.patients import patients_of
from tabxai.core.wording import joined
from tabxai.data.dataset import Dataset
from tabxai.data.sites import pooled_sites
from tabxai.results.analysis import Analysis
from tabxai.results.answer.transport import FAILS, HOLDS, UNCLEAR, VARIES
from tabxai.results.grouping import natural
from tabxai.results.records import SiteRow, SiteSummaryRow, TransportRow
from tabxai.results.tables.validation import too_few_followed
from tabxai.scoring.status import Problem
from tabxai.stats.intervals import Z_95, Estimate
from tabxai.stats.meta_analysis import Pooled, pooled
from tabxai.stats.model_intervals import bootstrap_variance
from tabxai.stats.transport import HOLDS_FROM, HOLDS_TO
from tabxai.study.execution.transporting import MOST_FEATURES, FeatureTravel, Transport
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Binary

Scale = tuple[Callable[[Any], Any], Callable[[Any], Any]]

_PLAIN: Scale = np.positive, np.positive
# The measures that are pooled, each with the transformation to an about normal scale and its inverse.
_SCALES: dict[str, Scale] = {
    "auroc": (logit, expit),
    "concordance": (logit, expit),
    "oe_ratio": (np.log, np.exp),
    "calibration_slope": _PLAIN,
    "calibration_intercept": _PLAIN,
    "r2": (lambda r2: -np.log1p(-r2), lambda value: -np.expm1(-value)),
    "rmse": (np.log, np.exp),
    "mean_error": _PLAIN,
}
_NOISE = (
    "It does not predict for held-out patients of the development rows either, so its weight may be noise."
)
_TOO_SLIGHT = "The model leans on it too little for a slope to be estimated."


def site_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    sites, summary = list[SiteRow](), list[SiteSummaryRow]()
    for cohort in (cohort for cohort in analysis.cohorts if cohort.dataset.sites is not None):
        for model in analysis.study.config.models:
            if isinstance(tested := analysis.predictions[cohort.name, model], Predictions):
                rows, figures = _by_site(cohort, model, tested)
                sites += rows
                summary += _summary(cohort.name, model, figures, len(rows))
    tables = {SiteRow.table: SiteRow.to_frame(sites), SiteSummaryRow.table: SiteSummaryRow.to_frame(summary)}
    travelled = [
        row
        for cohort in analysis.cohorts
        for (name, model), transport in analysis.transports.items()
        if name == cohort.name and not isinstance(transport, Problem)
        for row in transport_rows(cohort.dataset, name, model, transport)
    ]
    return (tables if sites else {}) | (
        {TransportRow.table: TransportRow.to_frame(travelled)} if travelled else {}
    )


def _by_site(cohort: Cohort, model: str, tested: Predictions) -> tuple[list[SiteRow], list[Predictions]]:
    """Each site's line, and the predictions of those that are pooled."""
    data, rows, figures = cohort.dataset, [], []
    assert data.sites is not None
    codes, pooled_codes = data.sites[tested.positions], pooled_sites(data, cohort.tested)
    patients = patients_of(data.groups, len(data.y), are_patients=True)
    for site in sorted(np.unique(codes).tolist(), key=lambda site: natural(data.site_names[site])):
        places = np.flatnonzero(codes == site)
        positions = np.unique(tested.positions[places])
        at_site = tested.among(places, len(positions), tested.clusters[places])
        if site in pooled_codes:
            figures.append(at_site)
        counts = [int(has.sum()) for has in data.task.outcome_groups(data.y[positions]).values()]
        rows.append(
            SiteRow(
                cohort.name,
                model,
                data.site_names[site],
                at_site.estimates if site in pooled_codes else _plain_figures(at_site),
                len(positions),
                len(np.unique(patients[positions])),
                counts[1] if isinstance(data.task, Binary) else None,
                site in pooled_codes,
            )
        )
    return rows, figures


def _plain_figures(at_site: Predictions) -> dict[str, Estimate]:
    """A small site's figures get no intervals, which would not hold."""
    if too_few_followed(at_site):
        return {}
    return {name: Estimate(value) for name, value in at_site.values.items()}


def _summary(dataset: str, model: str, sites: list[Predictions], n_sites: int) -> Iterator[SiteSummaryRow]:
    for name in (name for name in _SCALES if sites and name in sites[0].estimates):
        figures = np.array([_on_scale(at_site, name) for at_site in sites])
        values, errors = figures[np.isfinite(figures).all(axis=1) & (figures[:, 1] > 0)].T
        overall = pooled(values, errors)
        estimate, low, high, new_low, new_high = _SCALES[name][1](np.array(overall[:5])).tolist()
        yield SiteSummaryRow(
            dataset,
            model,
            name,
            estimate,
            low,
            high,
            new_low,
            new_high,
            overall.p,
            len(values),
            n_sites - len(values),
        )


def _on_scale(at_site: Predictions, name: str) -> tuple[float, float]:
    """A site's figure and its standard error on the pooling scale.

    An AUROC of 0 or 1, or an O/E of 0, gets a continuity correction, so that the site can be pooled.
    """
    forward, (value, low, high) = _SCALES[name][0], at_site.estimates[name]
    if name not in at_site.resampled:
        return value, (high - low) / 2 / Z_95
    drawn: Array = np.append(value, at_site.resampled[name])
    if forward is logit:
        nearest = 0.5 / max(
            1, np.prod([has.sum() for has in at_site.task.outcome_groups(at_site.y).values()][:2])
        )
        drawn = np.clip(drawn, nearest, 1 - nearest)
    elif name == "oe_ratio":
        drawn = np.maximum(drawn, 0.5 * (at_site.repeats.max() + 1) / at_site.outputs[:, 1].sum())
    with np.errstate(all="ignore"):
        drawn = forward(drawn)
    return float(drawn[0]), float(np.sqrt(bootstrap_variance(drawn[1:]))) or 2**0.5


def transport_rows(data: Dataset, dataset: str, model: str, transport: Transport) -> Iterator[TransportRow]:
    for feature in transport.features:
        slope, shifts = feature.travel.slope, feature.shifts
        odd = sorted({*feature.travel.odd, *shifts} - {-1}, key=lambda site: natural(data.site_names[site]))
        notes = [
            f"In {data.site_names[site] if site >= 0 else 'the test rows'} it {how}.".replace(
                "its training range", "the others' range"
            )
            for site, how in shifts.items()
        ]
        notes += (
            [_NOISE] if feature.is_noise else [_TOO_SLIGHT] if np.isnan(slope.estimate) and not notes else []
        )
        yield TransportRow(
            dataset,
            model,
            data.schema.features.names[feature.position],
            *slope[:5],
            _verdict(feature, transport.n_sites),
            joined(data.site_names[site] for site in odd),
            slope.p,
            transport.n_sites,
            " ".join(notes),
        )
    judged = {feature.position for feature in transport.features}
    why = (
        f"Only the {MOST_FEATURES} leading features are judged."
        if len(judged) == MOST_FEATURES
        else "The model does not use it."
    )
    for position, name in enumerate(data.schema.features.names):
        if position not in judged:
            yield TransportRow(
                dataset, model, name, *Pooled()[:5], UNCLEAR, "", np.nan, transport.n_sites, why
            )


def _verdict(feature: FeatureTravel, n_sites: int) -> str:
    travel, slope = feature.travel, feature.travel.slope
    low, high = (slope.low, slope.high) if n_sites == 1 else (slope.new_low, slope.new_high)
    if low >= HOLDS_FROM and high <= HOLDS_TO and not (travel.odd or feature.shifts):
        return HOLDS
    if travel.is_low and not feature.is_noise:
        return FAILS
    return VARIES if travel.varies or travel.odd or set(feature.shifts) - {-1} else UNCLEAR
