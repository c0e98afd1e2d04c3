"""Runs on repeated measurements."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from tabxai.data.options import DataOptions
from tabxai.data.repeated.load import load_landmarks
from tabxai.results.claims.signal import LEVEL, find_signal
from tabxai.study.config.resolve import resolve
from tabxai.study.execution.refitting import half_splits
from tabxai.study.plan.cohorts import load_cohorts
from tabxai.study.plan.halves import Halves
from tabxai.study.validation.procedures import Training
from tests.simulations.visits import TESTS, hospital, visits
from tests.support import only, quick, report_text, slow

COLUMNS = {"target": "died", "group": "stay", "when": "hour"}
PATIENTS, RESULTS = hospital(300, cause="trend")
FOLLOWED = PATIENTS.assign(hours=np.random.default_rng(0).uniform(5, 120, len(PATIENTS)))


def run(patients=PATIENTS, results=RESULTS, **options):
    defaults = {"landmark": [24, 48], "models": "logistic", "rows": 6, "name": "icu", "metrics": "simplicity"}
    return quick(patients, measurements=results, **COLUMNS | defaults | options)


def signal(patients, results, *, adjusts=True):
    data = load_landmarks(patients, DataOptions(**COLUMNS, landmark=48, measurements=results))
    found = find_signal(data.schema, data.X, data.y, recording=data.landmarks.recording if adjusts else None)
    names = np.array(data.schema.features.names)
    leading = data.schema.columns[found.leaders[4]].summary
    return names[found.values <= LEVEL].tolist(), names[found.recording <= LEVEL].tolist(), leading


def test_where_only_a_trend_matters_that_test_and_its_trend_are_named():
    results = run(refits=4, landmark=48, metrics="refit_stability")
    claims = results.table("claims")
    assert set(claims["feature"]) == set(results.table("importance")["feature"]) == {"age", "sex", *TESTS}
    assert claims["feature"][claims["verdict"] != "unsupported"].tolist() == ["lactate"]
    lactate = only(claims, feature="lactate")
    assert (
        lactate["contrast"].startswith("a trend of ")
        and lactate["contrast"].count(" per hour") == 2
        and lactate["effect_low"] > 1
        and lactate["direction"] == "up"
    )
    assert (
        "Among a test's summaries, the trend of lactate went most clearly with the outcome."
        in results.conclusions
    )
    history = results.table("history").set_index("values")
    assert history.index.tolist() == ["first", "last", "all"] and history.loc["all", "gain_low"] > 0
    assert history.loc["all", "value"] == results.table("performance")["auroc"].iloc[0]
    assert (
        history.loc["last", "value"]
        == run(landmark=48, summaries="last").table("performance")["auroc"].iloc[0]
    )
    text = report_text(results._run)
    assert (
        "The earlier measurements add to the last ones" in text
        and "a patient at the landmark of hour 48" in text
    )
    assert results.table("stability")["reason"].isin(claims["feature"]).all()


def test_a_test_that_is_only_ordered_more_often_is_not_named_for_its_values():
    data = hospital(400, 1, cause="orders")
    assert signal(*data)[:2] == ([], ["sodium"])
    assert signal(*data, adjusts=False)[0] == ["sodium"]


@pytest.mark.slow
def test_the_rates_of_naming():
    for worry in (0, 0.7):
        named = [signal(*hospital(400, seed, cause="nothing", worry=worry))[:2] for seed in range(200)]
        assert np.mean([own != ([], []) for own in named]) <= 0.08
    assert (
        np.mean(["sodium" in signal(*hospital(400, seed, cause="orders"))[0] for seed in range(100)]) <= 0.1
    )
    found = [signal(*hospital(400, seed, cause="trend")) for seed in range(100)]
    assert np.mean(["lactate" in named and leading == "trend" for named, _, leading in found]) >= 0.95


def test_a_random_outcome_is_at_chance_also_if_the_sicker_looking_are_measured_more():
    results = run(*hospital(400, cause="nothing", worry=0.7), folds=3, refits=2, landmark=48)
    performance = results.table("performance").iloc[0]
    assert performance["auroc_low"] < 0.5 < performance["auroc_high"]
    assert set(results.table("claims")["evidence"]) == {"none"}


def test_no_split_trains_on_any_landmark_of_a_patient_whom_it_tests():
    data = {
        "data": FOLLOWED,
        "measurements": RESULTS,
        "duration": "hours",
        "horizon": 20,
        "landmark": "12,48",
    }
    early, late = load_cohorts(resolve({"folds": 3}, [COLUMNS | data]))
    assert (len(early.dataset.y), len(late.dataset.y)) == (
        (FOLLOWED["hours"] > 12).sum(),
        (FOLLOWED["hours"] > 48).sum(),
    )
    for split in (*late.splits, *half_splits(late, Halves.of(late, 2, 0))):
        training = split.training
        assert not np.isin(late.clusters[split.test], training.groups).any()
        # Without those who did not reach the later landmark, the earlier one would be learnt from survivors.
        assert not np.isin(training.groups, late.clusters).all() and set(training.X[:, -1]) == {12, 48}
    assert len(late.development.training.y) == len(early.dataset.y) + len(late.dataset.y)


def test_one_model_serves_all_landmarks(monkeypatch):
    fit, fitted = Training.fit, []
    monkeypatch.setattr(
        Training,
        "fit",
        lambda self, data, how: fitted.append((self.name, *data.X.shape)) or fit(self, data, how),
    )
    results = run(folds=2, models="logistic,rf")
    performance = results.table("performance")
    assert performance["dataset"].unique().tolist() == ["icu at hour 24", "icu at hour 48"]
    assert performance["model"][performance["recommended"]].nunique() == 1
    assert fitted.count(("rf", 300, 27)) == 2


@pytest.mark.parametrize(
    "options",
    [
        slow(
            {"patients": PATIENTS[:200], "test": PATIENTS[200:], "models": "logistic,spline", "bootstrap": 2}
        ),
        {"patients": FOLLOWED, "duration": "hours", "horizon": [20, 40], "models": "cox", "refits": 2},
        slow({"target": "age", "subgroups": "sex", "refits": 2}),
        {"patients": PATIENTS.assign(died=PATIENTS["age"] % 3), "refits": 2, "task": "classification"},
    ],
    ids=["a test table", "two horizons", "a quantity", "three classes"],
)
@pytest.mark.usefixtures("quick_fits_here")
def test_other_outcomes_and_designs(options):
    results = run(**options)
    assert set(results.table("performance")["status"]) == set(results.summary["status"]) == {"measured"}
    assert results.table("performance")["dataset"].nunique() == 2 * len(options.get("horizon", [0]))
    assert "refits" not in options or "lactate" in set(results.table("claims")["feature"])


def test_a_fitted_model_gets_the_last_values_by_the_landmark():
    past = (
        RESULTS[RESULTS["hour"] <= 48].sort_values("hour").groupby(["stay", "test"])["value"].last().unstack()
    )
    model = LogisticRegression().fit(past[["sodium", "lactate"]], PATIENTS["died"])
    results = run(model=model, models=None, landmark=48, test_size=None)
    predicted = results.table("predictions")
    np.testing.assert_allclose(
        predicted["prediction"], model.predict_proba(past.loc[predicted.index, ["sodium", "lactate"]])[:, 1]
    )


def test_the_noise_is_seen_to_reach_a_test():
    results = run(landmark=48, metrics="robustness")
    assert only(results.table("noise"), feature="lactate")["changed"] == 1
    assert "noise_missed" not in set(results.table("checks")["code"])


def test_the_spline_model_shrinks_the_summaries_that_do_not_matter():
    patients, results = hospital(300)
    last = results[results["test"] == "lactate"].sort_values("hour").groupby("stay")["value"].last()
    noise = np.random.default_rng(0).logistic(size=300)
    patients["died"] = (2 * (patients["stay"].map(last).fillna(10) - 10) > noise).astype(int)
    curves = run(patients, results, landmark=48, models="spline").table("effect_curves")
    sizes = curves.groupby("feature")["effect"].agg(np.ptp)
    assert sizes.drop("lactate (last)").filter(like="lactate").sum() < 0.25 * sizes["lactate (last)"]


def test_sites_are_tested_apart():
    results = run(PATIENTS.assign(ward=np.arange(300) % 3), sites="ward", test_size=None)
    assert results.table("performance")["n"].tolist() == [300, 300]
    assert set(results.table("sites")["dataset"]) == {"icu at hour 24", "icu at hour 48"}


def test_many_visits_of_few_patients_are_no_sites():
    patients, results = hospital(16)
    table = visits(patients, pd.concat([results.assign(hour=results["hour"] + at / 1000) for at in range(5)]))
    options = {**COLUMNS, "group": "unit", "landmark": [24, 48]}
    (_, cohort) = load_cohorts(
        resolve({"folds": 2}, [{"data": table.rename(columns={"stay": "unit"}), **options}])
    )
    assert cohort.dataset.sites is None and len(set(cohort.dataset.groups)) == 16


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.usefixtures("quick_fits_here")
def test_the_card_counts_each_patient_once_and_says_when_it_holds(cli, tmp_path):
    visits(PATIENTS[:100], RESULTS[RESULTS["test"] == "lactate"]).to_csv(tmp_path / "a.csv", index=False)
    flags = "--group stay --when hour --target died --landmark 36,48 --folds 2 --jobs 1 --max-features 1"
    assert cli("simplify", tmp_path / "a.csv", *flags.split(), "--out", tmp_path / "out")[0] == 0
    card = (tmp_path / "out" / "card.html").read_text(encoding="utf-8")
    assert "still at risk at hour 36 or hour 48" in card
    assert f"developed on 100 patients with {PATIENTS['died'][:100].sum()} events" in card
    assert "lactate (trend)" in card


def test_inspect_shows_each_test_once(cli, tmp_path):
    PATIENTS.to_csv(tmp_path / "a.csv", index=False)
    RESULTS.to_csv(tmp_path / "b.csv", index=False)
    flags = [
        "--measurements",
        tmp_path / "b.csv",
        "--group",
        "stay",
        "--when",
        "hour",
        "--target",
        "died",
        "--landmark",
        48,
    ]
    code, said, _ = cli("inspect", tmp_path / "a.csv", *flags, "--write-codebook", tmp_path / "c.csv")
    assert (
        code == 0
        and "6 features" in said
        and said.count("repeated number") == 4
        and "'died' at hour 48" in said
    )
    plain, with_codebook = (
        load_landmarks(PATIENTS, DataOptions(**COLUMNS, landmark=48, measurements=RESULTS, codebook=codebook))
        for codebook in (None, tmp_path / "c.csv")
    )
    assert plain.digest == with_codebook.digest
