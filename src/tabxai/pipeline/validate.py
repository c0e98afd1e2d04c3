"""`tabxai validate` as a preset."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tabxai.core.errors import InputError, listed
from tabxai.core.hashing import digest
from tabxai.core.options import as_tuple, column_names
from tabxai.core.patients import fewest_shown
from tabxai.core.wording import joined
from tabxai.data.follow_up import horizons_of
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.repeated.load import landmarks_of
from tabxai.models.adapters.adapt import category_columns
from tabxai.models.equation.file import to_toml
from tabxai.models.learners.base import Learner
from tabxai.models.recalibration import link_of
from tabxai.models.storage import can_store
from tabxai.pipeline.calculators import about_calculators, with_calculators
from tabxai.pipeline.equations import with_equations
from tabxai.pipeline.given_models import given_models
from tabxai.pipeline.keeping import Keeper
from tabxai.pipeline.preset import Preset
from tabxai.results.answer.grave import cautions_for_use
from tabxai.results.assemble import Scope
from tabxai.results.checks.run_all import CHECKS
from tabxai.results.records import (
    AddedValueRow,
    CaseMixRow,
    CheckRow,
    NoteRow,
    PerformanceRow,
    SampleSizeRow,
    UpdateRow,
)
from tabxai.results.run import Run
from tabxai.results.store.models import HOLDS, model_bytes, read_model
from tabxai.results.tables.updating import added_value_rows, case_mix_rows, update_rows
from tabxai.scoring.status import required
from tabxai.study.added_value import added_value
from tabxai.study.config.resolve import Study
from tabxai.study.config.study_file import SeveralDatasets
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.given.base import Given, position_in
from tabxai.study.given.own import OwnModel
from tabxai.study.given.published import GivenEquation
from tabxai.study.given.stored import StoredModel
from tabxai.study.keeping import KeptModel
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.keys import Keys
from tabxai.study.track_record import TrackRecord
from tabxai.study.updated_models import as_kept, refittable_terms, risk_equation, updated
from tabxai.study.updating import NONE, Update, Updates, margins_of, updates_of
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Multiclass, Survival

_EXPLAINERS = ("shap", "random", "global")


class _Updated(NamedTuple):
    updates: Updates
    kept: KeptModel


class Validate(Preset):
    folder_suffix: ClassVar[str] = "-validation"

    def __init__(self, settings: Mapping[str, Any]) -> None:
        """`settings` holds the options of `ValidationOptions`."""
        self.settings = settings

    def study(self, source: Any, given: Mapping[str, Any]) -> Study:
        asked = horizons_of(
            DataOptions.of({name: given[name] for name in ("duration", "horizon") if name in given})
        )
        models = given_models(self.settings, list(asked), allow_pickle=bool(given.get("allow_pickle")))
        if asked[1:]:
            raise InputError(f"Only `tabxai run` takes several horizons; got {listed(asked)}. Give one.")
        horizon = {} if asked or given.get("duration") is None else _default_horizon(models)
        given, fixed = _with_timeline(given, models), {"models": "logistic", "refits": 0}
        study = super().study(
            SeveralDatasets([{"data": source}]), {"explainers": _EXPLAINERS, **horizon, **given, **fixed}
        )
        added = tuple(map(str, as_tuple(self.settings.get("add"))))
        (table,), models = study.sources, _knowing_others(models, added)
        titles = [model.title for model in models.values()]
        return replace(
            study,
            config=replace(study.config, model=tuple(models), models=tuple(models), test_size=None),
            named=frozenset({"explainers", "metrics"} & set(given)),
            sources=(replace(table, options=_with_columns(table.options, models, added)),),
            learners={
                name: Learner(title=f"{title} ({name})" if titles.count(title) > 1 else title)
                for name, title in zip(models, titles, strict=True)
            },
            given=models,
            validates=True,
            preset_settings={
                "add": added,
                "given": {name: _identity(model) for name, model in models.items()},
            },
        )

    def check(self, study: Study, cohort: Cohort) -> None:
        data = cohort.dataset
        if isinstance(data.task, Multiclass):
            raise InputError(
                f"validate checks a risk or a quantity, and {data.target!r} has {data.task.describe_outcome()}. "
                "Name the values that count as the outcome with --positive, or give --task regression."
            )
        for marker in self._markers(study, cohort):
            if len(np.unique(data.X[~np.isnan(data.X[:, marker]), marker])) < 2:
                raise InputError(
                    f"--add {data.schema.names[marker]!r} has fewer than two different values. Leave it out."
                )

    def scope(self, study: Study) -> Scope:
        # A column of predicted risks would always be flagged as leaking.
        return Scope(checks=[code for code in CHECKS if code != "leaking_column"])

    def finish(self, run: Run, output: StudyOutput, keys: Keys, executor: Executor) -> Run:
        study, tables = output.study, {kind: list[Any]() for kind in (UpdateRow, AddedValueRow, CaseMixRow)}
        by_model: dict[tuple[str, str], _Updated] = {}
        pooled: list[CaseMixRow] = []  # a stored model's means are those of all its landmarks
        for cohort in output.cohorts:
            data, markers = cohort.dataset, self._markers(study, cohort)
            for name, given in study.given.items():
                tested = required(output.predictions[cohort.name, name])
                by_model[cohort.name, name] = result = _updated(study, cohort, given, tested, executor)
                tables[UpdateRow] += update_rows(cohort.name, name, result.updates)
                tables[CaseMixRow] += case_mix_rows(data, name, given.development)
                pooled += case_mix_rows(
                    replace(cohort.whole.dataset, name=cohort.name), name, given.development
                )
                if markers:
                    added = added_value(cohort, tested, markers, study.config.seed, executor)
                    columns = joined(f"“{data.schema.columns[marker].title}”" for marker in markers)
                    tables[AddedValueRow] += added_value_rows(cohort.name, name, columns, added)
        # Riley's criteria are for developing a model.
        run = replace(
            run, tables={name: table for name, table in run.tables.items() if name != SampleSizeRow.table}
        )
        for kind, rows in tables.items():
            run = run.with_rows(kind, rows) if rows else run
        run = run.with_rows(CheckRow, [*run.rows(CheckRow), *_same_rows(pooled)])
        return _with_models(_with_best_recommended(run, by_model), output, by_model)

    def keeper(self, study: Study, keys: Keys, cohorts: list[Cohort], run: Run) -> Keeper:
        return _UpdatedKeeper(study, keys, cohorts, run)

    def _markers(self, study: Study, cohort: Cohort) -> list[int]:
        schema = cohort.dataset.schema
        finder = Finder(list(schema.names), "the features")
        return [
            position_in(schema, name)
            for name in finder.several("column to add", study.preset_settings["add"])
        ]


def _default_horizon(models: Mapping[str, Given]) -> dict[str, float]:
    known = [set(model.horizons) for model in models.values() if model.horizons]
    if len(common := set.intersection(*known) if known else set()) != 1:
        times = (
            f" The models have {joined(f'{time:g}' for time in sorted(set.union(*known)))}." if known else ""
        )
        raise InputError(f"Give --horizon the time by which the risk is predicted.{times}")
    return {"horizon": common.pop()}


def _with_timeline(given: Mapping[str, Any], models: Mapping[str, Given]) -> Mapping[str, Any]:
    """A stored model of repeated measurements brings its landmarks, and the names of the patient and the time."""
    stored = (model.kept.intake.timeline for model in models.values() if isinstance(model, StoredModel))
    if not (timelines := [timeline for timeline in stored if timeline]):
        return given
    first = timelines[0]
    common = [time for time in first.landmarks if all(time in other.landmarks for other in timelines)]
    given = {"group": first.group, "when": first.when, "landmark": common or first.landmarks, **given}
    for timeline in timelines:
        timeline.check_landmarks(landmarks_of(DataOptions.of(given)))
    return given


def _knowing_others(models: Mapping[str, Given], added: tuple[str, ...]) -> dict[str, Given]:
    """Tell each user's model which columns are there only for --add or for other models, so that it leaves them out."""
    names = [
        *column_names(list(added), ()),
        *added,
        *(name for model in models.values() for name in model.columns or ()),
    ]
    return {
        name: replace(model, others=[other for other in names if other not in (model.columns or ())])
        if isinstance(model, OwnModel)
        else model
        for name, model in models.items()
    }


