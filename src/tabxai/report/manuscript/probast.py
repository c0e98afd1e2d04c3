"""The signalling questions of PROBAST+AI that a run can answer, with the evidence. The wording is ours."""

from typing import NamedTuple

from tabxai.core.wording import counted, joined, opening, sentence
from tabxai.report.document import Block, Paragraph, Table
from tabxai.report.manuscript.draft import Draft
from tabxai.report.manuscript.findings import measured
from tabxai.report.manuscript.methods import missing_shares
from tabxai.report.manuscript.participants import samples
from tabxai.report.references import PROBAST
from tabxai.results.answer.grave import grave_cautions
from tabxai.results.answer.model import calibration_faults, has_net_benefit
from tabxai.results.records import CheckRow, SampleSizeRow
from tabxai.tasks import Binary, Survival
from tabxai.tasks.measures import CALIBRATION_SLOPE

YES, PROBABLY, PROBABLY_NOT, NO = "Yes", "Probably yes", "Probably no", "No"
UNKNOWN, NOT_APPLICABLE = "No information", "Not applicable"

_ENOUGH = 100  # of each outcome, a common rule of thumb for a validation


class Judgement(NamedTuple):
    answer: str
    evidence: str


def questions(draft: Draft) -> list[Block]:
    asked = {("2.4", "Are the predictors known when the model would be used?"): _availability(draft)}
    if not draft.is_given:
        asked |= {
            ("Development 4.1", "Was the sample large enough?"): _size_for_development(draft),
            ("Development 4.2", "Were numbers and categories handled well?"): _forms(draft),
            ("Development 4.3", "Were missing values and censoring handled well?"): _incomplete_data(draft),
            ("Development 4.4", "After any balancing of classes, were the risks recalibrated?"): _balancing(
                draft
            ),
            ("Development 4.5", "Was overfitting guarded against?"): _overfitting(draft),
        }
    asked |= {
        ("Evaluation 4.1", "Was the model judged on more than its own training data?"): _held_out(draft),
        ("Evaluation 4.2", "Were enough patients tested?"): _size_for_evaluation(draft),
        ("Evaluation 4.3", "Were missing values and censoring handled well?"): _incomplete_data(draft),
        ("Evaluation 4.4", "Was it tested without balancing the classes?"): Judgement(
            YES, "No class was resampled."
        ),
        ("Evaluation 4.5", "Was the test data kept apart from training?"): _leakage(draft),
        ("Evaluation 4.6", "Was every step of development repeated in resampling?"): _resampling(draft),
        ("Evaluation 4.7", "Were the right measures of performance used?"): _measures(draft),
    }
    lines = [[*question, *judgement] for question, judgement in asked.items()]
    note = (
        "These answers rest on the analysis alone, and are no independent assessment. The questions on the participants, "
        f"the measuring of predictors and the outcome are left to the authors. All are paraphrased from: {PROBAST}"
    )
    table = Table(
        "Signalling questions of PROBAST+AI", ["Item", "Question", "Answer", "Evidence"], lines, left=4
    )
    return [table, Paragraph(note, "note")]


def _fired(draft: Draft, *codes: str) -> str:
    return " ".join(
        grave_cautions((row for row in draft.view.rows(CheckRow) if row.code in codes), draft.model)
    )


def _availability(draft: Draft) -> Judgement:
    if evidence := _fired(draft, "leaking_column", "implausibly_good"):
        return Judgement(PROBABLY_NOT, evidence)
    if evidence := _fired(draft, "censored_outcome"):
        return Judgement(UNKNOWN, f"{evidence} The authors must vouch for the model's own predictors.")
    if draft.view.facts.landmarks:
        return Judgement(
            PROBABLY, "Only what was measured by each landmark was used. The authors must vouch for the rest."
        )
    return Judgement(
        UNKNOWN,
        "No check suggested that the model uses a predictor from after the outcome, which does not rule one out.",
    )


def _size_for_development(draft: Draft) -> Judgement:
    if not (rows := draft.view.rows(SampleSizeRow)):
        return Judgement(UNKNOWN, "Riley's criteria were not applied.")
    strictest = max(rows, key=lambda row: row.needed)
    evidence = (
        f"Riley's criteria ask for {strictest.needed:,} patients, and there were {strictest.available:,}."
    )
    if strictest.available < strictest.needed:
        return Judgement(NO, evidence)
    if strictest.is_assumed:
        return Judgement(UNKNOWN, f"{evidence} That rests on an assumed R².")
    is_regression = draft.view.run.models[draft.model].is_baseline
    return Judgement(
        YES if is_regression else PROBABLY, evidence + " They are for a regression." * (not is_regression)
    )


