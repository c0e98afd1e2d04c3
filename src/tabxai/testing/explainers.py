"""The contract of an explainer."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from tabxai.core.errors import NotApplicableError
from tabxai.core.explanations.archive import flatten_passes, pack, restore_passes, unpack
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.base import Explanation
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.registry import EXPLAINERS
from tabxai.models.model import Model
from tabxai.testing.cases import KINDS, N_EXPLAINED, Case, case, model_of, require, same


def check_explainer(explainer: Explainer[Any] | str) -> None:
    """Hold an explainer, or the one registered under a name, to its contract.

    It must give what it declares, leave its inputs alone, be storable, and explain a row the same way alone,
    in any batch and from any thread. It may refuse missing cells, or a kind of task, but not all three kinds.

    Parameters
    ----------
    explainer : Explainer or str
        An unfitted explainer, or its name.

    Examples
    --------
    >>> check_explainer("tree-shap")
    """
    if isinstance(explainer, str):
        explainer = EXPLAINERS.load(explainer)()
    require(isinstance(explainer, Explainer), f"Expected an instance of Explainer; got {explainer!r}.")
    assert isinstance(explainer, Explainer)
    require(
        bool(getattr(explainer, "name", "")) and bool(getattr(explainer, "gives", "")),
        "It must set `name` and `gives`.",
    )
    applies = any(_n_applicable(explainer, name) for name in (explainer.family or "rf", "logistic"))
    require(applies, f"{explainer.name} applies to none of the test models.")


def _n_applicable(explainer: Explainer[Any], name: str) -> int:
    n_applicable = 0
    for kind in KINDS:
        data, model = case(kind), model_of(kind, name)
        complete = replace(data, X_train=np.nan_to_num(data.X_train), X_test=np.nan_to_num(data.X_test))
        for tried in (data, complete):
            with suppress(NotApplicableError):
                _check_on(explainer, tried, model)
                n_applicable += 1
                break
    return n_applicable


def _check_on(given: Explainer[Any], data: Case, model: Model) -> None:
    background, rows = data.X_train.copy(), data.X_test[:N_EXPLAINED].copy()
    explainer = given._bound(Context(model, background, 0))
    classes = explainer._default_classes(model.predict(rows))
    where = f"On a {model.task.kind} task, {given.name}"

    def explain(by: Explainer[Any], at: Any = slice(None), stream: str = "original") -> Explanation:
        return by.explain_batch(Batch(rows[at], classes[at], stream))

    whole = explain(explainer)
    require(
        same(rows, data.X_test[:N_EXPLAINED]) and same(background, data.X_train),
        f"{where} changed its input rows.",
    )

    _check_form(explainer, whole, model, where)

    fresh = given._bound(Context(model, background, 0))
    with ThreadPoolExecutor(2) as pool:
        singles = list(pool.map(lambda row: explain(fresh, [row]), reversed(range(N_EXPLAINED))))
    require(
        _equal(whole, whole._concatenate(singles[::-1])),
        f"{where} explains a row otherwise alone than in a batch. Draw from self.generators(batch), and keep no state.",
    )
    if not explainer.is_random:
        require(
            _equal(whole, explain(explainer, stream="repeated")),
            f"{where} depends on the stream: set is_random = True.",
        )
    facts, arrays = unpack(pack(*flatten_passes({"original": whole})))
    require(
        _equal(whole, restore_passes(facts, arrays, whole.schema)["original"]),
        f"{where} is changed by storing it.",
    )
    if find_spec("cloudpickle"):  # what sends it to a Dask worker
        sent = pickle.loads(import_module("cloudpickle").dumps(given))._bound(Context(model, background, 0))
        require(_equal(whole, explain(sent)), f"{where} gives another explanation on a worker.")


def _check_form(explainer: Explainer[Any], explanation: Explanation, model: Model, where: str) -> None:
    require(
        isinstance(explanation, Explanation),
        f"{where} gave {type(explanation).__name__}, not Attributions or the like.",
    )
    kind = "terms" if isinstance(explanation, Attributions) and explanation.terms else explanation.kind
    require(kind in explainer.gives, f"{where} gave {kind}, which `gives` does not declare.")
    for name, values in explanation._arrays().items():
        require(
            len(values) == N_EXPLAINED, f"{where} gave {len(values)} rows of {name} for {N_EXPLAINED} rows."
        )
    require(
        all(isinstance(line.text, str) for line in explanation.describe(0)), f"{where} cannot describe a row."
    )
    if isinstance(explanation, Attributions):
        require(
            explanation.values.shape[1:] == (len(explanation.features),),
            f"{where} gave values of the shape {explanation.values.shape}.",
        )
        require(np.isfinite(explanation.values).all(), f"{where} gave values that are NaN or infinite.")
        has_it = explanation.reconstruction is not None and explanation.reconstruction.shape[1:] == (
            model.task.n_outputs,
        )
        require(
            has_it or "reconstruction" not in explainer.gives,
            f"{where} declares a reconstruction, rows × classes, but lacks it.",
        )


def _equal(first: Explanation, second: Explanation) -> bool:
    theirs = second._arrays()
    return all(same(values, theirs[name]) for name, values in first._arrays().items())
