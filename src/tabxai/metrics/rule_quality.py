"""How often is a rule right, and how often does it apply?"""

from functools import partial, wraps
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows, ratio
from tabxai.core.explanations.rules import Rules
from tabxai.core.memo import Memo
from tabxai.core.streams import N_POOLS, generator, patient_keys, pools_of
from tabxai.core.summaries import made_possible
from tabxai.core.task import Task
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.models.model import Model

_FRESH_SAMPLES = 1000
_CELLS_PER_CALL = 4_000_000


def samples_under(rules: Rules, row: int, background: Rows, random: np.random.Generator) -> Rows:
    """Bootstrapped training rows whose cells that break the rule are drawn again from those that keep it."""
    samples = background[random.integers(len(background), size=_FRESH_SAMPLES)]
    for feature in rules._features_of(row):
        column = background[:, feature]
        allowed = column[rules._allows(row, feature, column)]
        if len(allowed) == 0:
            allowed = rules.rows[row, feature : feature + 1]
        breaks = ~rules._allows(row, feature, samples[:, feature])
        samples[breaks, feature] = random.choice(allowed, size=breaks.sum())
    return made_possible(rules.schema, samples, rules[row].used) if rules.schema.has_tests else samples


def _by_column(background: Rows, memo: Memo) -> Rows:
    """Rules read whole columns, which is many times faster in this memory order."""
    return memo.get("background by column", partial(np.asfortranarray, background))


def _precision(
    explanation: Rules,
    model: Model,
    background: Rows,
    options: MetricOptions,
    seed: int,
    memo: Memo,
    patients: Array | None,
) -> Array:
    if options.rule_estimates == "search":
        return explanation.precision
    training = _by_column(background, memo)
    keys = patient_keys(explanation.rows, patients, seed, "fresh precision")
    precision = np.empty(len(keys))
    block = max(1, _CELLS_PER_CALL // (_FRESH_SAMPLES * background.shape[1]))
    for start in range(0, len(keys), block):
        part = range(start, min(start + block, len(keys)))
        samples = [samples_under(explanation, row, training, generator(int(keys[row]))) for row in part]
        labels = model.decide(np.ascontiguousarray(np.concatenate(samples))).reshape(len(part), -1)
        precision[part] = (labels == explanation.class_index[part, None]).mean(axis=1)
    return precision


def _coverage(explanation: Rules, background: Rows, options: MetricOptions, memo: Memo) -> Array:
    if options.rule_estimates == "search":
        return explanation.coverage
    training = _by_column(background, memo)
    return np.array([explanation._holds(row, training).mean() for row in range(len(explanation))])


def _held_out_counts(
    rules: Rules, held_out: Rows, labels: Array, patients: Array | None, judges: Array | None
) -> Array:
    """3 × rules × pools: the test rows that judge a rule, those of them that meet it, and those that also get its class.

    The explained row meets its own rule and has its class, so it is no judge. Where patients are known, none of
    the same patient's rows is.
    """
    by_column = np.asfortranarray(held_out)
    pools = np.zeros(len(held_out), dtype=np.intp) if judges is None else pools_of(judges)
    counts = np.empty((3, len(rules), N_POOLS))
    for row in range(len(rules)):
        is_judge = np.ones(len(held_out), dtype=bool) if patients is None else judges != patients[row]
        holds = rules._holds(row, by_column) & is_judge
        for stage, counted in enumerate((is_judge, holds, holds & (labels == rules.class_index[row]))):
            counts[stage, row] = np.bincount(pools[counted], minlength=N_POOLS)
        if patients is None:
            itself = rules._holds(row, rules.rows[row : row + 1])[0]
            counts[:, row, 0] -= [1, itself, itself]
    return counts


def _held_out_metric(name: str, question: str, part: int) -> Metric:
    """A metric that is count `part` of `_held_out_counts` over the count before it."""

    def counted(
        explanation: Rules,
        held_out: Rows,
        held_out_outputs: Array,
        task: Task,
        patients: Array | None,
        held_out_patients: Array | None,
    ) -> Array:
        labels = task.decide(held_out_outputs)
        return _held_out_counts(explanation, held_out, labels, patients, held_out_patients)[[part, part - 1]]

    @wraps(counted)
    def compute(**needs: Any) -> Array:
        return ratio(*counted(**needs).sum(axis=2))

    @wraps(counted)
    def jackknife(**needs: Any) -> Array | None:
        if needs["patients"] is None:
            return None
        counts = counted(**needs)
        return ratio(*(counts.sum(axis=2, keepdims=True) - counts))

    return _metric(name, question, compute, jackknife=jackknife)


def _empty_rule_precision(explanation: Rules, task: Task, background_outputs: Array) -> Array:
    shares = np.bincount(task.decide(background_outputs), minlength=task.n_outputs) / len(background_outputs)
    return shares[explanation.class_index]


def _missed(explanation: Rules) -> Array:
    return ~explanation.met


def _metric(name: str, question: str, compute: Any, **declared: Any) -> Metric:
    declared = {"better": "high", "population_sd": True, **declared}
    requires = frozenset({"rules"})
    return Metric(name=name, question=question, compute=compute, requires=requires, low=0, high=1, **declared)


METRICS = (
    _metric(
        "precision",
        "When the rule holds, how often does the model give the same label?",
        _precision,
        chance=_empty_rule_precision,
        headline=True,
    ),
    _metric("coverage", "For what share of the training rows does the rule hold?", _coverage, headline=True),
    _held_out_metric("held_out_precision", "How often is the rule right on other real test rows?", 2),
    _held_out_metric("held_out_coverage", "For what share of the other test rows does the rule hold?", 1),
    _metric("missed_threshold", "How often was no rule precise enough?", _missed, better="low", binary=True),
)
