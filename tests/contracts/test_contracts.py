"""Our own parts pass the checks that plug-ins are held to, and parts that break a contract do not."""

from dataclasses import replace

import numpy as np
import pytest

from tabxai import testing
from tabxai.core.errors import MissingDependencyError
from tabxai.explainers import Attributions, Explainer
from tabxai.explainers.registry import EXPLAINERS
from tabxai.metrics import Metric
from tabxai.metrics.registry import metric_names
from tabxai.models.learners.registry import MODELS
from tabxai.selection.filters import FILTERS

PARTS = [
    *((testing.check_explainer, name) for name in EXPLAINERS.names()),
    *((testing.check_metric, name) for name in metric_names()),
    *((testing.check_model, name) for name in MODELS.names()),
    *((testing.check_filter, name) for name in FILTERS.names()),
]


@pytest.mark.parametrize(
    ("check", "name"),
    [
        pytest.param(
            check,
            name,
            id=f"{check.__name__}-{name}",
            marks=[pytest.mark.slow] * name.endswith(("-reference", "tabnet")),
        )
        for check, name in PARTS
        if name not in ("cox", "simple")  # each takes one kind of outcome only, and has tests of its own
    ],
)
def test_our_own_parts_keep_their_contracts(check, name):
    try:
        assert check(name) is None
    except MissingDependencyError as error:
        pytest.skip(str(error))


class Made(Explainer):
    name = "made"
    gives = frozenset({"attributions"})

    def __init__(self, *, values):
        self.values = values

    def explain_batch(self, batch):
        return Attributions(**self.about(batch), values=self.values(batch), unit="none")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (lambda batch: np.random.default_rng(0).random(batch.rows.shape), "alone than in a batch"),
        (lambda batch: batch.rows, "NaN"),
        (lambda batch: np.ones((len(batch.rows), 2)), "shape"),
        (lambda batch: np.nan_to_num(batch.rows, copy=False), "changed its input"),
        (lambda batch: np.full(batch.rows.shape, len(batch.stream) + ord(batch.stream[0])), "is_random"),
    ],
)
def test_a_broken_explainer_is_caught(values, words):
    with pytest.raises(AssertionError, match=words):
        testing.check_explainer(Made(values=values))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"compute": lambda explanation: 2 + explanation.values[:, 0] ** 2}, "outside"),
        ({"compute": lambda explanation: 0.5}, "one value a row"),
        ({"compute": lambda explanation, model: np.full(len(explanation), 1 / len(explanation))}, "chunks"),
        ({"binary": True}, "binary"),
        ({"requires": frozenset({"pictures"})}, "No explainer"),
    ],
)
def test_a_broken_metric_is_caught(change, words):
    sound = Metric(
        name="half",
        question="?",
        compute=lambda explanation: np.full(len(explanation), 0.5),
        requires=frozenset({"attributions"}),
        better="high",
        low=0,
        high=1,
    )
    with pytest.raises(AssertionError, match=words):
        testing.check_metric(replace(sound, **change))


def test_a_filter_for_which_low_is_good_is_caught():
    with pytest.raises(AssertionError, match="High must be good"):
        testing.check_filter(lambda X, y: -(X.T @ (y - y.mean())))
