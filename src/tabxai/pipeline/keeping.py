"""Handing out a run's models, and storing them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError, NotApplicableError, check_choice, listed
from tabxai.core.memo import Memo
from tabxai.core.patients import fewest_shown, patients_of
from tabxai.data.dataset import Dataset
from tabxai.models.model import Model
from tabxai.models.storage import can_store
from tabxai.pipeline.calculators import about_calculators, with_calculators
from tabxai.results.answer.grave import cautions_for_use
from tabxai.results.records import CheckRow, NoteRow, PerformanceRow
from tabxai.results.run import Run
from tabxai.results.store.models import HOLDS, model_bytes
from tabxai.scoring.status import MEASURED, Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.refitting import half_splits, refit_trials
from tabxai.study.keeping import KeptModel
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.halves import Halves
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import procedures
from tabxai.study.track_record import TrackRecord
from tabxai.study.validation.loop import Trial
from tabxai.tasks import Survival


class Keeper:
    """Trains a model again when it is asked for, so that a run need not hold them all."""

    def __init__(self, study: Study, keys: Keys, cohorts: list[Cohort]) -> None:
        self._study, self._keys = study, keys
        self._cohorts = {cohort.name: cohort for cohort in cohorts}
        self._memo = Memo()

    def __call__(self, dataset: str, name: str) -> KeptModel:
        check_choice("data set", dataset, self._cohorts)
        check_choice("model", name, self._study.learners)
        cohort = self._cohorts[dataset]
        with threadpool_limits(1):
            return self._memo.get((cohort.whole.name, name), lambda: self._kept(cohort, name))

    def _kept(self, cohort: Cohort, name: str) -> KeptModel:
        study, data, learner = self._study, cohort.whole.dataset, self._study.learners[name]
        trial = Trial(
            procedures(study, self._keys, cohort)[name], cohort.whole.development, study.config.seed
        )
        try:
            model = trial.fit(study.config.n_jobs)
        except Exception as error:
            raise InputError(f"The model {name!r} could not be trained: {Problem.of(error).note}") from error
        source = next(source for source in study.sources if source.name == cohort.name)
        return KeptModel.of(
            learner.titles.get(data.task.kind, learner.title), model, data, source.options, trial.split.train
        )

    def _refits(self, cohort: Cohort, name: str) -> list[Model]:
        """The refits on halves of the rows, which the claims about features rest on."""
        config = self._study.config
        try:
            splits = (
                half_splits(cohort, Halves.of(cohort, config.refits, config.seed)) if config.refits else []
            )
        except NotApplicableError:
            return []
        return [trial.fit() for trial in refit_trials(self._study, self._keys, name, splits)]

    def _track_record(self, run: Run, row: PerformanceRow) -> TrackRecord:
        """Build the track record from the run's table of predictions, since a finished run may be asked to store models."""
        cohort, tested = self._cohorts[row.dataset], run.tables["predictions"]
        data = cohort.dataset
        tested = tested[(tested["dataset"] == row.dataset) & (tested["model"] == row.model)]
        outcomes, predicted = (
            tested[name].to_numpy().reshape(len(data.task.reported_outputs), -1).T
            for name in ("outcome", "prediction")
        )
        tested = tested[: len(outcomes)]
        rows = cohort.tested[pd.Index(data.row_numbers[cohort.tested]).get_indexer(tested["row"])]
        patients = patients_of(data.groups, len(data.y))[rows]
        weights = tested["weight"].to_numpy() if isinstance(data.task, Survival) else np.ones(len(tested))
        return TrackRecord.of(
            data.task, outcomes, predicted, weights, patients, fewest_shown(self._study.config.min_cell)
        )

    def __reduce__(self) -> Any:
        return type(None), ()  # a user's models and the progress bar may not pickle, and results should

    def with_stored_models(self, run: Run) -> Run:
        files: dict[str, bytes] = {}
        entries: list[dict[str, Any]] = []
        stored: dict[tuple[str, str], tuple[KeptModel, Dataset]] = {}
        notes = run.rows(NoteRow)
        for row in (row for row in run.rows(PerformanceRow) if row.dataset in self._cohorts):
            learner, file = self._study.learners[row.model], ""
            is_candidate = row.status == MEASURED and learner.fit is not None and not learner.family
            if is_candidate and can_store((kept := self(row.dataset, row.model)).model):
                refit = partial(self._refits, whole := self._cohorts[row.dataset].whole, row.model)
                refits = self._memo.get((whole.name, row.model, "refits"), refit) if row.recommended else []
                file = f"models/{len(files):03d}.npz"
                kept = replace(
                    kept, refits=tuple(filter(can_store, refits)), track_record=self._track_record(run, row)
                )
                data = whole.dataset.take(whole.development.train)
                kept = kept.with_leaves_counted(patients_of(data.groups, len(data.y)))
                files[file], stored[row.dataset, row.model] = model_bytes(kept), (kept, data)
            checks = [check for check in run.rows(CheckRow) if check.dataset == row.dataset]
            cautions = cautions_for_use(checks, row.model)
            entries.append({"dataset": row.dataset, "model": row.model, "file": file, "cautions": cautions})
            if (stack := self._cohorts[row.dataset].stack) and (
                landmarks := self._cohorts[row.dataset].dataset.landmarks
            ):
                entries[-1] |= {"stack": stack.name, "landmark": float(landmarks.times[0])}
            if isinstance(task := self._cohorts[row.dataset].dataset.task, Survival):
                entries[-1]["n_earlier_horizons"] = len(task.earlier)
        run = replace(run, manifest={**run.manifest, "stored_models": entries}, stored_models=files)
        run = with_calculators(run, stored)
        for name in self._cohorts:
            lacking = [entry["model"] for entry in entries if entry["dataset"] == name and not entry["file"]]
            sentences = [HOLDS] if files else []
            sentences += (
                [f"These models cannot be stored in a form that runs no code: {listed(lacking)}."]
                if lacking
                else []
            )
            sentences += (
                ["The models of the selected features are not stored."] if self._study.config.select else []
            )
            notes.append(NoteRow.of(name, "", "", " ".join([*sentences, *about_calculators(run, name)])))
        return run.with_rows(NoteRow, notes)
