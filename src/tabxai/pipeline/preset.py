"""A command as a preset of the one study. `Preset` itself is `tabxai run`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from tabxai.core.errors import InputError, listed
from tabxai.pipeline.equations import kept_equations, with_equations
from tabxai.pipeline.keeping import Keeper
from tabxai.results.assemble import Scope
from tabxai.results.records import (
    CheckRow,
    CohortRow,
    FollowUpRow,
    NoteRow,
    OptimismRow,
    PerformanceRow,
    Row,
    SubgroupPerformanceRow,
)
from tabxai.results.run import RUN, Facts, Run, Tables
from tabxai.study.config.resolve import Study, resolve
from tabxai.study.config.study_file import SeveralDatasets, gather
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import procedures
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Procedure


class Preset:
    kind: ClassVar[str] = RUN
    folder_suffix: ClassVar[str] = ""  # in the name of a default folder

    def study(self, source: Any, given: Mapping[str, Any]) -> Study:
        return resolve(*gather(source, given))

    def check(self, study: Study, cohort: Cohort) -> None:
        """Refuse, before any work, settings that do not fit the data."""
        if study.config.save_model and study.config.impute == "multiple" and np.isnan(cohort.dataset.X).any():
            raise InputError(
                "A model of --impute multiple cannot be stored. Leave out that flag, or --save-model."
            )

    def procedures(self, study: Study, keys: Keys, cohort: Cohort) -> dict[str, Procedure]:
        return procedures(study, keys, cohort)

    def keeper(self, study: Study, keys: Keys, cohorts: list[Cohort], run: Run) -> Keeper:
        """The object that hands out the finished run's models."""
        return Keeper(study, keys, cohorts)

    def scope(self, study: Study) -> Scope:
        return Scope(checks=study.profile.checks)

    def finish(self, run: Run, output: StudyOutput, keys: Keys, executor: Executor) -> Run:
        """Add what only this command gives."""
        return with_equations(run, kept_equations(output, keys, executor))


class OneTablePreset(Preset):
    """What `simplify` and `select` share: one table, five folds, no explainers, and tables of their own."""

    models: ClassVar[tuple[str, ...]]  # the first is the focal one
    checks: ClassVar[tuple[str, ...]]
    shared_tables: ClassVar[tuple[type[Row], ...]] = (CheckRow, NoteRow, CohortRow, FollowUpRow, OptimismRow)

    def __init__(self, settings: Mapping[str, Any]) -> None:
        """`settings` holds the options that only this command has, with None for one that was not given."""
        self.settings = settings

    def models_for(self, given: Mapping[str, Any]) -> tuple[str, ...]:
        return self.models

    def study(self, source: Any, given: Mapping[str, Any]) -> Study:
        folds = {} if given.keys() & {"test", "time", "sites"} else {"folds": 5}
        fixed = {"models": self.models_for(given), "focal": self.models[0], "refits": 0}
        shared = {
            name: value for name, value in given.items() if name != "bootstrap"
        }  # of the regressions only
        study = super().study(SeveralDatasets([{"data": source}]), {"seed": 0, **folds, **shared, **fixed})
        if len(study.sources) > 1:
            raise InputError(
                f"Only `tabxai run` takes several horizons; got {listed(given['horizon'])}. Give one."
            )
        config = replace(study.config, bootstrap=given.get("bootstrap"), explainers=(), metrics=())
        return replace(study, config=config, explainers=(), metrics=(), preset_settings=self.settings)

    def scope(self, study: Study) -> Scope:
        return Scope((*self.shared_tables, PerformanceRow, SubgroupPerformanceRow), self.checks)

    def with_own(self, run: Run, facts: Facts, tables: Tables) -> Run:
        """Replace the study's performance tables, which only the checks needed, with this command's facts and tables."""
        shared = {
            kind.table: run.tables[kind.table] for kind in self.shared_tables if kind.table in run.tables
        }
        return replace(
            run, manifest={**run.manifest, "facts": facts}, tables={**tables, **shared}, row_labels=None
        )
