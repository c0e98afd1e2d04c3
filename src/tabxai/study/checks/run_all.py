"""The table of the checks that fired."""

from collections.abc import Mapping

import pandas as pd

from tabxai.study.checks import of_data, of_explanations, of_models
from tabxai.study.checks.base import Flag, Subject
from tabxai.study.findings import Findings
from tabxai.study.tables.layout import table

OF_THE_TABLE = (
    of_data.leaking_column,
    of_data.train_test_overlap,
    of_data.patient_overlap,
    of_data.too_few_rows,
    of_data.correlated_features,
)
OF_THE_RESULTS = (
    of_models.untrained_model,
    of_models.no_better_than_base_rate,
    of_models.class_rarely_predicted,
    of_explanations.no_better_than_control,
    of_explanations.rule_precision_overstated,
    of_explanations.noise_missed,
)


def checks_table(findings: Findings, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (cohort.name, *flag)
        for cohort in findings.cohorts
        # Feature selection brings no new table, so that is checked once.
        for check in (OF_THE_RESULTS if cohort.selected_from else OF_THE_TABLE + OF_THE_RESULTS)
        for flag in check(Subject(findings, cohort, tables))
    ]
    return table(rows, ("dataset", *Flag._fields))
