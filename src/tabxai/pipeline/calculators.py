"""The calculators in a folder: one for each stored model that can be shared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tabxai.core.patients import fewest_shown, patients_of
from tabxai.core.wording import counted, joined, sentence
from tabxai.data.dataset import Dataset
from tabxai.models.learners.encoding import IS_MISSING, Encoding, fewest_set_apart
from tabxai.models.learners.spline_basis import SplineBasis
from tabxai.pipeline.equations import file_names
from tabxai.report.calculator.page import Calculator, calculator_page
from tabxai.results.answer.model import calibration_words, with_interval
from tabxai.results.records import PerformanceRow, UpdateRow
from tabxai.results.run import Run
from tabxai.study.keeping import KeptModel
from tabxai.study.updating import NONE
from tabxai.tasks import Binary, Survival

CALCULATOR = "calculator.html"

_MOST_NODES = 100_000  # a page with more tree nodes is over 10 MB, and takes a phone seconds for each answer

Stored = Mapping[tuple[str, str], tuple[KeptModel, Dataset]]  # by data set and model, with the model's rows


def with_calculators(run: Run, stored: Stored) -> Run:
    """Add a calculator for each of the run's `stored_models`. The recommended model's is `calculator.html`."""
    fewest = fewest_shown(run.manifest["settings"]["min_cell"])
    # A model of repeated measurements takes a patient's history, which no form holds.
    stored = {key: (kept, data) for key, (kept, data) in stored.items() if data.landmarks is None}
    last = next((dataset for dataset, _ in reversed(list(stored))), "")
    names = file_names(list(stored), (last, run.manifest["recommended"].get(last)), CALCULATOR)
    files, entries = dict(run.stored_models), []
    for model in run.manifest["stored_models"]:
        if (key := (model["dataset"], model["model"])) not in stored:
            continue
        kept, data = stored[key]
        entry = {
            "dataset": key[0],
            "model": key[1],
            "file": "",
            "source": "",
            "why_not": _why_not(kept, data, fewest, is_made_here=not run.validates),
        }
        if not entry["why_not"]:
            # The folder keeps a copy, so that it stays whole when the page is given away.
            entry |= {"file": names[key], "source": model["file"].removesuffix(".npz") + ".html"}
            files[entry["source"]] = calculator_page(_calculator(run, model, kept, data, fewest)).encode()
        entries.append(entry)
    return replace(run, manifest={**run.manifest, "calculators": entries}, stored_models=files)


def about_calculators(run: Run, dataset: str) -> Iterator[str]:
    """Sentences that name the calculators' files, and say why a model has none."""
    entries = [entry for entry in run.manifest["calculators"] if entry["dataset"] == dataset]
    if made := [f"{entry['file']} for {entry['model']!r}" for entry in entries if entry["file"]]:
        yield f"A calculator is made for sharing: {joined(made)}."
    yield from why_no_calculators(entries)


def why_no_calculators(entries: Sequence[Mapping[str, str]]) -> Iterator[str]:
    for why in dict.fromkeys(entry["why_not"] for entry in entries if entry["why_not"]):
        lacking = joined(dict.fromkeys(repr(entry["model"]) for entry in entries if entry["why_not"] == why))
        yield f"There is no calculator for {lacking}: {why}"


def _why_not(kept: KeptModel, data: Dataset, fewest: int, *, is_made_here: bool) -> str:
    patients, trees = patients_of(data.groups, len(data.y)), kept.trees
    outcomes = list(data.task.outcome_groups(data.y).values()) or [np.ones(len(data.y), dtype=bool)]
    if any(0 < len(np.unique(patients[has])) < fewest for has in outcomes):
        return f"fewer than {fewest} patients had one of the outcomes, and it would describe them."
    small = "The small model of `tabxai simplify` has one."
    if trees is not None and fewest > 1 and kept.smallest_leaf < fewest:
        return f"a leaf may describe fewer than {fewest} patients (--min-cell). {small}"
    if trees is not None and len(trees.forest.left) > _MOST_NODES:
        return f"the trees are too large for a page. {small}"
    if is_made_here and trees is None and isinstance(design := kept.model.design, Encoding | SplineBasis):
        marked = design.sources[design.levels == IS_MISSING]
        if any(fewest_set_apart(kept.training[:, feature], patients) < fewest for feature in marked):
            return f"the coefficient of a missing value would describe fewer than {fewest} patients (--min-cell). {small}"
    return ""


def _calculator(
    run: Run, entry: Mapping[str, Any], kept: KeptModel, data: Dataset, fewest: int
) -> Calculator:
    key = entry["dataset"], entry["model"]
    tested = next(row for row in run.rows(PerformanceRow) if (row.dataset, row.model) == key)
    update = next(
        (row for row in run.rows(UpdateRow) if (row.dataset, row.model) == key and row.recommended), None
    )
    if update is None:
        design = next(facts.split for facts in run.datasets if facts.name == key[0])
        origin = f"It was made from {_cohort_words(data)} It was tested by {sentence(design)}"
    else:
        origin = f"It was made from other patients, and tested on {_cohort_words(data)}"
        origin += (
            ""
            if update.step == NONE
            else " It was then updated to fit them, and tested again by cross-validation."
        )
        tested, means = replace(tested, estimates=update.estimates), data.task.constant_outputs(data.y)
        is_in_order = kept.model.task.reported_outputs == data.task.reported_outputs
        kept = replace(kept, baseline=means if is_in_order else means[::-1])
    measure = data.task.discrimination
    meaning = " An AUROC of 0.5 is a coin toss, and 1 is perfect." if measure.name == "auroc" else ""
    figure = f"In that test its {measure.title} was {with_interval(tested.estimate(measure))}, with its 95% interval."
    return Calculator(
        kept=kept,
        patients=patients_of(data.groups, len(data.y)),
        fewest=fewest,
        whom="it was made from" if update is None else "it was tested on",
        about=[
            origin,
            f"{figure}{meaning} {calibration_words(tested)}".strip(),
            "It may do worse in other places, at other times, or in other kinds of patients.",
        ],
        cautions=[
            *run.manifest.get("cautions", ()),
            *(f"When the model was tested: {caution}" for caution in entry["cautions"]),
        ],
    )


def _cohort_words(data: Dataset) -> str:
    n_patients, task = len(np.unique(patients_of(data.groups, len(data.y)))), data.task
    rows = f"{len(data.y):,} rows of " if n_patients < len(data.y) else ""
    whom = f"{rows}{counted(n_patients, 'patient')} in “{data.name}”"
    if not isinstance(task, Binary):
        return f"{whom}."
    by = f" by {task.horizon_words}" if isinstance(task, Survival) else ""
    return f"{whom}, with {counted(task.events(data.y).sum(), 'event')}{by}."
