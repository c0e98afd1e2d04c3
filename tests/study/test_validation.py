from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.resampling import InnerFolds, RandomSplits
from tabxai.scoring.status import Problem
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Trial, validate
from tabxai.study.validation.pieces import PieceKey, PieceStore
from tabxai.study.validation.split import DataSplit
from tests.support import patients

DATA = load_dataset(patients(), DataOptions(target="bmi", group="patient_id", features=["age", "glucose"]))


@dataclass(frozen=True)
class Neighbours:
    count: int
    cost = 1

    @property
    def key(self):
        return PieceKey(f"{self.count} neighbours")

    def fit(self, data, fitting):
        return KNeighborsRegressor(self.count).fit(data.X, data.y)


def predicted(model, trial):
    return {}, {"outputs": model.predict(trial.split.X_test)}


def trials_of(procedure, resampling):
    return [Trial(procedure, DataSplit("", DATA, **vars(split)), 0) for split in resampling.split(DATA, [])]


@pytest.mark.parametrize("resampling", [RandomSplits(folds=4), InnerFolds(3, 1)])
def test_a_new_procedure_gets_the_predictions_of_scikit_learn_and_they_are_stored(resampling, tmp_path):
    trials = trials_of(Neighbours(3), resampling)
    folds = [(trial.split.train, trial.split.test) for trial in trials]
    assert not any(set(DATA.groups[train]) & set(DATA.groups[test]) for train, test in folds)
    expected = cross_val_predict(KNeighborsRegressor(3), DATA.X, DATA.y, cv=folds)
    for is_stored in (False, True):
        results = dict(validate(trials, predicted, Executor(n_jobs=2, store=PieceStore(tmp_path))))
        for trial in trials:
            np.testing.assert_array_equal(results[trial].piece[1]["outputs"], expected[trial.split.test])
            assert (results[trial].model is None) == is_stored
    others = validate(trials_of(Neighbours(4), resampling), predicted, Executor(store=PieceStore(tmp_path)))
    assert all(result.model is not None for _, result in others)


def test_a_failure_costs_its_own_trials_only():
    trials = [trial for count in (3, 1000) for trial in trials_of(Neighbours(count), RandomSplits(folds=2))]
    results = dict(validate(trials, predicted, Executor()))
    assert [isinstance(results[trial], Problem) for trial in trials] == [False, False, True, True]
