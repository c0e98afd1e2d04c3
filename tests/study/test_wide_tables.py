"""The budgets that keep a table of thousands of columns within reach."""

import numpy as np
import pytest

from tabxai.explainers import controls
from tabxai.explainers.hooks import Batch, Context
from tabxai.models.learners.training import train
from tabxai.study.plan import cohorts
from tabxai.tasks import task_for
from tests.models.patients import encoded, outcome, patients
from tests.support import quick


@pytest.mark.parametrize(
    ("cells", "rows", "n_explained"), [(275, None, 55), (10, None, 50), (10**6, None, 60), (10, 58, 58)]
)
def test_fewer_rows_of_a_wide_table_are_explained_unless_a_number_is_given(
    monkeypatch, cells, rows, n_explained
):
    monkeypatch.setattr(cohorts, "_CELLS_EXPLAINED", cells)  # the table has five features and 60 test rows
    results = quick(models="logistic", metrics="simplicity", rows=rows)
    said = f"sample of {n_explained} of the 60 test rows is explained"
    assert len(results.explanation("shap")) == n_explained
    assert results.table("notes")["note"].str.contains(said).any() == (n_explained < 60)


def test_the_global_control_gives_the_same_effects_when_features_share_a_call(monkeypatch):
    monkeypatch.setattr(controls, "_PROBE_CELLS", 150 * 5**2)  # 150 rows, so two features to a call
    table = patients(100)
    schema, rows = encoded(table)
    model = train("spline", schema, rows, np.asarray(outcome(table)), task_for(("no", "yes")), seed=0)

    def effects():
        control = controls.GlobalControl()._bound(Context(model, rows, 0))
        return control.explain_batch(Batch(rows[:1], np.ones(1, int))).values

    shared = effects()
    monkeypatch.setattr(controls, "BLOCK", 1)
    np.testing.assert_array_equal(shared, effects())
    assert len(np.unique(shared)) == 5
