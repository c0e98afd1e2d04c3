import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import chi2, f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from tabxai import OFEE, InputError

pytestmark = pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")


@pytest.fixture
def patients():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": pd.array(random.integers(20, 90, 200), dtype="Int64"),
            "ward": random.choice(["a", "b", "c"], 200),
            "site": 1.0,
            "glucose": random.normal(size=200),
            "smoker": random.random(200) < 0.3,
            "blank": np.nan,
        }
    )
    y = np.where((frame["ward"] == "b") | (frame["glucose"] > 0.8), "yes", "no")
    frame.loc[::25, ["age", "ward", "glucose"]] = None
    return frame, y


@estimator_checks.parametrize_with_checks([OFEE()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_scikit_learns_contract_for_data_frames(check):
    getattr(estimator_checks, check)("OFEE", OFEE())


@pytest.mark.parametrize("profile", ["standard", "paper"])
def test_text_and_missing_cells_come_back_unchanged(patients, profile):
    frame, y = patients
    before = frame.copy()
    selector = OFEE(profile=profile, max_loss=0.05).fit(frame, y)
    names = selector.get_feature_names_out().tolist()
    assert {"ward", "glucose"} <= set(names) <= {"ward", "glucose", "age", "smoker"}
    pd.testing.assert_frame_equal(selector.transform(frame), before[names])
    pd.testing.assert_frame_equal(frame, before)
    as_objects = OFEE(profile=profile, max_loss=0.05).fit(frame.to_numpy(), y)
    pd.testing.assert_frame_equal(as_objects.candidates_, selector.candidates_)


def test_in_a_pipeline_under_a_search(patients):
    X, y = patients[0][["site", "glucose", "smoker"]].fillna(0), patients[1]
    pipeline = make_pipeline(OFEE(), LogisticRegression()).set_output(transform="pandas")
    found = GridSearchCV(pipeline, {"ofee__min_votes": [1, 3]}, cv=2, error_score="raise").fit(X, y)
    assert "glucose" in found.best_estimator_[-1].feature_names_in_


@pytest.mark.parametrize("model", [None, "svm"])
def test_a_sparse_matrix_is_never_made_dense(monkeypatch, model):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    X = sparse.hstack([sparse.random(300, 4000, density=0.001, rng=random), y[:, None] * 1.0], format="csr")
    X.data[::50] = np.nan
    sizes, toarray = [], sparse.csc_matrix.toarray
    monkeypatch.setattr(
        sparse.csc_matrix, "toarray", lambda self: sizes.append(np.prod(self.shape)) or toarray(self)
    )
    reduced = OFEE(max_features=5, model=model).fit_transform(X, y)
    assert sparse.issparse(reduced)
    assert reduced.shape == (300, 1) and reduced.nnz == y.sum()
    assert max(sizes) < np.prod(X.shape) / 2


def test_sparse_and_dense_input_give_the_same_candidates():
    random = np.random.default_rng(0)
    X = np.maximum(random.normal(size=(100, 15)), 0)
    y = X[:, 3] + X[:, 8] > 0.5
    X[::9, 3] = np.nan
    pd.testing.assert_frame_equal(
        OFEE().fit(sparse.csr_array(X), y).candidates_, OFEE().fit(X, y).candidates_
    )


def test_forced_features_are_kept_and_count_towards_the_limit(patients):
    selector = OFEE(force=["age", 2], max_features=3).fit(*patients)
    assert selector.get_feature_names_out().tolist() == ["age", "ward", "site"]
    assert selector.features_.query("forced")["frequency"].tolist() == [1, 1]
    assert (
        OFEE(force=["age", 2], **selector.settings_).fit(*patients).get_support().tolist()
        == selector.get_support().tolist()
    )


def test_a_share_of_the_features_and_scikit_learns_filters(patients):
    frame, y = patients
    selector = OFEE(filters=[f_classif, chi2], max_features=0.34).fit(
        frame.assign(glucose=frame["glucose"] + 9), y
    )
    assert selector.settings_["max_features"] == 2
    assert {"rank_f_classif", "rank_chi2"} < set(selector.features_)


@pytest.mark.parametrize(
    "options", [{}, {"profile": "paper"}, {"explainability": "stability"}, {"filters": ["mrmr", "relieff"]}]
)
def test_classes_rarer_than_the_folds(patients, options):
    frame, y = patients
    y[:3] = "one", "two", "two"
    assert "ward" in OFEE(**options, max_loss=0.05).fit(frame, y).get_feature_names_out()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, ["no"] * 200), "only one class, 'no'"),
        (lambda X, y: (X, pd.Series([None, *y[1:]])), "missing .* in 1 of the rows"),
        (lambda X, y: (X, y[1:]), "X has 200 rows, but y has 199"),
        (lambda X, y: (X[["site", "blank"]], y), "No column can be used"),
        (lambda X, y: (X.assign(ratio=np.inf), y), "'ratio' hold inf"),
        (lambda X, y: (X.assign(seen=pd.Timestamp(0)), y), "'seen' hold dates"),
        (lambda X, y: (X[1:3], ["no", "yes"]), "too few rows"),
    ],
)
def test_data_that_cannot_be_used(patients, change, message):
    with pytest.raises(InputError, match=message):
        OFEE().fit(*change(*patients))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_votes": 4}, "min_votes, with 3 filters, must be a whole number from 1 to 3"),
        ({"max_features": 0}, "max_features must be"),
        ({"max_features": 2.5}, "max_features must be"),
        ({"keep_fraction": 1.5}, "keep_fraction must be"),
        ({"keep_fraction": 0.01}, "empty set"),
        ({"keep_fraction": 1.0, "max_features": 1}, "never reach max_features"),
        ({"keep_fraction": 0.5, "drop_count": 1}, "Give only one"),
        ({"force": ["glucos"]}, "Did you mean 'glucose'"),
        ({"force": ["age", "ward"], "max_features": 1}, "2 features are forced in"),
        ({"filters": ["anvoa"]}, "Did you mean 'anova'"),
        ({"filters": []}, "filters is empty"),
        ({"filters": ["chi2", "chi2"]}, "given twice"),
        ({"filters": [lambda X, y: [1]]}, "one number for each column"),
        ({"model": LinearRegression()}, "must be a classifier"),
        ({"model": LogisticRegression}, "model must be one of"),
        ({"performance": "neg_brier_score"}, "Unknown performance"),
        ({"explainability": lambda model, X, y: 7}, "from 0 to 1"),
        ({"explainability": lambda model, X, y: np.nan}, "undefined for every set"),
        ({"optimizer": lambda objective: None}, "empty set"),
        ({"profile": "papers"}, "Did you mean 'paper'"),
        ({"max_loss": -1}, "max_loss must be"),
    ],
)
def test_impossible_settings(patients, options, message):
    with pytest.raises(InputError, match=message):
        OFEE(**options).fit(*patients)
