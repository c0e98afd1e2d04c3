import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score

from tabxai.results.grouping import grouped
from tabxai.stats.folds import inner_folds
from tests.simulations.checks import CHEAP, FIRES, QUIET, cohort, with_model, with_test
from tests.support import only, quick, slow


@pytest.mark.parametrize(("code", "run"), [(code, run) for code, runs in FIRES.items() for run in runs])
def test_each_fires_on_its_case(code, run):
    assert code in set(run(0).checks["code"])


@pytest.mark.parametrize("code", QUIET)
@pytest.mark.parametrize("n_seeds", [1, slow(200)])
def test_each_seldom_fires_where_its_condition_is_false(code, n_seeds):
    share = np.mean([code in set(QUIET[code](seed).checks["code"]) for seed in range(n_seeds)])
    print(code, share)
    assert share <= 0.1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"slope": 2.5}, "too extreme"),
        ({"slope": 0.4}, "too cautious"),
        ({"shift": 1.2}, "too high"),
        ({"shift": -1.2}, "too low"),
    ],
)
def test_miscalibration_is_named_the_right_way_round(change, words):
    assert words in only(with_model(0, **change).checks, code="miscalibrated")["evidence"]


@pytest.mark.usefixtures("quick_fits_here")
def test_the_test_rows_outcomes_never_change_the_focal_model():
    training, test = cohort(0, 200), cohort(1, 100)
    runs = [
        quick(training, test=test.assign(outcome=outcome), models="rf,gbc,xgb", **CHEAP)
        for outcome in (test["outcome"], 1 - test["outcome"], np.roll(test["outcome"], 1))
    ]
    assert all(run.table("ranks").equals(runs[0].table("ranks")) for run in runs)
    assert "best log loss in cross-validation on the training rows" in runs[0].manifest["focal_reason"]


def test_with_folds_the_choice_goes_by_log_loss_and_says_that_it_saw_all_rows():
    results = quick(cohort(0, 200), models="rf,xgb", folds=3, focal="all", **CHEAP | {"rows": "all"})
    losses = {
        model: log_loss(
            np.concatenate([entry.y for entry in own]),
            np.concatenate([entry.outputs for entry in own]).clip(0.001),
        )
        for model, own in grouped(results._run.explained, "model").items()
    }
    chosen = quick(cohort(0, 200), models="rf,xgb", folds=3, **CHEAP).manifest
    assert chosen["focal"] == [min(losses, key=losses.get)] and chosen["focal_choice"]["saw_test_rows"]


def test_a_class_weighted_model_keeps_its_decisions():
    table = cohort(0, 2000).drop(columns="ward")
    table = table[(table["outcome"] == 0) | (table.index % 5 == 0)]
    training, test = table[:1000], table[1000:]
    model = LogisticRegression(class_weight="balanced").fit(
        training.drop(columns="outcome"), training["outcome"]
    )
    results = quick(training, test=test, model=model, **CHEAP)
    own = recall_score(test["outcome"], model.predict(test.drop(columns="outcome")), pos_label=0)
    assert results.performance["specificity"].item() == pytest.approx(own)
    told = quick(training, test=test, model=model, decision_threshold=0.002, **CHEAP).checks
    assert "prevalence" not in only(told, code="class_rarely_predicted")["advice"]


def test_a_metric_that_holds_by_construction_has_no_gap():
    results = quick(cohort(0), models="xgb", metrics="fidelity,simplicity", subgroups="ward", rows=200)
    assert set(results.table("gaps")["metric"]) == {"simplicity"}


@pytest.mark.parametrize("seed", range(20))
def test_inner_folds_keep_groups_whole_and_train_on_every_class(seed):
    random = np.random.default_rng(seed)
    strata, groups = random.choice(4, 40, p=[0.7, 0.2, 0.07, 0.03]), random.integers(15, size=40)
    folds = inner_folds(40, strata, groups, 3, seed)
    held = np.concatenate([rows for _, rows in folds])
    assert len(set(held)) == len(held)
    for training, validation in folds:
        assert set(strata[training]) == set(strata) and not set(groups[training]) & set(groups[validation])


def test_a_few_test_rows_cannot_show_that_the_simpler_model_is_as_good():
    training, test = (table.assign(outcome=table["a"] > 0) for table in (cohort(0, 200), cohort(1, 12)))
    results = quick(training, test=test, models="xgb,logistic", **CHEAP)
    assert (results.performance["auroc"] == 1).all() and "simpler_model_as_good" not in set(
        results.checks["code"]
    )


def test_advice_fits_the_case():
    own = only(with_model(0, shift=1.2).checks, code="miscalibrated")["advice"]
    assert "Weighted" in own and "--focal" not in own
    swapped = with_test(0, lambda test: test.assign(outcome=1 - test["outcome"]), n=200)
    assert "wrong order" in only(swapped.checks, code="miscalibrated")["evidence"]
    timid = only(with_model(0, shift=-6, decision_threshold=0.5).checks, code="class_rarely_predicted")
    assert timid["advice"].endswith("Set a lower --decision-threshold.")


def test_one_training_group_is_parted_by_rows_and_that_is_said():
    table = cohort(0, 240).assign(patient_id=np.arange(240) % 2)
    results = quick(table, group="patient_id", models="rf,xgb", **CHEAP)
    assert "all of one group" in results.manifest["focal_reason"]
    few = only(results.checks, code="too_few_rows")
    assert few["evidence"].startswith("1 group is") and "--folds 2," in few["advice"]
    assert results.performance["calibration_intercept_low"].isna().all()


def test_tiny_folds_are_pooled_and_no_interval_leaves_its_range():
    table = cohort(0, 100).drop(columns="ward")
    results = quick(table, models="logistic", folds=70, **CHEAP | {"rows": "all"})
    y, risks = (
        np.concatenate([getattr(entry, side) for entry in results._run.explained])
        for side in ("y", "outputs")
    )
    assert results.performance["auroc"].item() == pytest.approx(roc_auc_score(y, risks[:, 1]))
    tiny = quick(cohort(1, 16), models="logistic", **CHEAP).performance
    assert tiny["brier_low"].item() >= 0
