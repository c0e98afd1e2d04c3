"""Built-in data whose true attributions are known."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from tabxai.core.errors import InputError, check_choice, check_number, check_whole
from tabxai.core.streams import generator

_DEFAULTS: dict[str, Any] = {"rows": 2000, "irrelevant": 4, "correlation": 0.0, "cardinality": 0, "seed": 0}
_ADDITIVE = {"additive_1": 2.0, "additive_2": -1.5, "additive_3": 1.0}
_PAIR = ("interacting_1", "interacting_2")
_PAIR_WEIGHT = 2.0


def true_attributions(features: pd.DataFrame) -> pd.DataFrame:
    """The Shapley values of the log-odds. The relevant features are independent with a mean of 0."""
    truth = pd.DataFrame(0.0, index=features.index, columns=features.columns)
    for name, weight in _ADDITIVE.items():
        truth[name] = weight * features[name]
    for name in _PAIR:
        truth[name] = _PAIR_WEIGHT * features[_PAIR[0]] * features[_PAIR[1]] / 2
    return truth


def synthetic_table(spec: str) -> tuple[pd.DataFrame, Any]:
    """The table and its truth for `synthetic` or `synthetic:rows=500,correlation=0.8,cardinality=2`.

    `correlation` ties each irrelevant feature to a relevant one. `cardinality` cuts the relevant
    features into that many equally likely levels, while the irrelevant ones stay continuous.
    """
    options = _options(spec)
    random = generator("synthetic", options["seed"])
    names = [*_ADDITIVE, *_PAIR]
    latent = random.standard_normal((options["rows"], len(names)))
    features = pd.DataFrame(_levels(latent, options["cardinality"]), columns=names)
    tie = options["correlation"]
    for number in range(options["irrelevant"]):
        noise = random.standard_normal(options["rows"])
        features[f"irrelevant_{number + 1}"] = (
            tie * latent[:, number % len(names)] + np.sqrt(1 - tie**2) * noise
        )
    risk = expit(true_attributions(features).sum(axis=1))
    outcome = np.where(random.random(options["rows"]) < risk, "yes", "no")
    return features.assign(outcome=outcome), true_attributions


def synthetic_follow_up(spec: str) -> pd.DataFrame:
    """For `synthetic-survival:rows=500,competing=0.1`. About half of the rows are censored, at random.

    The event's yearly hazard is 0.1 × exp(0.7 lasting + 1.2 fading) in the first year, after which `fading` has no
    effect. `competing` is the yearly hazard of a competing event.
    """
    options = _options(spec, {"rows": 2000, "irrelevant": 3, "competing": 0.0, "seed": 0})
    check_number("The synthetic data's competing", options["competing"], low=0, high=1)
    random, size = generator("synthetic survival", options["seed"]), options["rows"]
    names = ["lasting", "fading", *(f"irrelevant_{at + 1}" for at in range(options["irrelevant"]))]
    features = pd.DataFrame(random.standard_normal((size, len(names))), columns=names)
    late = 0.1 * np.exp(0.7 * features["lasting"])
    early, draws = late * np.exp(1.2 * features["fading"]), random.standard_exponential((2, size))
    times = {
        "censored": random.uniform(0, 12, size),
        "event": np.where(draws[0] < early, draws[0] / early, 1 + (draws[0] - early) / late),
        "competing": draws[1] / max(options["competing"], 1e-12),
    }
    return features.assign(years=pd.DataFrame(times).min(axis=1), outcome=pd.DataFrame(times).idxmin(axis=1))


def _levels(latent: Any, cardinality: int) -> Any:
    if cardinality == 0:
        return latent
    levels = np.minimum(np.floor(ndtr(latent) * cardinality), cardinality - 1)
    return (levels - (cardinality - 1) / 2) / np.sqrt((cardinality**2 - 1) / 12)


def _options(spec: str, defaults: dict[str, Any] = _DEFAULTS) -> dict[str, Any]:
    options = _DEFAULTS | defaults
    for entry in filter(None, spec.partition(":")[2].split(",")):
        name, _, text = (part.strip() for part in entry.partition("="))
        check_choice("option of the synthetic data", name, defaults)
        try:
            options[name] = type(defaults[name])(text)
        except ValueError:
            raise InputError(
                f"In {spec!r}, {name} must be a number like {defaults[name]}; got {text!r}."
            ) from None
    check_whole("The synthetic data's rows", options["rows"], low=20, high=1_000_000)
    check_whole("The synthetic data's irrelevant", options["irrelevant"], low=0, high=90)
    check_number("The synthetic data's correlation", options["correlation"], low=-1, high=1)
    if options["cardinality"] != 0:
        check_whole("The synthetic data's cardinality", options["cardinality"], low=2)
    return options