def _forms(draft: Draft) -> Judgement:
    if not draft.view.run.models[draft.model].settings:
        return Judgement(UNKNOWN, "The model is the authors' own.")
    bands = " The points score does cut them, and is reported apart." * draft.is_small
    return Judgement(PROBABLY, f"The analysis cut no number into categories for the model.{bands}")


def _incomplete_data(draft: Draft) -> Judgement:
    if evidence := _fired(draft, "censored_outcome"):
        return Judgement(NO, evidence)
    if evidence := _fired(draft, "short_follow_up"):
        return Judgement(PROBABLY_NOT, evidence)
    view = draft.view
    censoring = " Censoring was allowed for." * isinstance(view.task, Survival)
    if not missing_shares(view):
        return Judgement(YES, f"No value of a predictor was missing.{censoring}")
    is_multiple = view.run.manifest["settings"].get("impute") == "multiple"
    how = (
        "multiply imputed" if is_multiple else "handled as they would be in use, without multiple imputation"
    )
    return Judgement(
        PROBABLY, f"No record was left out for a missing predictor. Missing values were {how}.{censoring}"
    )


def _balancing(draft: Draft) -> Judgement:
    if not draft.view.run.models[draft.model].settings:
        return Judgement(UNKNOWN, "The model is the authors' own.")
    return Judgement(NOT_APPLICABLE, "No class was resampled or weighted.")


def _overfitting(draft: Draft) -> Judgement:
    slope = measured(draft.view, draft.model, [CALIBRATION_SLOPE])
    evidence = f"On held-out records, {slope}." if slope else ""
    if any(
        measure is CALIBRATION_SLOPE and estimate.value < 1
        for _, measure, estimate, _ in calibration_faults(draft.performance.estimates, 1)
    ):
        return Judgement(PROBABLY_NOT, evidence)
    if draft.view.run.models[draft.model].is_baseline:
        return Judgement(YES, f"The coefficients were penalised. {evidence}".strip())
    return Judgement(PROBABLY, evidence) if evidence else Judgement(UNKNOWN, "See the model's settings.")


def _held_out(draft: Draft) -> Judgement:
    if not draft.is_given:
        return Judgement(YES, f"Performance was measured by {draft.view.facts.split}.")
    if evidence := _fired(draft, "train_test_overlap"):
        return Judgement(PROBABLY_NOT, evidence)
    return Judgement(
        PROBABLY, "The authors must confirm that none of these patients helped to develop the model."
    )


def _size_for_evaluation(draft: Draft) -> Judgement:
    tested, facts = samples(draft.view)[-1], draft.view.facts
    is_whole = draft.performance.n == tested.n
    if not isinstance(draft.view.task, Binary) or tested.events is None or not is_whole:
        return Judgement(UNKNOWN, f"{opening(counted(draft.performance.n, 'record'))} were tested.")
    without = tested.n - tested.events - ((tested.follow_up and tested.follow_up.censored) or 0)
    groups = (
        f" They came from {facts.n_groups:,} groups."
        if facts.n_groups and facts.n_groups < facts.n_rows
        else ""
    )
    return Judgement(
        PROBABLY if min(tested.events, without) >= _ENOUGH else PROBABLY_NOT,
        f"{tested.events:,} records with the outcome and {without:,} without were tested.{groups} A common rule asks for "
        f"{_ENOUGH} of each.",
    )


def _leakage(draft: Draft) -> Judgement:
    if draft.is_given:
        return Judgement(NOT_APPLICABLE, "The data were not split to develop a model.")
    if evidence := _fired(draft, "patient_overlap", "train_test_overlap"):
        return Judgement(PROBABLY_NOT, evidence)
    return Judgement(
        PROBABLY, "All fitting used training records alone, and no check found a patient on both sides."
    )


def _resampling(draft: Draft) -> Judgement:
    manifest = draft.view.run.manifest
    if draft.is_given or draft.view.facts.n_splits == 1:
        return Judgement(NOT_APPLICABLE, "The model's performance was not measured by resampling.")
    evidence = "Filling in, selecting, tuning and fitting were repeated in each split."
    if manifest["recommended_by_rule"]:
        return Judgement(
            PROBABLY,
            f"{evidence} The choice between models was repeated in a bootstrap of their predictions.",
        )
    if manifest["focal_choice"]["saw_test_rows"]:
        return Judgement(PROBABLY_NOT, f"{evidence} The choice between models was not.")
    return Judgement(YES, evidence)


def _measures(draft: Draft) -> Judgement:
    has_calibration = CALIBRATION_SLOPE.name in draft.performance.estimates
    kinds = ["discrimination" if draft.view.facts.classes else "accuracy", *["calibration"] * has_calibration]
    kinds += ["net benefit"] * has_net_benefit(draft.view, draft.model)
    return Judgement(YES if has_calibration else PROBABLY_NOT, sentence(f"The results give {joined(kinds)}"))