def _with_columns(options: DataOptions, models: Mapping[str, Given], added: tuple[str, ...]) -> DataOptions:
    needed_by = {
        column: f"the model {name!r}" for name, model in models.items() for column in model.columns or ()
    }
    own_models = [model for model in models.values() if isinstance(model, OwnModel)]
    takes_all = not options.features and any(model.columns is None for model in own_models)
    return replace(
        options,
        features=() if takes_all else (*options.features, *needed_by, *added),
        needed_by=needed_by,
        verbatim=bool(own_models),
        categories=tuple(column for model in own_models for column in category_columns(model.estimator)),
    )


def _identity(model: Given) -> str:
    """A hash of what shows in the results but not in the model's predictions: title, development facts and equation."""
    text = to_toml(model.equation) if isinstance(model, GivenEquation) else ""
    return digest(model.title, vars(model.development), text)[:12]


def _updated(study: Study, cohort: Cohort, given: Given, tested: Predictions, executor: Executor) -> _Updated:
    data, floor = cohort.dataset, margins_of(tested)[1]
    kept, rows = as_kept(given, data, study.sources[0].options, tested.task, floor)
    updates = updates_of(cohort, tested, refittable_terms(kept, rows), study.config.seed, executor)
    step = updates.recommended
    held_out, fewest = step.held_out, fewest_shown(study.config.min_cell)
    predicted, weights = (
        held_out.outputs[:, held_out.task.reported_outputs],
        held_out.task.weighted(held_out.y).weights,
    )
    record = TrackRecord.of(
        data.task, held_out.task.targets(held_out.y), predicted, weights, held_out.clusters, fewest
    )
    return _Updated(
        updates, replace(updated(kept, rows, data, step.name, step.update, floor), track_record=record)
    )


