"""The manuscript and its supplement."""

from collections.abc import Iterator

from tabxai.core.errors import InputError
from tabxai.report.contents import series_of, views_of
from tabxai.report.document import Block, Bullets, Document, Section
from tabxai.report.manuscript.abstract import abstract, conclusions, objective, title
from tabxai.report.manuscript.draft import Draft, gap, prose
from tabxai.report.manuscript.methods import methods, missing_shares
from tabxai.report.manuscript.results import results
from tabxai.report.manuscript.supplement import supplement
from tabxai.report.sections.overview import explained
from tabxai.results.answer.concerns import concerns
from tabxai.results.answer.model import close_choice_words
from tabxai.results.run import RUN, SMALL_MODEL, Run

_DRAFT = (
    "A draft. The marked passages are for the authors to write, and the authors answer for every sentence."
)


def manuscript(run: Run) -> tuple[Document, Document]:
    """The paper is about the first table and its recommended model, and the supplement has all."""
    if run.kind not in (RUN, SMALL_MODEL):
        raise InputError(f"A {run.kind} has no manuscript. Export its report, by leaving --manuscript out.")
    if not run.datasets:
        raise InputError(
            "This small model was stored by an earlier release, without the tables that a manuscript needs. "
            "Run tabxai simplify again, with another --out."
        )
    views = views_of(run, 0)
    series = series_of(views)[0]
    if not (models := explained(series[-1])):
        raise InputError(
            "The model that was to be explained has no results, so there is nothing to write up."
        )
    draft = Draft(run, series, models[0])
    # In this order, since references, tables and figures are numbered as they are met.
    sections = [
        Section("Abstract", abstract(draft)),
        Section(
            "Introduction",
            [
                gap(
                    "give the clinical context, the existing models, the intended users, and any known inequalities."
                ),
                *prose(objective(draft)),
            ],
        ),
        Section("Methods", methods(draft)),
        Section("Results", results(draft)),
        Section("Discussion", _discussion(draft)),
        Section(
            "Declarations",
            [
                gap(
                    "state the ethical approval and consent, the funding, any conflicts of interest, the protocol and "
                    "registration, access to the data and code, and how patients and the public were involved."
                )
            ],
        ),
        Section("References", [Bullets(draft.cited.works, numbered=True)]),
    ]
    paper = Document(title(draft), _DRAFT, sections)
    return paper, Document(f"{paper.title}: supplement", "", supplement(draft, views), prefix="S")


def _discussion(draft: Draft) -> list[Block]:
    return [
        *prose(*conclusions(draft)),
        gap("interpret this beside other studies, and discuss fairness, use in practice and the next steps."),
        Section(
            "Limitations",
            [
                *prose(*_limitations(draft)),
                gap("add the limits of the design, the setting and the measurements."),
            ],
        ),
    ]


def _limitations(draft: Draft) -> Iterator[str]:
    view, facts = draft.view, draft.view.facts
    yield from (concern.worry for concern in concerns(view, draft.model))
    if facts.n_splits == 1 and not (draft.is_given or draft.has_second_cohort):
        yield "The performance comes from one random split of the data."
    if missing_shares(view) and view.run.manifest["settings"].get("impute") != "multiple":
        yield "Missing values were not multiply imputed, and the model may do otherwise where other values are missing."
    if facts.landmarks and not facts.horizon:
        yield "The data did not say when the outcome occurred, so every patient counted as at risk at every landmark."
    if draft.is_small:
        yield "Another sample might lead to other predictors."
    elif close_choice := close_choice_words(view):
        yield close_choice
    yield "The associations are not causal effects, and the study does not show that using the model helps patients."
