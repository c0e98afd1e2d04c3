"""Users' models that other tools were reported to get wrong. Each is held to its own library's answer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, r2_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tabxai
from tabxai.core.schema import Schema
from tabxai.explainers import Shap
from tabxai.explainers.hooks import Batch, Context
from tabxai.models.adapters.adapt import adapt
from tabxai.models.learners.recipe import train_recipe
from tabxai.tasks import task_for
from tests.support import quick

pytestmark = [
    pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning", "ignore::FutureWarning"),
    pytest.mark.usefixtures("quick_fits"),
]

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 3)), RANDOM.permutation(400), ["a", "b", "c"])
SCHEMA = Schema.of(X)
ROWS = SCHEMA.encode(X)
SCORE = 1.5 * X["b"].to_numpy() + RANDOM.logistic(size=400)
IS_CASE = SCORE > 2.2
EVENT_TIMES, CENSORING = RANDOM.exponential(np.exp(-X["b"])), RANDOM.exponential(3, 400)
TIMES, EVENTS = np.minimum(EVENT_TIMES, CENSORING), EVENT_TIMES <= CENSORING
OUTCOMES = np.array(list(zip(EVENTS, TIMES, strict=True)), dtype=[("event", bool), ("time", float)])


def trained(recipe, classes, y=IS_CASE):
    return train_recipe("mine", recipe, SCHEMA, ROWS, y.astype(np.intp), task_for(classes), 0, reseed=False)


def survival_run(**options):
    table = X.assign(outcome=EVENTS.astype(int), time=TIMES)
    results = quick(table[:300], test=table[300:], duration="time", horizon=1, rows=5, **options)
    assert results.performance["status"].eq("measured").all(), results.performance["note"].tolist()
    assert not results.table("notes")["note"].str.contains("failed").any()
    return results


class StratifiedCox:
    """Like that of lifelines, it gives a column for each row, sorted by stratum and labelled with the rows' index."""

    def predict_survival_function(self, rows):
        rows = rows.iloc[np.argsort(rows["a"].to_numpy() > 0, kind="stable")]
        return pd.DataFrame(np.exp(-np.outer([0.5, 1, 2], np.exp(rows["b"]))), [0.5, 1, 2], rows.index)


@pytest.mark.parametrize("index", [X.index, X.index % 7, X.index.map("P{}".format)])
def test_answers_are_matched_to_their_rows_by_label(index):
    table, risks = X.set_axis(index), 1 - np.exp(-np.exp(X["b"].to_numpy()))

    def by_group(rows):
        return pd.concat([1 - np.exp(-np.exp(part["b"])) for _, part in rows.groupby(rows["a"] > 0)])

    for explainer in (Shap().fit(StratifiedCox(), table, horizon=1), Shap().fit(by_group, table)):
        assert explainer.explain(table[:9]).reconstruction[:, 1] == pytest.approx(risks[:9])


@pytest.mark.parametrize("classes", [("no", "yes"), ("control", "case"), (2, 1)])
def test_a_recipe_gets_the_labels_that_its_settings_name(classes):
    labels, tree = np.array(classes)[IS_CASE.astype(int)], DecisionTreeClassifier(random_state=0)
    grid = {"min_samples_leaf": [200, 10]}
    search = GridSearchCV(tree, grid, scoring=make_scorer(f1_score, pos_label=classes[1]), cv=3)
    cut = FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label=classes[1])
    for recipe in (search, cut):
        own, model = clone(recipe).fit(X, labels), trained(recipe, classes)
        assert model.task.classes == classes and not model.notes
        assert (np.array(classes)[model.decide(ROWS)] == own.predict(X)).all() and model.decide(ROWS).any()


@pytest.mark.parametrize("classes", [("control", "case"), ("low", "medium", "high")])
@pytest.mark.parametrize(
    "recipe",
    [
        LogisticRegression(),
        RandomForestClassifier(3, random_state=0),
        GradientBoostingClassifier(n_estimators=3, random_state=0),
    ],
)
def test_a_recipe_is_explained_exactly_in_the_order_of_the_data(recipe, classes):
    y = np.digitize(SCORE, [0, 2][: len(classes) - 1])
    own, model = clone(recipe).fit(X, np.array(classes)[y]), trained(recipe, classes, y)
    expected = pd.DataFrame(own.predict_proba(X), columns=own.classes_)[list(classes)].to_numpy()
    assert model.predict(ROWS) == pytest.approx(expected) and model.predict_own(ROWS) == pytest.approx(
        expected
    )
    ours = Shap()._bound(Context(model, ROWS, 0)).explain_batch(Batch(ROWS, np.ones(400, dtype=np.intp)))
    assert ours.method != "kernel-shap"
    assert ours.values == pytest.approx(Shap().fit(own, X).explain(X, classes=classes[1]).values)


