"""The answer in a few lines, which must fit the first screen of a phone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tabxai.core.wording import counted, joined
from tabxai.results.answer.explainers import RELY, Reliance, reliances_beside
from tabxai.results.answer.model import (
    folds_to_try,
    is_at_chance,
    model_words,
    recommendation_words,
    subgroup_words,
)
from tabxai.results.answer.transport import FAILS, VARIES
from tabxai.results.claims.sentences import USUAL_REFITS
from tabxai.results.claims.verdicts import CONTRIBUTES, FIRM, RECORDED
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct, grouped
from tabxai.results.losses import losses
from tabxai.results.records import (
    CheckRow,
    ClaimRow,
    GroupClaimRow,
    PerformanceRow,
    SampleSizeRow,
    SubgroupPerformanceRow,
    TransportRow,
)

_MOST_NAMED, _MOST_WORRIES, _MOST_STEPS = 5, 3, 2
# The checks that matter to a reader, the gravest first, each with the worry and the next step.
_WORRIES = {
    "censored_outcome": ("the outcome looks censored", ""),
    "patient_overlap": ("the same patients may be in training and testing", "Split by patient with --group."),
    "leaking_column": (
        "one column alone matches the model",
        "Check that the leading features are known before the outcome.",
    ),
    "implausibly_good": (
        "the model is suspiciously good",
        "Check that the leading features are known before the outcome.",
    ),
    "test_shift": (
        "some test columns differ wholly from training",
        "Check the units and codes of the test table.",
    ),
    "train_test_overlap": ("some test rows repeat training rows", "Remove repeated rows, or use --group."),
    "no_better_than_base_rate": (
        "the model may have learnt nothing",
        "Check the target, and look for better predictors or more patients.",
    ),
    "miscalibrated": ("the risks cannot be taken at face value", "Recalibrate before you quote a risk."),
    "short_follow_up": (
        "the figures leave out patients who could not have been followed to the horizon",
        "Try an earlier --horizon.",
    ),
    "dependent_censoring": ("follow-up differs with the features, so the figures rest on uneven weights", ""),
    "non_proportional_hazards": (
        "an effect changes with time, which this model cannot follow",
        "Compare its risks with those of a random forest.",
    ),
    "too_few_rows": ("few patients or events were tested", ""),
    "simpler_model_as_good": (
        "a simple regression does as well",
        "Leave --focal out, to get the simplest model that will do.",
    ),
    "class_rarely_predicted": ("one class is hardly ever predicted", "Reconsider --decision-threshold."),
    "correlated_features": ("correlated features share their credit by chance", ""),
    "noise_missed": ("the noise hardly moved the leading features", ""),
}
_SAID_OF_EXPLAINERS = ("untrained_model", "no_better_than_control", "rule_precision_overstated")


class Answer(NamedTuple):
    """About one leading model."""

    model: str
    features: str
    explainers: list[Reliance]
    worries: str
    steps: str


def answer(results: DatasetResults, model: str) -> Answer:
    performance = next(row for row in results.rows(PerformanceRow) if row.model == model)
    explainers = reliances_beside(results, model)
    worries = list(_worries(results, model))
    named = [worry for worry, _ in worries[:_MOST_WORRIES]]
    more = f" See below for {len(worries) - _MOST_WORRIES} more." if worries[_MOST_WORRIES:] else ""
    steps = distinct(
        filter(None, [*(step for _, step in worries), *_steps(results, performance, explainers)])
    )
    return Answer(
        f"{model_words(results, performance)} {recommendation_words(results) if performance.recommended else ''}".strip(),
        _features(results, model),
        explainers,
        f"{named[0][0].upper()}{'; '.join(named)[1:]}.{more}"
        if named
        else "No check found a problem, which does not prove that there is none.",
        " ".join(steps[:_MOST_STEPS]),
    )


def _features(results: DatasetResults, model: str) -> str:
    claims = [row for row in results.rows(ClaimRow) if row.model == model]
    if not claims:
        return " ".join(results.conclusions(model, "features"))
    groups = [row for row in results.rows(GroupClaimRow) if row.model == model and row.size > 1]
    firm, contributing = (
        [results.feature_title(row.feature) for row in claims if row.verdict == verdict]
        for verdict in (FIRM, CONTRIBUTES)
    )
    firm_groups = [f"“{row.feature}”" for row in groups if row.verdict == FIRM]
    said = [f"You may name {_some(firm)} as leading."] if firm else []
    if firm_groups:
        opening = "You may also name" if firm else "No single feature is firm, but you may name"
        said.append(
            f"{opening} the {'group' if len(firm_groups) == 1 else 'groups'} {_some(firm_groups, 1)}."
        )
    if contributing:
        lead = (
            "Also contributing" if firm else "Contributing" if firm_groups else "None is firm. Contributing"
        )
        said.append(f"{lead}, at an uncertain rank: {_some(contributing, 3)}.")
    if said and any(row.code == "censored_outcome" for row in results.rows(CheckRow)):
        return "Name none yet: if the outcome is censored, their ranks mislead."
    if said and is_at_chance(results, model):
        said.append("That rests on the refits alone, and the test rows do not bear it out.")
    said = said or ["Name none: the data support no claim about any single feature."]
    if recorded := [results.feature_title(row.feature) for row in claims if row.evidence == RECORDED]:
        said.append(f"Of {_some(recorded, 2)}, only being measured was shown to predict.")
    return " ".join(said)


def _some(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return joined(names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"])


def _worries(results: DatasetResults, model: str) -> Iterator[tuple[str, str]]:
    fired = {row.code for row in results.rows(CheckRow) if row.model in ("", model)}
    if "no_better_than_base_rate" in fired:
        fired.discard("simpler_model_as_good")  # as good as nothing
    advice = {row.code: row.advice for row in results.rows(CheckRow)}
    steps = {"censored_outcome": advice.get("censored_outcome", "")}
    if n_folds := folds_to_try(results):
        steps["too_few_rows"] = f"Test every row with --folds {n_folds}."
    if results.run.validates:
        steps["miscalibrated"] = ""  # the updated model is stored already
    noun = "risks" if results.facts.classes else "predictions"
    if lost := losses(results):
        yield f"{counted(len(lost), 'part')} of the run could not be done", ""
    for code in (code for code in _WORRIES if code in fired):
        yield _WORRIES[code][0].replace("the risks", f"the {noun}"), steps.get(code, _WORRIES[code][1])
    for column, rows in grouped(
        (row for row in results.rows(SubgroupPerformanceRow) if row.model == model and not row.is_site),
        "column",
    ).items():
        if subgroup_words(results, rows)[0]:
            yield f"performance differs by {results.feature_title(column)}", ""
    if any(row.model == model and row.verdict in (VARIES, FAILS) for row in results.rows(TransportRow)):
        yield "some explanations do not hold for new patients", "Check how those features are recorded."
    if results.rows(ClaimRow) and results.run.manifest["settings"]["refits"] < USUAL_REFITS:
        yield "the claims rest on few refits", ""
    if any(row.available < row.needed for row in results.rows(SampleSizeRow)):
        yield "the training sample is too small by Riley's criteria", ""
    yield from ((code.replace("_", " "), "") for code in sorted(fired - {*_WORRIES, *_SAID_OF_EXPLAINERS}))


def _steps(results: DatasetResults, performance: PerformanceRow, explainers: list[Reliance]) -> Iterator[str]:
    settings = results.run.manifest["settings"]
    if is_at_chance(results, performance.model):
        return
    if results.run.validates:
        if any(entry["file"] for entry in results.run.manifest["stored_models"]):
            yield "Use the recommended model on new patients with: tabxai explain FOLDER FILE --out NEW_FOLDER."
        yield "Write it up with: tabxai report FOLDER --manuscript"
        return
    if not results.rows(ClaimRow) and not settings.get("refits"):
        yield "Assess the claims with --refits 20."
    if not any(entry.verdict == RELY for entry in explainers) and not any(
        map(results.is_control, results.run.explainers)
    ):
        yield "Add the explainers random and global, to test the others against."
    if all(source["test"] is None for source in settings["datasets"]) and not results.facts.sites:
        yield "Validate on another cohort with --test."
    yield "Write it up with: tabxai report FOLDER --manuscript"
