"""Handing out a run's models, and storing them."""

from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from tabxai.core.errors import check_choice, listed
from tabxai.core.memo import Memo
from tabxai.models.storage import can_store
from tabxai.results.records import NoteRow, PerformanceRow
from tabxai.results.run import Run
from tabxai.results.store.models import HOLDS, model_bytes
from tabxai.scoring.status import MEASURED
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.keeping import KeptModel, kept_model, refitted
from tabxai.study.plan.splits import Cohort


class Keeper:
    """Trains a model again when it is asked for, so that a run need not hold them all."""

    def __init__(self, study: Study, cohorts: list[Cohort], executor: Executor) -> None:
        self._study, self._cohorts, self._executor, self._memo = (
            study,
            {own.name: own for own in cohorts},
            executor,
            Memo(),
        )

    def __call__(self, dataset: str, name: str) -> KeptModel:
        check_choice("data set", dataset, self._cohorts)
        check_choice("model", name, self._study.learners)
        with threadpool_limits(1):
            return self._memo.get(
                (dataset, name), lambda: kept_model(self._study, self._cohorts[dataset], name, self._executor)
            )

    def __reduce__(self) -> Any:
        return type(None), ()  # a user's models and the progress bar may not pickle, and results should

    def with_stored_models(self, run: Run) -> Run:
        files: dict[str, bytes] = {}
        entries, notes = [], run.rows(NoteRow)
        for row in (row for row in run.rows(PerformanceRow) if row.dataset in self._cohorts):
            learner, file = self._study.learners[row.model], ""
            is_candidate = row.status == MEASURED and learner.fit is not None and not learner.family
            if is_candidate and can_store((kept := self(row.dataset, row.model)).model):
                refits = refitted(self._study, self._cohorts[row.dataset], row.model) if row.focal else ()
                file = f"models/{len(files):03d}.npz"
                files[file] = model_bytes(replace(kept, refits=tuple(filter(can_store, refits))))
            entries.append({"dataset": row.dataset, "model": row.model, "file": file})
        for name in self._cohorts:
            lacking = [entry["model"] for entry in entries if entry["dataset"] == name and not entry["file"]]
            said = [HOLDS] if files else []
            said += (
                [f"These models cannot be stored in a form that runs no code: {listed(lacking)}."]
                if lacking
                else []
            )
            said += (
                ["The models of the selected features are not stored."] if self._study.config.select else []
            )
            notes.append(NoteRow(name, "", "", " ".join(said)))
        run = replace(run, manifest={**run.manifest, "stored_models": entries}, stored_models=files)
        return run.with_rows(NoteRow, notes)
