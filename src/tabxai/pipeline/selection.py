"""`tabxai select` as a preset."""

from typing import Any, ClassVar

from tabxai.core.options import column_names
from tabxai.pipeline.preset import OneTablePreset
from tabxai.results.answer.selection import fair_rival
from tabxai.results.checks.run_all import DATA_CHECKS
from tabxai.results.run import SELECTION, Run
from tabxai.study.config.resolve import Study
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.keys import Keys
from tabxai.study.selection import final_selection, sample_and_plan
from tabxai.study.selection_validation import held_out_methods, selection_costs
from tabxai.study.validation.executor import Executor


class Select(OneTablePreset):
    """Its settings are OFEE's parameters. The study's models show what the choice costs others."""

    kind: ClassVar[str] = SELECTION
    models: ClassVar[tuple[str, ...]] = ("logistic", "rf")
    checks: ClassVar[tuple[str, ...]] = tuple(DATA_CHECKS)

    def check(self, study: Study, cohort: Cohort) -> None:
        sample_and_plan(cohort.dataset, self._parameters(study, cohort))

    def finish(self, run: Run, output: StudyOutput, keys: Keys, executor: Executor) -> Run:
        study, (cohort,) = output.study, output.cohorts
        parameters = self._parameters(study, cohort)
        held_out, sets = held_out_methods(cohort, parameters, study.config.seed, executor)
        costs = selection_costs(output, sets, keys, executor)
        with executor.progress.step("Selecting on all development rows"):
            facts, tables = final_selection(cohort, parameters, sets)
        facts |= {
            "score_column": "score",
            "score": facts["parameters"]["performance"],
            "gain_over": fair_rival(held_out),
        }
        return self.with_own(run, facts, tables | held_out | {"costs": costs})

    def _parameters(self, study: Study, cohort: Cohort) -> dict[str, Any]:
        given = {
            name.removeprefix("ofee_"): value for name, value in self.settings.items() if value is not None
        }
        if "force" in given:
            given["force"] = column_names(given["force"], cohort.dataset.schema.names)
        return given | {"random_state": study.config.seed}
