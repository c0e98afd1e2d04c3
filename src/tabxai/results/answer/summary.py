"""The first screen: the questions that a reader came with, each answered in a few sentences."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from tabxai.core.wording import counted, opening, with_article
from tabxai.results.answer import small_model
from tabxai.results.answer.concerns import concerns
from tabxai.results.answer.explainers import Reliance, reliances_beside
from tabxai.results.answer.grades import with_interval
from tabxai.results.answer.history import history_words
from tabxai.results.answer.model import benefit_words, calibration_words, close_choice_words, ranking_words
from tabxai.results.answer.predictors import predictor_words
from tabxai.results.answer.sites import calibration_at_sites, small_sites_words
from tabxai.results.answer.steps import Step, steps
from tabxai.results.answer.transport import transport_words
from tabxai.results.answer.validation import (
    accuracy_words,
    added_value_words,
    case_mix_words,
    comparison_words,
    updating_words,
)
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import NetBenefitRow, PerformanceRow
from tabxai.results.run import SMALL_MODEL
from tabxai.scoring.status import MEASURED

MODEL, PREDICTORS = "How good is the model?", "What predicts the outcome?"
EXPLANATIONS, WORRIES, STEPS = "Can the explanations be trusted?", "What is wrong?", "What next?"
NO_WORRY = "No check found a problem, which does not prove that there is none."
SOME_FOLDER = PurePath("FOLDER")  # a page is shared, so it names no path


class Answer(NamedTuple):
    """The first screen's content for one leading model."""

    findings: dict[str, str]  # by question
    explainers: list[Reliance]
    worries: str
    steps: list[Step]


def answer(
    results: DatasetResults,
    model: str,
    folder: PurePath = SOME_FOLDER,
    earlier: Sequence[DatasetResults] = (),
) -> Answer:
    """`earlier` are the same table's other horizons or landmarks, which then get one sentence each."""
    explainers, worries = reliances_beside(results, model), concerns(results, model)
    return Answer(
        findings(results, model, earlier),
        explainers,
        " ".join(concern.worry for concern in worries) or NO_WORRY,
        steps(results, model, worries, explainers, folder),
    )


def findings(results: DatasetResults, model: str, earlier: Sequence[DatasetResults] = ()) -> dict[str, str]:
    """The answers, by question. A question without an answer is left out."""
    ranking = [ranking_words(results, model), small_sites_words(results, model)]
    by_question = (
        _of_given(results, model, ranking) if results.run.validates else _of_new(results, model, ranking)
    )
    by_question[MODEL] += _earlier(earlier, model)  # last, or what follows would seem to be about them
    texts = {question: " ".join(filter(None, sentences)) for question, sentences in by_question.items()}
    return {question: text for question, text in texts.items() if text}


def _of_given(results: DatasetResults, model: str, ranking: list[str]) -> dict[str, list[str]]:
    is_risk = bool(results.facts.classes)
    return {
        MODEL: [f"This is about “{results.model_title(model)}”.", *ranking, comparison_words(results, model)],
        f"Are its {'risks' if is_risk else 'predictions'} right?": [accuracy_words(results, model)],
        "Does using it do good?": [benefit_words(results, model)],
        "Are these patients like its own?": [case_mix_words(results, model)],
        "Should it be updated?": [updating_words(results, model)],
        "Do the new columns help?": [added_value_words(results, model)],
        "Do its predictors hold here?": [transport_words(results, model)],
    }


def _of_new(results: DatasetResults, model: str, ranking: list[str]) -> dict[str, list[str]]:
    run, at_sites = results.run, calibration_at_sites(results, model)
    is_small = run.kind == SMALL_MODEL
    return {
        MODEL: [
            small_model.introduction(run.facts, run.tables) if is_small else _introduction(results, model),
            *ranking,
            *(small_model.rivals(run.facts, run.tables) if is_small else ()),
            at_sites[1] if at_sites else calibration_words(results.performance(model)),
            benefit_words(results, model) * _has_intervals(results),
            history_words(results),
        ],
        PREDICTORS: [predictor_words(results, model)],
        "Do the predictors hold elsewhere?": [transport_words(results, model)],
        EXPLANATIONS: small_model.about_the_equation(run.facts, run.tables) if is_small else [],
    }


def _has_intervals(results: DatasetResults) -> bool:
    """Whether net benefit has intervals. Folders of earlier formats have only its estimates."""
    return bool(results.table(NetBenefitRow)["gain_low"].notna().any())


def _introduction(results: DatasetResults, model: str) -> str:
    title = with_article(results.model_title(model))
    if not (results.run.manifest["recommended_by_rule"] and results.performance(model).recommended):
        return f"This is about {title}."
    if results.facts.selected_from:
        return f"This is about {title}, which was recommended on all features."
    n_models = sum(row.status == MEASURED for row in results.rows(PerformanceRow))
    choice = f"Of {counted(n_models, 'model')}, we recommend {title}, the simplest that does about as well as the best."
    return f"{choice} {close_choice_words(results)}".strip()


def _earlier(earlier: Sequence[DatasetResults], model: str) -> Iterator[str]:
    for each in earlier:
        measure = each.task.discrimination
        yield f"{opening(each.moment)}, the {measure.title} is {with_interval(each.performance(model).estimate(measure))}."
