"""The contract of a model."""

import pickle

import numpy as np

from tabxai.models.learners.training import train
from tabxai.tasks import Classification
from tabxai.testing.cases import KINDS, case, model_of, require, same

_ROUNDING = 1e-5


def check_model(name: str) -> None:
    """Hold the model that is registered under a name to its contract.

    It must learn two classes, several and a quantity, give probabilities, come out the same from the same
    seed, predict a row the same way in any batch, and survive being sent to a worker.

    Parameters
    ----------
    name : str
        The model's name, as in `--models`.

    Examples
    --------
    >>> check_model("logistic")
    """
    for kind in KINDS:
        data, model, where = case(kind), model_of(kind, name), f"On a {kind} task, {name}"
        outputs = model.predict_own(data.X_test)
        require(
            outputs.shape == (len(data.y_test), data.task.n_outputs),
            f"{where} gave the shape {outputs.shape}.",
        )
        if isinstance(data.task, Classification):
            adds_up = outputs.min() >= 0 and np.abs(outputs.sum(axis=1) - 1).max() < _ROUNDING
            require(adds_up, f"{where} gave outputs that are not probabilities.")
            learnt = (data.task.decide(outputs) == data.y_test).mean() > np.bincount(data.y_test).max() / len(
                outputs
            )
        else:
            learnt = ((outputs[:, 0] - data.y_test) ** 2).mean() < data.y_test.var()
        require(learnt, f"{where} does no better than a constant on an easy table.")
        again = train(name, data.schema, data.X_train, data.y_train, data.task, seed=0, n_jobs=2)
        require(
            same(outputs, again.predict_own(data.X_test)),
            f"{where} differs between two fits. Pass the seed on to it.",
        )
        require(
            same(outputs[3:4], model.predict_own(data.X_test[3:4])),
            f"{where} predicts a row otherwise alone.",
        )
        require(
            same(outputs, pickle.loads(pickle.dumps(model)).predict_own(data.X_test)),
            f"{where} is changed by pickling.",
        )
