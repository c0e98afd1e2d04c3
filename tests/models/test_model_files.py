"""Model files give the saved model's predictions, and run no code unless that is allowed."""

import pickle

import joblib
import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tabxai.core.errors import InputError
from tabxai.models.adapters.adapt import adapt
from tabxai.models.adapters.files import load_model_file
from tests.models.libraries import catboost, histogram, lightgbm, preprocessing, table_for, xgboost
from tests.models.patients import encoded, outcome, patients


def assert_same(path, fitted, table, **options):
    """The rows come as text, as they do from a file."""
    schema, rows = encoded(table.astype({"ward": "str", "sex": "str"}))
    model = adapt(load_model_file(path, **options), schema, rows)
    own = fitted.predict_proba(table) if hasattr(fitted, "predict_proba") else fitted.predict(table)[:, None]
    for predict in (model.predict, model.predict_own):
        np.testing.assert_allclose(predict(rows), own, rtol=1e-5, atol=1e-6)
    return model


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    ("library", "name"),
    [(xgboost, "m.json"), (xgboost, "m.ubj"), (lightgbm, "m.txt"), (catboost, "m.cbm"), (catboost, "m.json")],
)
def test_the_boosters_own_formats(library, name, kind, tmp_path):
    table = table_for(library)
    fitted = library(kind).fit(table, outcome(table, kind))
    options = {"format": name[2:]} if library is catboost else {}
    getattr(fitted, "booster_", fitted).save_model(str(tmp_path / name), **options)
    assert assert_same(tmp_path / name, fitted, table).trees is not None


@pytest.mark.parametrize("options", [{"early_stopping_rounds": 1}, {"objective": "multi:softmax"}])
def test_xgboost_files_keep_what_the_wrapper_does(options, tmp_path):
    table, later = patients(), patients(30, 3)
    fitted = xgboost("multiclass", learning_rate=1.5, **options)
    fitted.fit(
        table, outcome(table, "multiclass"), eval_set=[(later, outcome(later, "multiclass"))], verbose=False
    )
    fitted.save_model(tmp_path / "m.json")
    assert_same(tmp_path / "m.json", fitted, table)


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestClassifier(3),
        lambda: GradientBoostingClassifier(n_estimators=3),
        lambda: CalibratedClassifierCV(LogisticRegression(), cv=2),
        lambda: TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        lambda: histogram("binary"),
        lambda: xgboost("binary"),
        lambda: lightgbm("binary"),
    ],
)
def test_skops_files_of_usual_pipelines_need_no_flag(make, tmp_path):
    table = patients()
    fitted = make_pipeline(preprocessing(OneHotEncoder()), make()).fit(table, outcome(table))
    pytest.importorskip("skops.io").dump(fitted, tmp_path / "m.skops")
    assert_same(tmp_path / "m.skops", fitted, table)


def numbers_only(table):
    return table[["age", "dose"]]


def test_a_skops_file_with_a_users_function_needs_the_flag(tmp_path):
    table = patients()
    fitted = make_pipeline(FunctionTransformer(numbers_only), SimpleImputer(), LogisticRegression())
    pytest.importorskip("skops.io").dump(fitted.fit(table, outcome(table)), tmp_path / "m.skops")
    with pytest.raises(InputError, match=r"numbers_only.*--allow-pickle"):
        load_model_file(tmp_path / "m.skops")
    assert_same(tmp_path / "m.skops", fitted, table, allow_pickle=True)


@pytest.mark.parametrize("compress", [0, 3, "gzip"])
def test_joblib_files_load_with_the_flag(compress, tmp_path):
    table = patients()
    fitted = histogram("binary").fit(table, outcome(table))
    joblib.dump(fitted, tmp_path / "model", compress=compress)
    assert_same(tmp_path / "model", fitted, table, allow_pickle=True)


@pytest.mark.parametrize("name", ["m.pkl", "m.skops", "m.json"])
def test_a_pickle_is_not_opened_without_the_flag_whatever_its_name(name, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    (tmp_path / name).write_bytes(pickle.dumps(LeavesAMark()))
    with pytest.raises(InputError, match="--allow-pickle"):
        load_model_file(tmp_path / name)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    "content", [b"", b"age,sex\n1,m\n", b"{}", b'{"learner": ', b"PK\x03\x04", b"tree\nversion=v4\n"]
)
def test_other_and_damaged_files_get_one_line(content, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=r"not a model file|cannot be loaded") as refusal:
        load_model_file(tmp_path / "model")
    assert "\n" not in str(refusal.value)


def test_a_misspelt_file(tmp_path):
    (tmp_path / "model.json").touch()
    with pytest.raises(InputError, match=r"Did you mean 'model\.json'"):
        load_model_file(tmp_path / "modle.json")
