"""What to expect of a model at a new site, in words."""

import math

from tabxai.core.wording import in_words, joined, measurement, opening, some_of
from tabxai.results.answer.grades import AT_CHANCE, Calibration, grade, with_interval
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import SiteRow, SiteSummaryRow
from tabxai.stats.intervals import Estimate

_LEVEL = 0.025  # for each of the two measures of calibration
_MOST_LISTED = 5
_GOOD_RATIO, _GOOD_SLOPE = (0.8, 1.25), (0.6, 1.6)
_GOOD_ERROR = 0.25  # of the RMSE


NEEDS_RECALIBRATING = Calibration.OFF, Calibration.DIFFERS


def summary_of(results: DatasetResults, model: str) -> dict[str, SiteSummaryRow]:
    """The pooled figures by measure. Empty unless at least two sites could be pooled."""
    return {
        row.measure: row for row in results.rows(SiteSummaryRow) if row.model == model and row.n_sites > 1
    }


def ranking_at_sites(results: DatasetResults, model: str) -> str:
    measure, sites = results.task.discrimination, [row for row in results.rows(SiteRow) if row.model == model]
    if (row := summary_of(results, model).get(measure.name)) is None:
        return ""
    values = {site.site: site.estimate(measure).value for site in sites if site.pooled}
    per_site = [f"{value:.2f} in {site}" for site, value in values.items() if not math.isnan(value)]
    each = f" It is {joined(per_site)}." if len(per_site) <= _MOST_LISTED else ""
    if without := [site for site, value in values.items() if math.isnan(value)]:
        each += f" It has no value in {some_of(without, _MOST_LISTED)}, so check how the outcome is recorded there."
    average = (
        f"Over {row.n_sites} sites, its {measure.title} averages "
        f"{with_interval(Estimate(row.estimate, row.ci_low, row.ci_high), '95% interval')}, where {measure.chance:g} is "
        f"chance and 1 is perfect.{each}"
    )
    if math.isnan(row.new_site_low):
        return f"{average} Two sites cannot show how it does at a new one."
    graded = grade(measure, Estimate(row.estimate, row.new_site_low, row.new_site_high))
    graded = "not sure to beat chance" if graded == AT_CHANCE else graded
    return f"{average} At a new site, expect {_reach(row)}, which is {graded}."


def small_sites_words(results: DatasetResults, model: str) -> str:
    sites = [row for row in results.rows(SiteRow) if row.model == model]
    if len(sites) == 1:
        return f"Only the site {sites[0].site} was tested, which cannot show how it does at another."
    if not (small := [row for row in sites if not row.pooled]):
        return ""
    if not summary_of(results, model):
        return "Fewer than two sites are large enough for figures of their own, so they cannot be compared."
    return f"{opening(in_words(len(small)))} more {'sites are' if small[1:] else 'site is'} too small to count in that."


def calibration_at_sites(results: DatasetResults, model: str) -> tuple[Calibration, str] | None:
    summary = summary_of(results, model)
    level, slope = summary.get("oe_ratio") or summary.get("mean_error"), summary.get("calibration_slope")
    if level is None:
        return None
    is_risk = level.measure == "oe_ratio"
    good = (
        _GOOD_RATIO if is_risk else tuple(sign * _GOOD_ERROR * summary["rmse"].estimate for sign in (-1, 1))
    )
    of_level = _judged(level, float(is_risk), *good)
    of_slope = _judged(slope, 1, *_GOOD_SLOPE) if slope else Calibration.UNCLEAR
    order = [Calibration.DIFFERS, Calibration.OFF, Calibration.UNCLEAR, Calibration.HOLDS]
    verdict, noun = min(of_level, of_slope, key=order.index), "risks" if is_risk else "predictions"
    lead = {
        Calibration.HOLDS: f"Its {noun} should hold at a new site",
        Calibration.OFF: f"Its {noun} need recalibrating",
        Calibration.DIFFERS: f"Its {noun} need recalibrating at each site",
        Calibration.UNCLEAR: f"The data cannot tell whether its {noun} hold at a new site",
    }[verdict]
    if math.isnan(level.new_site_low):
        return verdict, f"{lead}."
    if verdict != of_level and slope:
        return verdict, f"{lead}: expect a calibration slope of {_reach(slope)} there, where 1 is right."
    if is_risk:
        return verdict, f"{lead}: expect {_reach(level)} times as many events as it predicts."
    ends = " to ".join(map(measurement, (level.new_site_low, level.new_site_high)))
    return verdict, f"{lead}: expect the mean outcome to lie {ends} from the mean prediction."


def site_words(results: DatasetResults, model: str) -> str:
    """All that is known of the model at a new site. It is empty without sites."""
    calibration = calibration_at_sites(results, model)
    sentences = (
        ranking_at_sites(results, model),
        calibration and calibration[1],
        small_sites_words(results, model),
    )
    return " ".join(filter(None, sentences))


def _judged(row: SiteSummaryRow, ideal: float, low: float, high: float) -> Calibration:
    if low <= row.new_site_low and row.new_site_high <= high:
        return Calibration.HOLDS
    if row.p_heterogeneity < _LEVEL:
        return Calibration.DIFFERS
    is_off = (row.estimate < low and row.ci_high < ideal) or (row.estimate > high and row.ci_low > ideal)
    return Calibration.OFF if is_off else Calibration.UNCLEAR


def _reach(row: SiteSummaryRow) -> str:
    return f"{row.new_site_low:.2f} to {row.new_site_high:.2f}".replace("-", "−")
