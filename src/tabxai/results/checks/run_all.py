"""Running every check."""

import inspect
from collections.abc import Callable, Collection, Iterator
from types import ModuleType

from tabxai.results.analysis import Analysis
from tabxai.results.checks import of_data, of_explanations, of_models
from tabxai.results.checks.base import CheckContext, Finding
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import CheckRow
from tabxai.results.run import Run

Check = Callable[[CheckContext], Iterator[Finding]]


def _checks_in(module: ModuleType) -> dict[str, Check]:
    return {
        name: member
        for name, member in vars(module).items()
        if inspect.isfunction(member) and member.__module__ == module.__name__ and not name.startswith("_")
    }


_OF_THE_RESULTS = _checks_in(of_models) | _checks_in(of_explanations)
DATA_CHECKS = _checks_in(of_data)
CHECKS = DATA_CHECKS | _OF_THE_RESULTS


def check_rows(analysis: Analysis, run: Run, wanted: Collection[str] | None) -> Iterator[CheckRow]:
    for cohort, facts in zip(analysis.cohorts, run.datasets, strict=True):
        context = CheckContext(analysis, cohort, DatasetResults(run, facts))
        # A data set with selected features has the same rows as its source, whose data checks have run.
        for code, check in (_OF_THE_RESULTS if cohort.selected_from else CHECKS).items():
            for finding in check(context) if wanted is None or code in wanted else ():
                evidence, advice, model, fact = finding
                yield CheckRow(cohort.name, model, code, evidence, advice, fact or evidence)
