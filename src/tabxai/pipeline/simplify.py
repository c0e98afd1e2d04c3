"""`tabxai simplify` as a preset."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from tabxai.core.errors import InputError, check_whole
from tabxai.core.options import column_names
from tabxai.models.equation.file import to_toml
from tabxai.pipeline.calculators import with_calculators
from tabxai.pipeline.equations import with_equations
from tabxai.pipeline.preset import OneTablePreset
from tabxai.results import records
from tabxai.results.answer.grave import cautions_for_use
from tabxai.results.answer.small_model import NOTHING, has_signal
from tabxai.results.checks.run_all import DATA_CHECKS
from tabxai.results.claims.associations import association_rows
from tabxai.results.claims.sentences import signal_methods
from tabxai.results.records import AssociationRow, CheckRow, PerformanceRow
from tabxai.results.run import HELD_OUT, SMALL_MODEL, Run
from tabxai.results.store.models import model_bytes
from tabxai.selection.simple.search import MOST_FEATURES
from tabxai.selection.simple.terms import FEWEST_FOR_A_TERM
from tabxai.study.config.resolve import Study
from tabxai.study.config.thresholds import ThresholdRule
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.keys import Keys
from tabxai.study.simplifying import BLACK_BOXES, COX, LOGISTIC, SIMPLE, Simplifying, simplified
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Procedure
from tabxai.study.validation.procedures import WithThreshold
from tabxai.tasks import Binary

_MODEL_FILE = "models/000.npz"


class Simplify(OneTablePreset):
    kind: ClassVar[str] = SMALL_MODEL
    folder_suffix: ClassVar[str] = "-simple"
    models: ClassVar[tuple[str, ...]] = (SIMPLE, LOGISTIC, *BLACK_BOXES)
    shared_tables = (
        *OneTablePreset.shared_tables,
        *(
            records.SiteRow,
            records.SiteSummaryRow,
            records.TransportRow,
            records.SampleRow,
            records.SampleSizeRow,
        ),
        *(records.CalibrationRow, records.RiskRow, records.NetBenefitRow, records.ModelDifferenceRow),
    )
    checks: ClassVar[tuple[str, ...]] = (
        *DATA_CHECKS,
        "no_better_than_base_rate",
        "miscalibrated",
        "implausibly_good",
    )

    def models_for(self, given: Mapping[str, Any]) -> tuple[str, ...]:
        """The regression on all features is of the small model's own kind."""
        return (SIMPLE, COX, *BLACK_BOXES) if "duration" in given else self.models

    def check(self, study: Study, cohort: Cohort) -> None:
        data, procedure = cohort.dataset, self._procedure(study, cohort)
        if not isinstance(data.task, Binary):
            raise InputError(
                f"simplify predicts a risk, and {data.target!r} is {data.task.describe_outcome()}. "
                "Name the values that count as the outcome with --positive, or use tabxai select."
            )
        check_whole("--max-features", procedure.max_features, low=max(1, len(set(procedure.force))))
        procedure.search(data, study.config.seed).make_plan()

    def procedures(self, study: Study, keys: Keys, cohort: Cohort) -> dict[str, Procedure]:
        rule = ThresholdRule("number", _threshold(study, cohort), is_explicit=True)
        small = WithThreshold(self._procedure(study, cohort), rule)
        return super().procedures(study, keys, replace(cohort, threshold=rule)) | {SIMPLE: small}

    def finish(self, run: Run, output: StudyOutput, keys: Keys, executor: Executor) -> Run:
        study, (cohort,) = output.study, output.cohorts
        with executor.progress.step("Fitting the model to keep"):
            facts, tables, kept = simplified(
                output, self._procedure(study, cohort), _threshold(study, cohort)
            )
        associations = association_rows(cohort, study.config.min_cell, study.config.seed)
        tables |= {
            HELD_OUT: run.tables[PerformanceRow.table],
            AssociationRow.table: AssociationRow.to_frame(associations),
        }
        facts["association_methods"] = list(signal_methods(cohort))
        cautions = cautions_for_use(run.rows(CheckRow), SIMPLE)
        manifest = {
            **run.manifest,
            "stored_models": [
                {"dataset": cohort.name, "model": SIMPLE, "file": _MODEL_FILE, "cautions": cautions}
            ],
            "cautions": [] if has_signal(facts, tables) else [NOTHING],
        }
        run = replace(run, manifest=manifest, stored_models={_MODEL_FILE: model_bytes(kept)})
        run = with_calculators(
            run, {(cohort.name, SIMPLE): (kept, cohort.dataset.take(cohort.development.train))}
        )
        equations = {(cohort.name, SIMPLE): to_toml(kept.equation)} if kept.equation else {}
        return self.with_own(with_equations(run, equations), facts, tables)

    def _procedure(self, study: Study, cohort: Cohort) -> Simplifying:
        force, most = (
            column_names(self.settings["force"] or [], cohort.dataset.schema.names),
            self.settings["max_features"],
        )
        fewest = max(FEWEST_FOR_A_TERM, study.config.min_cell)
        return Simplifying(MOST_FEATURES if most is None else most, tuple(force), fewest)


def _threshold(study: Study, cohort: Cohort) -> float:
    """The one that was given, or else the prevalence as it is printed."""
    if study.threshold.is_explicit:
        return study.threshold.value
    data = cohort.dataset
    return float(f"{data.task.constant_outputs(data.y[cohort.development.train])[1]:.3g}")