def test_a_recipe_that_needs_a_class_1_gets_the_positive_class_as_that():
    from xgboost import XGBClassifier

    choosing = SequentialFeatureSelector(LogisticRegression(), n_features_to_select=1, scoring="f1", cv=3)
    for recipe in (make_pipeline(choosing, LogisticRegression()), XGBClassifier(n_estimators=3, n_jobs=1)):
        model = trained(recipe, ("control", "case"))
        assert model.predict(ROWS) == pytest.approx(
            clone(recipe).fit(X, IS_CASE * 1).predict_proba(X), abs=1e-6
        )
        assert "trained on their codes: 0 = 'control', 1 = 'case'." in model.notes[-1]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_search_that_can_score_nothing_is_refused():
    search = GridSearchCV(
        LogisticRegression(), {"C": [1, 2]}, scoring=make_scorer(f1_score, pos_label="Y"), cv=2
    )
    with pytest.raises(tabxai.InputError, match="could score none of its candidates"):
        trained(make_pipeline(StandardScaler(), search), ("no", "yes"))


@pytest.mark.parametrize("keyword", ["exposure", "offset"])
def test_an_offset_is_never_dropped_and_the_advice_works(keyword):
    import statsmodels.api as sm

    table = X.assign(size=np.exp(X["c"]) if keyword == "exposure" else X["c"])
    table["outcome"] = np.random.default_rng(0).poisson(np.exp(2 + X["c"] + 0.5 * X["b"]))
    given = {"formula": "outcome ~ b", "data": table, keyword: table["size"]}
    glm = sm.GLM.from_formula(**given, family=sm.families.Poisson()).fit()
    for model in (glm, glm.predict, sm.Poisson.from_formula(**given).fit(disp=0)):
        with pytest.raises(tabxai.InputError, match=rf"result.predict\(rows\[COLUMNS\], {keyword}=rows"):
            Shap().fit(model, table)

    def advised(rows):
        return glm.predict(rows[["b"]], **{keyword: rows["size"]})

    results = quick(table[:300], test=table[300:], model=advised, features=["b", "size"], rows=3)
    assert results.performance["r2"].item() == pytest.approx(
        r2_score(table["outcome"][300:], glm.fittedvalues[300:])
    )


@pytest.mark.parametrize("classes", [("no", "yes"), ("control", "case")])
def test_a_model_whose_decisions_have_a_threshold_of_their_own_keeps_them(classes):
    table = X.assign(outcome=np.array(classes)[IS_CASE.astype(int)])
    svc = SVC(probability=True, class_weight="balanced", random_state=0).fit(X[:300], table["outcome"][:300])
    own = svc.predict(X[300:])
    assert (own != svc.classes_[svc.predict_proba(X[300:]).argmax(axis=1)]).mean() > 0.1
    for given in ({"model": svc}, {"models": {"mine": clone(svc)}}):
        results = quick(
            table[:300], test=table[300:], explainers="random", metrics="simplicity", rows=2, **given
        )
        assert results.performance["sensitivity"].item() == pytest.approx(
            (own == classes[1])[IS_CASE[300:]].mean()
        )
        assert results.performance["accuracy"].item() == pytest.approx((own == table["outcome"][300:]).mean())


def test_decisions_that_follow_no_threshold_are_not_claimed():
    class Overruled(LogisticRegression):
        def predict(self, X):
            return super().predict(X) | (X["a"].to_numpy() > 1)

    model = Overruled().fit(X, IS_CASE)
    notes = " ".join(
        quick(
            X.assign(outcome=IS_CASE), test=X.assign(outcome=IS_CASE)[:80], group="none", model=model
        ).table("notes")["note"]
    )
    assert "follows no threshold" in notes and "keeps its own" not in notes
    three = SVC(probability=True, class_weight="balanced", random_state=0).fit(X, np.digitize(SCORE, [1, 3]))
    assert "they are not the model's own" in adapt(three, SCHEMA, ROWS).notes[0]


