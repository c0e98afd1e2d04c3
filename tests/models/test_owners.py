"""A model is asked as its owner would ask it, and each row keeps its label."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder

import tabxai
from tabxai.core.errors import InputError
from tabxai.explainers import Anchors, Counterfactual, KernelShap, SimilarRows, TreeShap
from tabxai.explainers.shap.automatic import Shap
from tests.support import features_only, quick

pytestmark = [
    pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning"),
    pytest.mark.usefixtures("quick_fits"),
]

NAMES = ["age in years", "dose", "pulse", "weight"]


def cohort(seed=0, n=90):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4)).round(2) * (random.random((n, 4)) < 0.7)
    return X, (X[:, 0] - X[:, 1] + (X[:, 2] == 0) + random.logistic(size=n) / 2 > 0.3).astype(int)


def stored_zeros(X):
    matrix = sparse.csr_matrix(np.where(np.abs(X) > 1.2, 7.0, X))
    matrix.data[matrix.data == 7] = 0
    return matrix


CONTAINERS = {
    "numpy": np.asarray,
    "pandas": lambda X: pd.DataFrame(
        X, columns=NAMES, index=np.random.default_rng(0).permutation(len(X)) + 50
    ),
    "pandas with two levels": lambda X: pd.DataFrame(
        X, columns=NAMES, index=pd.MultiIndex.from_tuples([(f"P{at // 2}", at % 2) for at in range(len(X))])
    ),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "arrow": lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
    "sparse": sparse.csr_matrix,
    "sparse by column": sparse.csc_array,
}
MODELS = {
    "forest": lambda: RandomForestClassifier(5, random_state=0),
    "xgboost": lambda: xgb.XGBClassifier(n_estimators=8, n_jobs=1),
    "lightgbm": lambda: LGBMClassifier(n_estimators=8, min_child_samples=5, verbose=-1, n_jobs=1),
    "logistic": LogisticRegression,
    "pipeline": lambda: make_pipeline(MaxAbsScaler(), xgb.XGBClassifier(n_estimators=8, n_jobs=1)),
    "calibrated": lambda: CalibratedClassifierCV(xgb.XGBClassifier(n_estimators=4, n_jobs=1), cv=2),
}


def total(explanation):
    summed = explanation.base + explanation.values.sum(axis=1)
    return {"log-odds": expit, "log target": np.exp}.get(explanation.unit, np.asarray)(summed)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kind", MODELS)
def test_shap_adds_up_to_the_model_s_own_prediction_and_a_join_finds_each_patient(kind, container):
    X, y = cohort(seed=len(kind) + len(container))
    training, test = CONTAINERS[container](X), CONTAINERS[container](X[::-11])
    model = MODELS[kind]().fit(training, y)
    explanation, own = Shap().fit(model, training).explain(test), model.predict_proba(test)[:, 1]
    assert total(explanation) == pytest.approx(own, abs=1e-5)
    assert explanation.features[0] == ("x0" if container.startswith(("numpy", "sparse")) else NAMES[0])
    patients = pd.DataFrame({"own": own}, index=test.index if isinstance(test, pd.DataFrame) else None)
    joined = patients.sample(frac=1, random_state=0).join(explanation.to_frame())
    summed = explanation.base[0] + joined.drop(columns="own").sum(axis=1)
    assert (expit(summed) if explanation.unit == "log-odds" else summed).to_numpy() == pytest.approx(
        joined["own"], abs=1e-5
    )
    assert explanation.to_frame(index=False).index.equals(pd.RangeIndex(len(own)))


def test_xgboost_tells_a_stored_zero_from_an_absent_cell_and_a_dense_zero():
    X, y = cohort()
    model = MODELS["xgboost"]().fit(stored_zeros(X), y)
    explainer = TreeShap().fit(model, stored_zeros(X))
    for rows in (stored_zeros(X), X):
        assert total(explainer.explain(rows)) == pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-5)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, lambda frame: pa.Table.from_pandas(frame, preserve_index=False)]
)
def test_polars_and_arrow_are_matched_by_name_wherever_pandas_is(convert):
    table = features_only()
    X, y = table.drop(columns="outcome"), table["outcome"]
    columns = make_column_transformer((OneHotEncoder(), ["sex", "smoker"]), remainder="passthrough")
    model = make_pipeline(columns, MODELS["forest"]()).fit(X, y)
    expected = TreeShap().fit(model, X).explain(X[:9]).to_frame()
    assert TreeShap().fit(model, convert(X)).explain(convert(X.iloc[:9, ::-1])).to_frame().equals(expected)
    given = {"model": model, "metrics": "simplicity"}
    assert quick(convert(table), test=convert(table.iloc[:50, ::-1]), group="none", **given).scores.equals(
        quick(table, test=table[:50], group="none", **given).scores
    )
    assert tabxai.read_table(convert(table)).equals(tabxai.read_table(table))
    selector = tabxai.OFEE(random_state=0).fit(convert(X), y)
    assert list(selector.get_feature_names_out()) == list(
        tabxai.OFEE(random_state=0).fit(X, y).get_feature_names_out()
    )
    assert type(selector.transform(convert(X))) is type(convert(X))


def test_a_function_gets_its_owner_s_container():
    def risk(rows):
        return rows.select(1 / (1 + (-pl.col("dose")).exp())).to_series()

    X, y = cohort()
    rows = CONTAINERS["polars"](X)
    assert total(KernelShap().fit(risk, rows).explain(rows[:3])) == pytest.approx(expit(X[:3, 1]))
    assert quick(rows.with_columns(outcome=y), model=risk, metrics="simplicity", rows=2).summary["n"][0] == 2


def test_a_model_whose_answer_depends_on_more_than_the_row_is_refused():
    X, y = cohort()
    rows = CONTAINERS["pandas"](X)
    with pytest.raises(InputError, match="answers otherwise"):
        KernelShap().fit(lambda rows: expit(rows["dose"] - rows["dose"].mean()), rows)
    with pytest.raises(InputError, match="answers otherwise"):
        quick(rows.assign(outcome=y), model=lambda rows: expit(rows["dose"] - rows["dose"].mean()))
    with pytest.raises(InputError, match="zeros that a sparse matrix stores"):
        KernelShap().fit(MODELS["calibrated"]().fit(stored_zeros(X), y), stored_zeros(X))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: VotingClassifier([("trees", model), ("line", LogisticRegression())], voting="soft"),
    ],
)
def test_lightgbm_with_spaces_in_its_names_inside_a_wrapper(wrap):
    X, y = cohort()
    rows = CONTAINERS["pandas"](X)
    model = wrap(MODELS["lightgbm"]()).fit(rows, y)
    assert total(Shap().fit(model, rows).explain(rows[:3])) == pytest.approx(
        model.predict_proba(rows[:3])[:, 1]
    )
    assert quick(rows.assign(outcome=y), model=model, metrics="simplicity", rows=2).summary["n"][0] == 2


class Network:
    def __init__(self, weights, link):
        self.weights, self.link = np.array(weights, dtype=float), link

    def predict(self, rows, verbose=1):
        return self.link(np.asarray(rows) @ self.weights)


@pytest.mark.parametrize(
    ("weights", "link", "task", "labels"),
    [
        ([[1], [-1], [0], [0]], expit, None, (0, 1)),
        ([1, -1, 0, 0], expit, "classification", (0, 1)),
        ([[1], [-1], [0], [0]], expit, "regression", ()),
        (np.eye(4)[:, :3], lambda margins: softmax(margins, axis=1), None, (0, 1, 2)),
    ],
)
def test_a_predict_that_gives_probabilities_is_a_classifier_unless_told_otherwise(
    weights, link, task, labels
):
    (X, y), model = cohort(), Network(weights, link)
    explanation = KernelShap().fit(model, X, task=task).explain(X[:6])
    assert explanation.labels == labels
    assert total(explanation) == pytest.approx(model.predict(X[:6]).reshape(6, -1).max(axis=1))
    assert ("different classes" in explanation.note) == (len(labels) == 3)
    if len(labels) == 2:
        table = pd.DataFrame(X).assign(outcome=y)
        assert quick(table, model=model, metrics="simplicity", rows=2).performance["auroc"].item() > 0.7


def test_task_makes_a_regressor_of_zeros_and_ones_a_classifier():
    X, y = cohort()
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    explanation = Shap().fit(model, X, task="classification").explain(X[:3])
    assert explanation.labels == (0, 1) and total(explanation) == pytest.approx(model.predict(X[:3]))
    with pytest.raises(InputError, match="task='regression' was given"):
        Shap().fit(MODELS["forest"]().fit(X, y), X, task="regression")


@pytest.mark.parametrize(
    ("width", "task", "said"),
    [(2, None, "for logits"), (1, "classification", "for logits"), (1, None, "a quantity")],
)
def test_torch_modules_and_tensors_with_gradients(width, task, said):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    X, module = cohort()[0], torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(4, width))
    margins = module[1](torch.tensor(X[:4]).float()).detach().numpy()
    own = softmax(margins, axis=1)[:, 1] if width == 2 else expit(margins[:, 0]) if task else margins[:, 0]
    with pytest.warns(tabxai.TabxaiWarning, match=said):
        assert total(KernelShap().fit(module, X, task=task).explain(X[:4])) == pytest.approx(own, abs=1e-5)
    assert module.training
    function = KernelShap().fit(lambda rows: module[1](torch.tensor(rows).float()), X, task=task)
    assert total(function.explain(X[:4])) == pytest.approx(own, abs=1e-5)


def test_tensors_and_batches_reach_a_function_and_late_logits_are_refused():
    torch = pytest.importorskip("torch")
    X = cohort()[0]
    tensor, batch = torch.tensor(X).float(), pa.record_batch(dict(zip(NAMES, X.T, strict=True)))
    assert total(
        KernelShap().fit(lambda rows: rows[:, 0].sigmoid(), tensor).explain(tensor[:2])
    ) == pytest.approx(expit(X[:2, 0]))
    assert total(
        KernelShap().fit(lambda rows: rows["dose"].to_numpy(), batch).explain(batch[:2])
    ) == pytest.approx(X[:2, 1])
    with pytest.raises(InputError, match="not probabilities"):
        KernelShap().fit(lambda rows: rows[:, 0] / 10 + 0.5, tensor, task="classification").explain(
            tensor * 100
        )


def test_statsmodels_results_with_a_constant_or_a_formula():
    table = features_only().assign(
        outcome=lambda rows: (rows["outcome"] == "yes").astype(int), ward=np.arange(200) % 3
    )
    X = table[["age", "glucose"]]
    for results, rows, own in [
        (sm.Logit(table["outcome"], sm.add_constant(X)).fit(disp=0), X, sm.add_constant(X)),
        (
            sm.GLM(table["outcome"].to_numpy(), sm.add_constant(X.to_numpy()), sm.families.Binomial()).fit(),
            X.to_numpy(),
            sm.add_constant(X.to_numpy()),
        ),
        (
            smf.logit("outcome ~ np.log(age) + glucose + sex + C(ward)", table).fit(disp=0),
            table.drop(columns="outcome"),
            table,
        ),
    ]:
        explanation = KernelShap().fit(results, rows).explain(rows[:4])
        assert explanation.unit == "probability"
        assert total(explanation) == pytest.approx(np.asarray(results.predict(own))[:4])
    run = quick(table, model=results, explainers="lime", metrics="simplicity", rows=2)
    assert run.explanation("lime").features == ("age", "sex", "glucose", "ward")
    design, counts = (
        sm.add_constant(X / 10),
        np.random.default_rng(0).poisson(X["glucose"]) * (np.arange(200) % 3 > 0),
    )
    inflated = sm.ZeroInflatedPoisson(counts, design).fit(disp=0, maxiter=200)
    assert total(KernelShap().fit(inflated, design).explain(design[:3])) == pytest.approx(
        inflated.predict(design[:3])
    )
    assert KernelShap().fit(sm.OLS(table["bmi"], X).fit(), X).explain(X[:1]).labels == ()


@pytest.mark.parametrize("objective", ["survival:aft", "multi:softmax", "binary:logitraw", "reg:logistic"])
def test_xgboost_s_other_objectives_give_its_own_contributions(objective):
    X, y = cohort()
    times, is_multi = np.exp(X[:, 0]), objective.startswith("multi")
    matrix = xgb.DMatrix(X, y + (X[:, 3] > 0) * is_multi, label_lower_bound=times, label_upper_bound=times)
    booster = xgb.train(
        {"objective": objective, "nthread": 1} | ({"num_class": 3} if is_multi else {}), matrix, 4
    )
    explanation, own = TreeShap().fit(booster, X).explain(X), booster.predict(matrix, pred_contribs=True)
    own = own[np.arange(len(X)), explanation.class_index] if is_multi else own
    assert np.column_stack([explanation.values, explanation.base]) == pytest.approx(own, abs=1e-5)
    assert explanation.unit == {"survival:aft": "log target", "multi:softmax": "logit"}.get(
        objective, "log-odds"
    )


def test_other_boosters_add_up_to_their_own_predictions():
    catboost = pytest.importorskip("catboost")
    X, y = cohort()
    quiet = {"iterations": 5, "silent": True, "allow_writing_files": False, "thread_count": 1}
    three = y + (X[:, 3] > 0)
    for model in (
        LGBMClassifier(objective="multiclassova", n_estimators=5, verbose=-1, n_jobs=1).fit(X, three),
        catboost.CatBoostClassifier(loss_function="MultiClassOneVsAll", **quiet).fit(X, three),
    ):
        assert total(TreeShap().fit(model, X).explain(X)) == pytest.approx(model.predict_proba(X).max(axis=1))
    counts = catboost.CatBoost({"loss_function": "Poisson", **quiet}).fit(X, three)
    assert total(TreeShap().fit(counts, X).explain(X)) == pytest.approx(np.exp(counts.predict(X)))
    share = xgb.XGBRegressor(objective="reg:logistic", n_estimators=5, n_jobs=1).fit(X, expit(X[:, 0]))
    assert total(TreeShap().fit(share, X).explain(X)) == pytest.approx(share.predict(X), abs=1e-5)
    raw = xgb.XGBClassifier(objective="binary:logitraw", n_estimators=5, n_jobs=1).fit(X, y)
    assert total(TreeShap().fit(raw, X).explain(X)) == pytest.approx(
        expit(raw.predict(X, output_margin=True)), abs=1e-5
    )


def test_labels_are_refused_with_advice_that_works():
    X, y = cohort()
    for hinge in (
        xgb.train({"objective": "binary:hinge"}, xgb.DMatrix(X, y), 2),
        xgb.XGBClassifier(objective="binary:hinge", n_estimators=2).fit(X, y),
    ):
        with pytest.raises(InputError, match="binary:logistic"):
            Shap().fit(hinge, X)
    voters = [("line", LogisticRegression()), ("forest", MODELS["forest"]())]
    with pytest.raises(InputError, match="voting='soft'"):
        Shap().fit(VotingClassifier(voters).fit(X, y), X)
    Shap().fit(VotingClassifier(voters, voting="soft").fit(X, y), X)


def test_every_frame_about_rows_has_a_labelled_form():
    X, y = cohort()
    rows = CONTAINERS["pandas"](X)
    model, test = MODELS["forest"]().fit(rows, y), rows[:4]
    rules, changes, similar = (
        kind.fit(model, rows).explain(test)
        for kind in (Anchors(), Counterfactual(), SimilarRows(n_examples=2))
    )
    assert rules.to_frame().index.equals(test.index) and changes.to_frame().index.equals(test.index)
    assert changes.to_rows().index.equals(test.index[changes.found])
    assert similar.to_frame().index.equals(test.index.repeat(2))


def test_a_run_s_rows_lead_back_to_their_labels_lines_and_identifiers(tmp_path):
    table = features_only(60).assign(patient_id=[f"{at:04}" for at in range(60)])
    table.loc[3, "outcome"] = None
    labelled = table.set_axis(pd.Index([f"row {at}" for at in range(60)], name="key"))
    quick(labelled, metrics="simplicity", out=tmp_path / "run")
    results = tabxai.load(tmp_path / "run")
    scores, explanation = results.table("scores"), results.explanation("shap")
    assert scores.index.equals(labelled.index[scores["row"]]) and set(scores.index) == set(
        explanation.to_frame().index
    )
    assert (labelled.loc[explanation.to_frame().index, "age"] == explanation.rows[:, 0]).all()
    (tmp_path / "a.csv").write_text(text := "Exported on Monday\n\n" + table.to_csv(index=False))
    sources = quick(tmp_path / "a.csv", metrics="simplicity").table("rows")
    assert [text.split("\n")[line - 1].split(",")[-1] for line in sources["line"]] == list(
        sources["identifier"]
    )
    assert list(sources["identifier"]) == list(table["patient_id"][sources["row"]])
