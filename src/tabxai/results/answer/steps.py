"""What to do next, with commands that work as they stand."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from tabxai.results.answer.concerns import Concern
from tabxai.results.answer.explainers import RELY, Reliance
from tabxai.results.answer.model import is_at_chance
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct
from tabxai.results.records import ClaimRow
from tabxai.results.run import RUN
from tabxai.tasks import Multiclass

_MOST_REMEDIES = 2
_OF_THE_OUTCOME = ("target", "positive", "duration", "start", "censored")


class Step(NamedTuple):
    advice: str
    command: str = ""


def steps(
    results: DatasetResults,
    model: str,
    concerns: Sequence[Concern],
    explainers: Sequence[Reliance],
    folder: PurePath,
) -> list[Step]:
    remedies = distinct(concern.remedy for concern in concerns if concern.remedy)
    advised = [Step(remedy) for remedy in remedies[:_MOST_REMEDIES]]
    if is_at_chance(results, model):
        return advised
    is_off = any(concern.code == "miscalibrated" for concern in concerns)
    if not (advised or results.run.validates):
        advised += [*_further_work(results, model, explainers, folder, is_off=is_off)][:1]
    if results.stores(model) and (results.run.validates or not is_off):
        words = [
            "tabxai",
            "explain",
            str(folder),
            "NEW_PATIENTS",
            *_measurements(results),
            "--out",
            "NEW_FOLDER",
        ]
        advised.append(Step("Predict new patients:", shlex.join(words)))
    return [*advised, Step("Draft the paper:", shlex.join(["tabxai", "report", str(folder), "--manuscript"]))]


def _further_work(
    results: DatasetResults, model: str, explainers: Sequence[Reliance], folder: PurePath, *, is_off: bool
) -> Iterator[Step]:
    settings, command = results.run.manifest["settings"], _validation(results, model, folder)
    if is_off:
        advice = "Recalibrate it for the patients on whom it will be used"
        yield (
            Step(f"{advice}:", command)
            if command
            else Step(f"{advice}. tabxai validate does that for a model that was stored with --save-model.")
        )
    if results.run.kind == RUN and not results.rows(ClaimRow) and not settings.get("refits"):
        yield Step("Add --refits 20 to learn what predicts the outcome.")
    has_controls = any(map(results.is_control, results.run.explainers))
    if explainers and not has_controls and not any(entry.verdict == RELY for entry in explainers):
        yield Step("Add random and global to --explainers, so that the others can be tested against them.")
    if results.source["test"] is None and not results.facts.sites:
        advice = "Test it on patients from another place or time"
        yield Step(f"{advice}:", command) if command else Step(f"{advice}, by adding --test FILE.")


def _measurements(results: DatasetResults) -> list[str]:
    return ["--measurements", "THEIR_MEASUREMENTS"] * (results.source.get("measurements") is not None)


def _validation(results: DatasetResults, model: str, folder: PurePath) -> str:
    """The `tabxai validate` command for the model, or "" if the folder holds nothing that one short command
    could check.
    """
    if isinstance(results.task, Multiclass):
        return ""
    words, entry = ["tabxai", "validate", "OTHER_PATIENTS"], results.equation(model)
    # One stored model serves all of its landmarks.
    is_alone = len({(each.stack or each.name, each.horizon) for each in results.run.datasets}) == 1
    if results.stores(model) and is_alone and results.performance(model).recommended:
        words += ["--model", str(folder)]
    elif entry and not results.facts.landmarks:
        words += ["--equation", str(folder / entry["file"])]
    else:
        return ""
    words += _measurements(results)
    for name in _OF_THE_OUTCOME:
        option = results.source.get(name)
        for value in option if isinstance(option, list) else [] if option is None else [option]:
            words += [f"--{name}", str(value)]
    return shlex.join(words)
