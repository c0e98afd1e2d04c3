"""What the page must say, or keep back, for a number to be read rightly."""

import numpy as np
import pandas as pd
import pytest

from tabxai.explainers import Lime
from tabxai.report.contents import views_of
from tabxai.report.document import Table
from tabxai.report.sections import applicability, cohort, comparison, metrics, subgroups
from tabxai.results.store.run_folder import read_run
from tests.report.conftest import _stored
from tests.support import report_text

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


def _run(folder, explainers, **more):
    """One patient has an outcome of their own."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 5)).round(2), columns=list("abcde"))
    table["outcome"] = np.where(table.sum(axis=1) > 0, "ill", "well")
    table["ward"] = random.choice(["east", "west"], 200)
    table.loc[0, ["outcome", "a"]] = ["dead", 1.777]
    settings = {"metrics": ["simplicity", "robustness", "consistency"], "subgroups": ["ward"], "rows": 30}
    return read_run(
        _stored(
            folder,
            table,
            target="outcome",
            models=["xgb"],
            refits=2,
            explainers=explainers,
            **settings,
            **more,
        )
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return _run(tmp_path_factory.mktemp("cautions") / "run", [Lime(n_samples=200, n_features=2), "shap"])


def tables_in(blocks):
    for block in blocks:
        yield from [block] if isinstance(block, Table) else tables_in(getattr(block, "blocks", ()))


def test_a_cap_wins_nothing_in_a_run_that_does_not_score_it(run):
    assert "at_cap" not in set(run.tables["summary"]["metric"])
    assert "lime" not in set(run.tables["differences"].query("metric == 'simplicity'")["better"])
    words = report_text(run)
    assert "held to a cap" in words and "LIME does better" not in words
    table = next(table for table in comparison.blocks(views_of(run) * 2) if "Simplicity" in table.caption)
    assert "LIME reaches the most features" in table.note and "lower is better" in table.caption


def test_an_outcome_of_one_patient_does_not_show_their_row(run):
    shared, whole = (next(tables_in(cohort.blocks(views_of(run, show_rows)[0]))) for show_rows in (0, 1))
    assert not any("dead" in title for title in shared.header)
    assert "1.8 (1.8 to 1.8)" in [
        row[whole.header.index("outcome = dead (n = 1)")].text for row in whole.cells
    ]


def test_lines_of_several_units_name_them(run):
    (view,) = views_of(run)
    by_class = next(
        table for table in tables_in(metrics.blocks(view)) if table.caption.startswith("Robustness by")
    )
    assert [row[0].detail for row in by_class.cells] == ["unit: probability", "unit: logit"]
    *_, by_group = tables_in(subgroups.blocks(view))
    assert "unit: logit" in {row[0].detail for row in by_group.cells}


def test_small_groups_are_marked_and_get_no_gap(run):
    *_, table = tables_in(subgroups.blocks(views_of(run)[0]))
    assert all(row[1].text.endswith("†") and row[-1].text == "–" for row in table.cells)


def test_the_methods_name_the_interval_of_few_rows(run):
    assert "t interval for fewer than 20" in report_text(run)


def test_a_pair_metric_without_a_partner_is_explained(tmp_path):
    (view,) = views_of(_run(tmp_path / "run", ["shap"]))
    table, reasons = applicability.blocks(view)[-2:]
    assert ["Consistency", "–"] in [[cell.text for cell in row] for row in table.cells]
    assert any("needs a second explainer" in item for item in reasons.blocks[0].items)
    assert "Consistency" not in [getattr(block, "title", "") for block in metrics.blocks(view)]


def test_rows_that_repeats_test_twice_are_counted_as_rows(tmp_path):
    run = _run(tmp_path / "run", ["shap"], repeats=2, test_size=0.3)
    n = run.tables["performance"]["n"].item()
    assert n < 2 * run.manifest["datasets"][0]["n_test"]
    assert f"On {n} test rows in 2 splits" in report_text(run)
