"""What is wrong with a study. The first screen and the manuscript's limitations are the same list."""

from collections.abc import Iterator
from typing import NamedTuple

from tabxai.core.wording import counted, joined, sentence
from tabxai.results.answer.grave import grave_cautions
from tabxai.results.answer.model import folds_to_try
from tabxai.results.answer.subgroups import difference_words, group_comparisons
from tabxai.results.answer.transport import FAILS, VARIES
from tabxai.results.claims.sentences import USUAL_REFITS
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct, grouped
from tabxai.results.losses import losses
from tabxai.results.records import CheckRow, ClaimRow, SampleSizeRow, TransportRow
from tabxai.scoring.status import MISSING_DEPENDENCY


class Concern(NamedTuple):
    code: str
    worry: str
    remedy: str = ""


_BEFORE_THE_OUTCOME = (
    "Check that the predictors are known before the outcome. Leave out any other with --drop."
)
# The most serious first. An empty `worry` is replaced by the check's own finding.
_OF_CHECKS = (
    Concern("censored_outcome", ""),
    Concern("patient_overlap", "", "Keep each patient's rows together with --group."),
    Concern("leaking_column", "", _BEFORE_THE_OUTCOME),
    Concern("implausibly_good", "", _BEFORE_THE_OUTCOME),
    Concern("test_shift", "", "Check the units and codes of the test table."),
    Concern(
        "train_test_overlap", "", "If they are the same patients, keep each one's rows together with --group."
    ),
    Concern(
        "no_better_than_base_rate",
        "The model may have learnt nothing.",
        "Check the outcome column, and look for better predictors or more patients.",
    ),
    Concern(
        "miscalibrated", "The model's {predictions} cannot be taken at face value until it is recalibrated."
    ),
    Concern("short_follow_up", "", "Try an earlier --horizon."),
    Concern(
        "dependent_censoring",
        "Some kinds of patient were followed for longer than others. The analysis allows for that as far as the "
        "predictors explain it.",
    ),
    Concern("non_proportional_hazards", ""),
    Concern("too_few_rows", "Few patients or events were tested, so the figures are imprecise."),
    Concern(
        "simpler_model_as_good",
        "A simple regression does as well as this model.",
        "Leave --focal out, to get the simplest model that will do.",
    ),
    Concern(
        "class_rarely_predicted",
        "At its threshold, the model hardly ever predicts one of the outcomes.",
        "Choose another --decision-threshold.",
    ),
    Concern(
        "correlated_features", "Some features are so alike that chance decides which one gets the credit."
    ),
    Concern("noise_missed", "The test of the explanations' robustness hardly changed the main predictors."),
)
_SAID_OF_EXPLAINERS = ("untrained_model", "no_better_than_control", "rule_precision_overstated")


def concerns(results: DatasetResults, model: str) -> list[Concern]:
    """The study's problems, the most serious first. An extra that is not installed does not count as one."""
    return [*_of_failures(results), *_of_checks(results, model), *_of_tables(results, model)]


def _of_failures(results: DatasetResults) -> Iterator[Concern]:
    lost = [
        title
        for loss in losses(results)
        if loss.status != MISSING_DEPENDENCY
        for title in (
            *map(results.model_title, loss.models),
            *(results.run.explainers[name].title for name in loss.explainers),
        )
    ]
    if lost:
        yield Concern("failure", f"Some or all of the results of {joined(distinct(lost))} could not be had.")


def _of_checks(results: DatasetResults, model: str) -> Iterator[Concern]:
    fired = grouped((row for row in results.rows(CheckRow) if row.model in ("", model)), "code")
    if "no_better_than_base_rate" in fired:
        fired.pop("simpler_model_as_good", None)  # as good as nothing
    known = {concern.code: concern for concern in _OF_CHECKS}
    for code in (code for code in {**known, **fired} if code in fired and code not in _SAID_OF_EXPLAINERS):
        (_, worry, remedy), first = known.get(code, Concern(code, "")), fired[code][0]
        worry = worry.format(predictions="risks" if results.facts.classes else "predictions")
        if code == "censored_outcome" or (results.run.validates and code == "train_test_overlap"):
            remedy = first.advice
        elif code == "too_few_rows" and (n_folds := folds_to_try(results)):
            remedy = f"Test every row with --folds {n_folds}."
        yield Concern(code, worry or " ".join(grave_cautions([first], model)) or sentence(first.fact), remedy)


def _of_tables(results: DatasetResults, model: str) -> Iterator[Concern]:
    if unequal := [comparison for comparison in group_comparisons(results, model) if comparison.differs]:
        others = joined(f"“{results.feature_title(comparison.column)}”" for comparison in unequal[1:])
        also = f" Its performance also differs by {others}." * bool(others)
        yield Concern("subgroups", difference_words(results, unequal[0]) + also)
    if any(row.model == model and row.verdict in (VARIES, FAILS) for row in results.rows(TransportRow)):
        where = "at every site" if results.facts.sites else "in the patients who tested the model"
        yield Concern("transport", f"Not every predictor means the same {where}.")
    if results.rows(ClaimRow) and (refits := results.run.manifest["settings"]["refits"]) < USUAL_REFITS:
        yield Concern(
            "few_refits",
            f"Which predictors are strongest was checked on only {counted(refits, 'subsample')} of the patients.",
        )
    if short := [row for row in results.rows(SampleSizeRow) if row.available < row.needed]:
        yield Concern(
            "sample_size",
            f"The sample is small for so many candidate predictors: Riley's criteria ask for "
            f"{max(row.needed for row in short):,} patients, and there are {short[0].available:,}.",
        )
