"""Net benefit, calibration, the size of the sample and small cells, against independent figures."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import tabxai
from tabxai.report.contents import views_of
from tabxai.report.sections.table_one import by_outcome
from tabxai.results.answer.summary import MODEL, answer
from tabxai.results.store.run_folder import read_run
from tabxai.stats import clinical
from tests.support import features_only, only, quick

pytestmark = pytest.mark.usefixtures("blank_figures")


def test_net_benefit_is_that_of_counting_patients():
    random = np.random.default_rng(0)
    risks = random.random(300).round(2)
    events = (random.random(300) < risks).astype(float)
    counted = [
        (events[risks >= cut].sum() - (1 - events[risks >= cut]).sum() * cut / (1 - cut)) / 300
        for cut in clinical.THRESHOLDS
    ]
    assert clinical.net_benefit(events, risks, np.ones(300)) == pytest.approx(counted)


def test_the_calibration_curve_is_statsmodels_natural_spline():
    random = np.random.default_rng(0)
    x = random.normal(-1, 1.2, 3000)
    events = (random.random(3000) < expit(0.6 * x + 0.1 * x**2)).astype(float)
    curve = clinical.smooth_calibration(events, expit(x), np.arange(3000), np.ones(3000))
    low, middle, high = np.quantile(x, [0.1, 0.5, 0.9])
    formula = f"y ~ 0 + cr(x, knots=[{middle}], lower_bound={low}, upper_bound={high})"
    fit = smf.logit(formula, pd.DataFrame({"x": x, "y": events})).fit(disp=0)
    theirs = fit.get_prediction(pd.DataFrame({"x": logit(curve[:, 0])}))
    assert curve[:, 1] == pytest.approx(theirs.predicted, abs=1e-6)
    assert curve[:, 2:] == pytest.approx(theirs.conf_int(), abs=0.005)


def test_the_sample_sizes_are_those_of_rileys_worked_examples():
    assert max(clinical.rows_for_risks(24, 0.288, 0.174).values()) == 662
    assert list(clinical.rows_for_quantity(25, 0.2).values()) == [918, 401, 259]


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("validated"), features_only(500).rename(index="p{}".format)
    settings = {
        "models": "rf,logistic",
        "subgroups": "sex",
        "metrics": "simplicity",
        "out": folder,
        "focal": "rf",
    }
    return quick(table[:300], test=table[300:], **settings), table[300:], folder


def test_the_tables_follow_from_the_stored_predictions(validated):
    results, test, folder = validated
    rows = results.table("predictions", index=True)
    own = rows.query("model == 'rf'").join(test["sex"])
    assert own["outcome"].equals((test["outcome"] == "yes").astype(float))
    treated = own.query("prediction >= 0.3")["outcome"]
    assert only(results.table("net_benefit"), model="rf", threshold=0.3).net_benefit == pytest.approx(
        (treated.sum() - (1 - treated).sum() * 3 / 7) / 200
    )
    for sex, same in own.groupby("sex"):
        line = only(results.table("subgroup_performance"), model="rf", group=sex)
        assert (line.n, line.events) == (len(same), same["outcome"].sum())
        assert line.auroc == pytest.approx(roc_auc_score(same["outcome"], same["prediction"]))
    areas = {
        model: roc_auc_score(same["outcome"], same["prediction"]) for model, same in rows.groupby("model")
    }
    assert only(results.table("model_differences"), measure="auroc").difference == pytest.approx(
        areas["rf"] - areas["logistic"]
    )
    assert (folder / "predictions.parquet").exists() and not (folder / "predictions.csv").exists()
    assert tabxai.load(folder).table("predictions", index=True).equals(rows)


def test_table_one_has_counts_and_standardised_differences(validated):
    (table,), patients = by_outcome(views_of(read_run(validated[2]))[0]), features_only(500)
    lines = {row[0].text: [cell.text for cell in row[1:]] for row in table.cells}
    no, yes = (same["glucose"] for _, same in patients.groupby("outcome"))
    assert lines["glucose"][3] == f"{(yes.mean() - no.mean()) / ((yes.var() + no.var()) / 2) ** 0.5:.2f}"
    assert lines["smoker = yes"][0].startswith(f"{(patients['smoker'] == 'yes').sum()} (")
    assert table.header[3] == f"outcome = yes (n = {len(yes)})"


def test_a_handful_of_sites_lead_with_their_own_figures(tmp_path):
    table = features_only(400).assign(site=np.repeat(list("ABCD"), 100))
    results = quick(table, group="site", folds=4, models="logistic", metrics="simplicity", out=tmp_path)
    sites = results.table("subgroup_performance")
    said = answer(views_of(read_run(tmp_path))[0], "logistic").findings[MODEL]
    assert sites["n"].tolist() == [100] * 4
    assert all(f"{row.auroc:.2f} in {row.group}" in said for row in sites.itertuples())
    assert sites["auroc"].tolist() == results.table("sites")["auroc"].tolist()


def test_no_file_shows_a_small_cell_or_lets_it_be_worked_out(tmp_path):
    table = features_only(300).assign(ward=["rare"] * 7 + ["a", "b", "c"] * 97 + ["a", "a"])
    quick(table, subgroups="ward", folds=2, rows="all", metrics="simplicity", min_cell=11, out=tmp_path)
    for file in tmp_path.glob("*.csv"):
        stored = pd.read_csv(file)
        counts = stored[[name for name in ("n", "events") if name in stored]]
        assert not ((counts > 0) & (counts < 11)).any(axis=None), file.name
    assert len(set(pd.read_csv(tmp_path / "cohort.csv").query("feature == 'ward'")["level"])) == 2
    assert len(set(pd.read_csv(tmp_path / "subgroups.csv")["group"])) == 2
    assert "ward = rare" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_one_tested_site_is_judged_by_its_own_figure(tmp_path):
    table = features_only(800).assign(site=np.repeat(list("ABCD"), 200))
    results = quick(table, group="site", models="logistic", metrics="simplicity", out=tmp_path)
    found = answer(views_of(read_run(tmp_path))[0], "logistic")
    assert "was tested, which cannot show how it does at another" in found.findings[MODEL]
    assert "no_better_than_base_rate" not in set(results.checks["code"])


def test_many_hospitals_count_by_their_patients():
    results = quick(features_only(900).assign(site=np.arange(900) % 30), group="site", metrics="simplicity")
    assert set(results.table("sample_size")["available"]) == {900}


def test_an_outcome_that_is_a_small_cell_is_refused():
    with pytest.raises(tabxai.InputError, match="--min-cell 11 cannot be kept"):
        quick(features_only(200).assign(outcome=np.arange(200) < 12), min_cell=11)
