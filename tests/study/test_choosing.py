"""The default folds, the recommended model, and the two options for reviewers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import tabxai
from tabxai.core.schema import Schema
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.resampling import Bootstrap, design_for
from tabxai.models.imputation import Imputer
from tabxai.models.learners.training import train
from tabxai.results.answer.explainers import RELY, UNSURE, reliances
from tabxai.results.answer.model import sample_size_words
from tabxai.results.dataset_results import DatasetResults
from tabxai.stats import clinical
from tabxai.study.execution.recommending import Contest
from tabxai.study.validation.predictions import Predictions
from tabxai.study.validation.split import DataSplit
from tests.support import only, quick, report_text

pytestmark = pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
DEFAULT = {"test_size": None, "metrics": "simplicity"}


def cohort(n, margin=lambda a, b: a + b, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 3)), columns=["a", "b", "c"])
    return table.assign(outcome=(random.random(n) < expit(margin(table["a"], table["b"]))).astype(int))


def dataset(table, **options):
    return load_dataset(table, DataOptions(target="outcome", **options))


@pytest.mark.parametrize(("n", "folds", "repeats"), [(60, 5, 10), (300, 5, 4), (2000, 5, 1), (8000, None, 1)])
def test_the_size_of_the_table_decides_the_design(n, folds, repeats):
    design = design_for(dataset(cohort(n)))
    assert (design.folds, design.repeats) == (folds, repeats)


def test_every_row_is_explained_by_a_model_that_did_not_see_it_and_the_kept_model_saw_all():
    table = cohort(300)
    X, y = table[["a", "b", "c"]], table["outcome"]
    results = quick(table, models={"mine": LogisticRegression()}, rows="all", **DEFAULT)
    explanation, tested = results.explanation("shap"), results.table("predictions").query("repeat == 0")
    assert (
        sorted(explanation.row_labels) == list(range(300))
        and results.table("predictions")["repeat"].max() == 3
    )
    risks = pd.Series(explanation.reconstruction[:, 1], explanation.row_labels)
    for _, fold in tested.groupby("fold"):
        model = LogisticRegression().fit(X.drop(fold["row"]), y.drop(fold["row"]))
        assert risks[fold["row"]].to_numpy() == pytest.approx(model.predict_proba(X.loc[fold["row"]])[:, 1])
    assert results.model().predict_proba(X) == pytest.approx(LogisticRegression().fit(X, y).predict_proba(X))


def test_all_rows_test_a_fitted_model():
    table = cohort(150)
    model = LogisticRegression().fit(cohort(150, seed=1)[["a", "b", "c"]], cohort(150, seed=1)["outcome"])
    results = quick(table, model=model, **DEFAULT)
    expected = roc_auc_score(table["outcome"], model.predict_proba(table[["a", "b", "c"]])[:, 1])
    assert results.performance[["auroc", "n"]].iloc[0].tolist() == pytest.approx([expected, 150])
    assert "train_test_overlap" not in set(results.checks["code"])


@pytest.mark.parametrize(
    ("margin", "model"),
    [
        (lambda a, b: a + b, "logistic"),
        (lambda a, b: a**2 + b - 1, "spline"),
        (lambda a, b: 3 * a * b, "xgb"),
    ],
)
def test_the_simplest_model_that_will_do_leads(margin, model):
    results = quick(cohort(1000, margin), models="xgb,spline,logistic", refits=2, **DEFAULT)
    assert only(results.performance, recommended=True)["model"] == model
    assert results.manifest["focal"] == ["xgb"] and set(results.table("claims")["model"]) == {model}
    assert results.explanation("shap").method == ("tree-shap" if model == "xgb" else "linear-shap")
    assert "allow for its having been chosen" in report_text(results._run)
    assert "was close" not in report_text(results._run)


def test_a_choice_that_luck_decided_is_called_close():
    data, random = dataset(cohort(200, lambda a, b: 3 * a)), np.random.default_rng(0)
    split, signal = DataSplit("", data, np.arange(200), np.arange(200)), 3 * data.X[:, 0]

    def contest(margins):
        outputs = [np.column_stack([expit(-margin), expit(margin)]) for margin in margins]
        return Contest({str(at): Predictions.of_outputs([split], [own]) for at, own in enumerate(outputs)})

    noise = 0.3 * random.normal(size=(30, 200))
    assert contest(signal + noise).is_close() and not contest([signal, *noise]).is_close()

    run = quick(models="logistic,spline", folds=2)._run
    close = replace(run, manifest={**run.manifest, "close_choices": ["table"]})
    assert "The choice of the model was close" in report_text(close)


def test_the_choice_among_equally_useless_models_is_allowed_for():
    plain, corrected = [], []
    for seed in range(30):
        data, random = dataset(cohort(200, lambda a, b: 0 * a, seed)), np.random.default_rng(seed)
        split = DataSplit("", data, np.arange(200), np.arange(200))
        risks = expit(0.1 * random.normal(size=(8, 200)))
        contest = Contest(
            {
                str(at): Predictions.of_outputs([split], [np.column_stack([1 - own, own])])
                for at, own in enumerate(risks)
            }
        )
        chosen = contest.allowing_for_choice()
        plain.append(chosen.values["auroc"])
        corrected.append(chosen.estimates["auroc"].value)
    assert np.mean(plain) > 0.54 and np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_the_optimism_is_that_of_a_plain_loop():
    table = cohort(120)
    X, y = table[["a", "b", "c"]].to_numpy(), table["outcome"].to_numpy()
    data = dataset(table)

    def areas(rows):
        risks = train("logistic", data.schema, X[rows], data.y[rows], data.task, seed=0).predict(X)[:, 1]
        return roc_auc_score(y[rows], risks[rows]), roc_auc_score(y, risks)

    optimism = np.mean(
        [np.subtract(*areas(split.train)) for split in Bootstrap(20, 42).split(dataset(table), [])]
    )
    results = quick(table, models="logistic", bootstrap=20, metrics="simplicity")
    line, apparent = only(results.table("optimism"), measure="auroc"), areas(np.arange(120))[0]
    assert [line.apparent, line.corrected] == pytest.approx([apparent, apparent - optimism], abs=1e-4)
    assert f"{line.corrected:.3f}" in report_text(results._run)


def test_copies_in_a_bootstrap_sample_keep_their_patient():
    data = dataset(cohort(50))
    (split,) = Bootstrap(1, 0).split(data, [])
    np.testing.assert_array_equal(data.take(split.train).groups, split.train)


@pytest.mark.parametrize(
    "options", [{"models": "rf"}, {"models": "logistic,xgb"}, {"models": None, "focal": "rf"}]
)
def test_the_bootstrap_is_refused_for_models_that_it_flatters(options):
    with pytest.raises(tabxai.InputError, match="would flatter"):
        quick(bootstrap=20, **options)


def test_imputations_keep_the_correlation_and_the_spread():
    random = np.random.default_rng(0)
    X = random.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 3000)
    gappy = np.where((X[:, :1] > 0) & (random.random((3000, 1)) < 0.6) & [False, True], np.nan, X)
    filled = Imputer.fit(Schema.of(X), gappy, 0).fill(gappy, random.normal(size=X.shape))
    assert np.nanmean(gappy[:, 1]) < -0.2
    assert [filled[:, 1].mean(), filled[:, 1].std(), np.corrcoef(filled.T)[0, 1]] == pytest.approx(
        [0, 1, 0.8], abs=0.06
    )


def test_multiple_imputation_agrees_with_scikit_learn_and_predicts_a_patient_alike_in_any_file():
    table = cohort(600, lambda a, b: 3 * a)
    table = table.assign(c=table["a"] + 0.4 * table["c"], a=table["a"].mask(table.index % 2 == 0))
    multiple = quick(table, models="logistic", impute="multiple", rows=5, metrics="simplicity")
    X, theirs = table[["a", "b", "c"]], []
    for seed in range(20):
        imputer = IterativeImputer(sample_posterior=True, add_indicator=True, max_iter=2, random_state=seed)
        theirs.append(make_pipeline(imputer, LogisticRegression()).fit(X, table["outcome"]).predict_proba(X))
    assert np.abs(multiple.model().predict_proba(X) - np.mean(theirs, axis=0)).mean() < 0.02
    assert multiple.explanation("shap").method == "kernel-shap" and "no exact explanation" in " ".join(
        multiple.table("notes")["note"]
    )
    model = multiple.model()
    assert model.predict_proba(table[:1]) == pytest.approx(model.predict_proba(table[:50])[:1], abs=1e-12)


def test_rileys_published_example_for_survival():
    needed = clinical.rows_for_survival(30, 0.051, 0.065 * 2.07, 2 / 2.07)
    assert max(needed.values()) == pytest.approx(5143, abs=1)


def test_a_model_that_found_nothing_never_has_enough_rows():
    run = quick(cohort(3000, lambda a, b: 0 * a), models="logistic", metrics="simplicity")._run
    words = sample_size_words(DatasetResults(run, run.datasets[0]))
    assert (
        "assumed since the model found nothing" in words
        and "cannot tell" in words
        and "which is enough" not in words
    )


def test_the_interval_of_net_benefit_is_that_of_a_mean():
    results = quick(cohort(1000), models="logistic", metrics="simplicity")
    own = results.table("predictions")
    gains = (own["prediction"] >= 0.3) * np.where(own["outcome"], 1, -3 / 7)
    line = only(results.table("net_benefit"), model="logistic", threshold=0.3)
    assert line.ci_high - line.net_benefit == pytest.approx(1.96 * gains.sem(), rel=0.02)


def test_the_spline_model_draws_a_planted_u_shape():
    results = quick(cohort(2000, lambda a, b: 0.8 * a**2 + b - 1), models="spline", metrics="simplicity")
    curves = results.table("effect_curves")
    u_shape, line = (curves[curves["feature"] == name].query("-2 < value < 2") for name in "ab")
    for curve, truth in ((u_shape, 0.8 * u_shape["value"] ** 2), (line, line["value"])):
        assert (
            truth.between(curve["ci_low"] - 0.05, curve["ci_high"] + 0.05).mean() > 0.8
        )  # the median is near 0
    assert abs(u_shape.loc[u_shape["effect"].idxmin(), "value"]) < 0.25
    assert len(results.plot("effect_curves").axes) >= 3


@pytest.mark.usefixtures("quick_fits_here")
def test_a_difference_between_models_is_that_of_their_printed_figures():
    results = quick(cohort(200, lambda a, b: 0.5 * a), models="logistic,spline,rf", **DEFAULT)
    figures = results.performance.set_index("model")
    for line in results.table("model_differences").itertuples():
        assert line.difference == pytest.approx(
            figures.loc[line.model, line.measure] - figures.loc[line.versus, line.measure]
        )


def test_a_verdict_does_not_rest_on_what_the_folds_disagree_about():
    run = quick(cohort(600), models="logistic", explainers="shap,random", rows=200, folds=5)._run
    assert [entry.verdict for entry in reliances(DatasetResults(run, run.datasets[0]))] == [RELY]
    folds = run.tables["folds"]
    is_ours = (folds["explainer"] == "shap") & (folds["metric"] == "sign_faithfulness")
    uneven = folds.assign(mean=folds["mean"].mask(is_ours & (folds["fold"] == 0), 0.3))
    run = replace(run, tables={**run.tables, "folds": uneven})
    assert [entry.verdict for entry in reliances(DatasetResults(run, run.datasets[0]))] == [UNSURE]


def test_splines_do_not_win_on_straight_lines_by_their_penalty_alone():
    chosen = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(200, 25))).add_prefix("x")
        table["outcome"] = table.iloc[:, :12].sum(axis=1) / 3 + random.logistic(size=200) > 0
        performance = quick(
            table, models="logistic,spline", folds=5, metrics="simplicity", rows=2
        ).performance
        chosen.append(only(performance, recommended=True))
    assert {row["model"] for row in chosen} == {"logistic"}
    assert np.mean([row["calibration_slope"] for row in chosen]) > 0.75


def test_the_penalty_of_logistic_maximises_the_marginal_likelihood():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 20))).add_prefix("x")
    data = dataset(table.assign(outcome=table.sum(axis=1) / 4 + random.logistic(size=300) > 0))
    scaled = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)

    def evidence(penalty):
        """By Laplace's approximation, on scikit-learn's fit."""
        fit = LogisticRegression(C=1 / penalty).fit(scaled, data.y)
        risks, design = fit.predict_proba(scaled), np.column_stack([np.ones(300), scaled])
        curvature = (design.T * risks.prod(axis=1)) @ design + np.diag([0] + [penalty] * 20)
        height = np.log(risks[np.arange(300), data.y]).sum() - penalty * (fit.coef_**2).sum() / 2
        return height + 10 * np.log(penalty) - np.linalg.slogdet(curvature)[1] / 2

    ours = train("logistic", data.schema, data.X, data.y, data.task, seed=0).predict(data.X)
    best = LogisticRegression(C=1 / max(np.geomspace(1, 100, 60), key=evidence)).fit(scaled, data.y)
    assert ours == pytest.approx(best.predict_proba(scaled), abs=0.015)
    assert ours != pytest.approx(LogisticRegression().fit(scaled, data.y).predict_proba(scaled), abs=0.05)


def test_splines_lose_next_to_nothing_on_straight_lines():
    losses = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.normal(size=(3000, 8))
        y = X[:, :4] @ [1, 0.7, 0.5, 0.3] - 1 + random.logistic(size=len(X)) > 0
        data = dataset(pd.DataFrame(X[:200]).add_prefix("x").assign(outcome=y[:200]))
        straight, bent = (
            roc_auc_score(
                y[200:], train(name, data.schema, data.X, data.y, data.task, seed=0).predict(X[200:])[:, 1]
            )
            for name in ("logistic", "spline")
        )
        losses.append(straight - bent)
    assert np.mean(losses) < 0.005