def test_a_survival_forest_runs_without_impurity_importance():
    forest = pytest.importorskip("sksurv.ensemble").RandomSurvivalForest(
        3, min_samples_leaf=20, random_state=0
    )
    results = survival_run(model=forest.fit(X[:300], OUTCOMES[:300]))
    assert set(results.table("importance")["method"]) == {"shap", "permutation"}


def test_a_search_or_pipeline_around_a_survival_model_is_a_recipe():
    from catboost import CatBoostRegressor

    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    scored = pytest.importorskip("sksurv.metrics").as_concordance_index_ipcw_scorer(cox, tau=1)
    recipes = {
        "pipeline": make_pipeline(StandardScaler(), cox),
        "search": GridSearchCV(
            make_pipeline(StandardScaler(), cox), {"coxphsurvivalanalysis__alpha": [0]}, cv=2
        ),
        "scored": make_pipeline(StandardScaler(), GridSearchCV(scored, {"estimator__alpha": [0]}, cv=2)),
        "catboost": CatBoostRegressor(30, 0.2, 2, loss_function="Cox", verbose=0, allow_writing_files=False),
    }
    results = survival_run(models=recipes, focal="search")
    own = [1 - curve(1) for curve in clone(cox).fit(X[:300], OUTCOMES[:300]).predict_survival_function(X)]
    risks = {name: results.model(name).predict_proba(X)[:, 1] for name in recipes}
    assert np.corrcoef(risks.pop("catboost"), own)[0, 1] > 0.9
    assert all(ours == pytest.approx(own, abs=1e-5) for ours in risks.values())
    assert results.explanation("shap").method == "linear-shap"


@pytest.mark.parametrize("kind", ["coxnet", "catboost", "phreg", "formula"])
def test_a_cox_model_without_a_baseline_gets_breslow_s(kind):
    from catboost import CatBoostRegressor
    from statsmodels.duration.hazard_regression import PHReg

    linear = pytest.importorskip("sksurv.linear_model")
    if kind == "coxnet":
        model = linear.CoxnetSurvivalAnalysis().fit(X, OUTCOMES)
    elif kind == "catboost":
        model = CatBoostRegressor(10, loss_function="Cox", verbose=0, allow_writing_files=False)
        model.fit(X, np.where(EVENTS, TIMES, -TIMES))
    elif kind == "phreg":
        model = PHReg(TIMES, X, EVENTS).fit()
    else:
        model = PHReg.from_formula("time ~ a + I(b**3)", X.assign(time=TIMES), status=EVENTS).fit()
    margins = model.predict(X) if kind.startswith("c") else model.model.exog @ model.params
    curves = linear.coxph.BreslowEstimator().fit(margins, EVENTS, TIMES).get_survival_function(margins[:9])
    explained = Shap().fit(model, X, horizon=1, y=OUTCOMES).explain(X[:9])
    assert explained.reconstruction[:, 0] == pytest.approx([curve(1) for curve in curves])
    assert explained.method == {"catboost": "tree-shap", "formula": "kernel-shap"}.get(kind, "linear-shap")
    assert survival_run(model=model).performance["auroc"].item() > 0.7


def test_one_baseline_is_not_put_under_a_model_with_strata():
    from statsmodels.duration.hazard_regression import PHReg

    with pytest.raises(tabxai.InputError, match="strata= or entry="):
        Shap().fit(PHReg(TIMES, X, EVENTS, strata=IS_CASE).fit(), X, horizon=1, y=OUTCOMES)


def test_a_kept_model_is_given_the_columns_that_its_steps_only_seldom_join():
    random = np.random.default_rng(0)
    is_sick = random.random((400, 1)) < 0.25
    values = np.where(
        is_sick & (random.random((400, 3)) < 0.9), 100, random.uniform(0, 10, (400, 3)).round(3)
    )
    rows = pd.DataFrame(values, columns=list("abc"))
    rows.insert(0, "age", random.normal(size=400).round(3))
    both = FunctionTransformer(
        lambda table: np.c_[table["age"], 5.0 * ((table["a"] > 50) & (table["b"] > 50))]
    )
    model = make_pipeline(both, KNeighborsClassifier()).fit(rows, is_sick[:, 0] * 1)
    results = quick(rows.assign(outcome=is_sick * 1), model=model, explainers="random", metrics="simplicity")
    np.testing.assert_array_equal(results.model().predict_proba(rows), model.predict_proba(rows))