def _same_rows(case_mix: list[CaseMixRow]) -> Iterator[CheckRow]:
    for key in dict.fromkeys((row.dataset, row.model) for row in case_mix):
        rows = [row for row in case_mix if (row.dataset, row.model) == key and not row.is_outcome]
        if len(rows) > 1 and all(map(_is_same_but_for_rounding, rows)):
            message = "These rows have the very means of the rows from which the model was made."
            yield CheckRow(
                *key, "train_test_overlap", message, "Validate it on patients whom it has not seen.", message
            )


def _is_same_but_for_rounding(row: CaseMixRow) -> bool:
    return math.isclose(row.development, row.validation, rel_tol=1e-5, abs_tol=0.00051 if row.level else 1e-9)


def _with_best_recommended(run: Run, by_model: Mapping[tuple[str, str], _Updated]) -> Run:
    """Of several models, the one that predicts best once each is updated."""

    def loss(key: tuple[str, str]) -> float:
        held_out = by_model[key].updates.recommended.held_out
        return held_out.task.proper_losses(held_out.y, held_out.outputs)[0]

    best = {
        dataset: min((key for key in by_model if key[0] == dataset), key=loss)[1] for dataset, _ in by_model
    }
    rows = (replace(row, recommended=row.model == best[row.dataset]) for row in run.rows(PerformanceRow))
    return replace(run, manifest={**run.manifest, "recommended": best}).with_rows(PerformanceRow, rows)


def _with_models(run: Run, output: StudyOutput, by_model: Mapping[tuple[str, str], _Updated]) -> Run:
    study, data = output.study, {cohort.name: cohort.dataset for cohort in output.cohorts}
    files, entries, equations, notes = dict[str, bytes](), [], {}, run.rows(NoteRow)
    for (dataset, name), (updates, kept) in by_model.items():
        file, step, task = "", updates.recommended, kept.model.task
        if not isinstance(study.given[name], OwnModel) and can_store(kept.model):
            files[file := f"models/{len(files):03d}.npz"] = model_bytes(kept)
            equation = kept.equation and replace(kept.equation, name=kept.title)
        elif step.name != NONE:
            plain = replace(risk_equation("risk", task, updates.floor), name=kept.title)
            equation = plain.updated(
                task.horizon if isinstance(task, Survival) else 0, step.update.intercept, step.update.slope
            )
            note = "It cannot be stored without its code. Its equation updates its predictions, as a column `risk`."
            notes.append(NoteRow.of(dataset, name, "", note))
        else:
            equation = None
        if equation:
            equations[dataset, name] = to_toml(equation)
        mended = () if step.name == NONE else ("miscalibrated",)
        checks = [
            check for check in run.rows(CheckRow) if check.dataset == dataset and check.code not in mended
        ]
        entries.append(
            {
                "dataset": dataset,
                "model": name,
                "file": file,
                "cautions": cautions_for_use(checks, name),
                "floor": updates.floor,
            }
        )
    run = replace(run, manifest={**run.manifest, "stored_models": entries}, stored_models=files)
    stored = [key for key, entry in zip(by_model, entries, strict=True) if entry["file"]]
    run = with_calculators(run, {key: (by_model[key].kept, data[key[0]]) for key in stored})
    notes += [
        NoteRow.of(name, "", "", " ".join([HOLDS, *about_calculators(run, name)])) for name in data if files
    ]
    return _with_origins(with_equations(run.with_rows(NoteRow, notes), equations), study, by_model)


def _with_origins(run: Run, study: Study, by_model: Mapping[tuple[str, str], _Updated]) -> Run:
    """Add each published equation as it was before its update, which a paper prints beside the new one."""
    entries = []
    for entry in run.manifest["equations"]:
        given, step = (
            study.given[entry["model"]],
            by_model[entry["dataset"], entry["model"]].updates.recommended,
        )
        before = to_toml(given.equation) if isinstance(given, GivenEquation) and step.name != NONE else ""
        entries.append({**entry, "is_published": isinstance(given, GivenEquation), "before": before})
    return replace(run, manifest={**run.manifest, "equations": entries})


class _UpdatedKeeper(Keeper):
    """It hands out each model with its recommended update."""

    def __init__(self, study: Study, keys: Keys, cohorts: list[Cohort], run: Run) -> None:
        super().__init__(study, keys, cohorts)
        self._run = run

    def _kept(self, cohort: Cohort, name: str) -> KeptModel:
        run, data, key = self._run, cohort.dataset, (cohort.name, name)
        entry = next(
            entry for entry in run.manifest["stored_models"] if (entry["dataset"], entry["model"]) == key
        )
        if entry["file"]:
            return read_model(run.stored_models[entry["file"]])
        step = next(row for row in run.rows(UpdateRow) if (row.dataset, row.model) == key and row.recommended)
        task = super()._kept(cohort, name).model.task
        kept, rows = as_kept(
            self._study.given[name], data, self._study.sources[0].options, task, entry["floor"]
        )
        return updated(
            kept, rows, data, step.step, Update(link_of(task), step.intercept, step.slope), entry["floor"]
        )
