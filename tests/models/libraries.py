"""Small unfitted models of each library, for the table in `patients`."""

import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.models.patients import patients

NUMBERS, CATEGORIES = ["blood pressure", "age", "dose"], ["ward", "sex"]


def lightgbm(kind, **options):
    library = pytest.importorskip("lightgbm")
    make = library.LGBMRegressor if kind == "regression" else library.LGBMClassifier
    small = {"n_estimators": 12, "min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}
    return make(**small | options, verbose=-1, n_jobs=1)


def catboost(kind, **options):
    library = pytest.importorskip("catboost")
    make = library.CatBoostRegressor if kind == "regression" else library.CatBoostClassifier
    small = {"iterations": 15, "depth": 4, "cat_features": CATEGORIES}
    return make(**small | options, silent=True, allow_writing_files=False, thread_count=1)


def xgboost(kind, **options):
    library = pytest.importorskip("xgboost")
    make = library.XGBRegressor if kind == "regression" else library.XGBClassifier
    return make(n_estimators=12, enable_categorical=True, n_jobs=1, **options)


def histogram(kind, **options):
    make = HistGradientBoostingRegressor if kind == "regression" else HistGradientBoostingClassifier
    return make(max_iter=12, min_samples_leaf=5, **options)


def table_for(library, *arguments):
    table = patients(*arguments)
    if library is catboost:  # it refuses a missing category
        table["ward"] = table.ward.cat.add_categories("unknown").fillna("unknown")
    return table


def preprocessing(encoder, **options):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_column_transformer((encoder, CATEGORIES), (numbers, NUMBERS), **options)
