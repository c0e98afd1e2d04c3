"""Simulated patients with known effects, given straight to the test of signal."""

import numpy as np
import pandas as pd

from tabxai.core.schema import Schema
from tabxai.results.claims.effects import effect_of
from tabxai.results.claims.signal import LEVEL, find_signal
from tabxai.stats.survival import follow_up

KINDS = ("binary", "quantity", "survival", "visits", "visits of a quantity")


def signal_in(table, y, **options):
    schema = Schema.of(table)
    return find_signal(schema, schema.encode(table), y, **options)


def effects_in(table, y, signal):
    X = Schema.of(table).encode(table)
    return {name: effect_of(signal, at, X[:, at], y) for at, name in enumerate(table)}


def mixed_columns(random, n, count):
    """Normal, skewed, rare, many-levelled and partly missing ones, in correlated threes."""
    latent = random.normal(size=(n, -(-count // 3))).repeat(3, axis=1)[:, :count] + random.normal(
        size=(n, count)
    )
    makers = (
        lambda x: x,
        np.exp,
        lambda x: (x > 2.2).astype(float),
        lambda x: np.where(random.random(n) < 0.3, np.nan, x),
        lambda x: (x > 0).astype(float),
        lambda x: random.choice(list("abcdefgh"), n, p=np.arange(1, 9) / 36),
        lambda x: np.clip(x.round(), -2, 2),
    )
    return pd.DataFrame({f"x{at}": makers[at % len(makers)](x) for at, x in enumerate(latent.T)})


def unrelated(seed, kind, n, count, events=None, visits=1):
    """Whether any claim is made about an outcome that is unrelated to all features."""
    random = np.random.default_rng(seed)
    table, has_event = mixed_columns(random, n, count), random.permutation(n) < (events or n // 2)
    y = {
        "binary": has_event.astype(int),
        "classes": random.choice(3, n, p=[0.6, 0.3, 0.1]),
        "quantity": random.lognormal(size=n),
        "survival": follow_up(random.exponential(size=n), has_event),
    }[kind]
    patients = np.arange(n).repeat(random.integers(1, 2 * visits, n))
    table = table.iloc[patients].reset_index(drop=True)
    table["x0"] += random.normal(0, 0.3, len(table))
    signal = signal_in(table, y[patients], patients=patients, groups=[(0, 1, 2), (3, 4, 5)])
    return min([*signal.values, *signal.recording, *signal.pairs.values()]) <= LEVEL


TRUE = {
    "straight": lambda x: 0.7 * x,
    "weak": lambda x: -0.25 * x,
    "skewed": lambda x: 0.5 * np.log(x),
    "bowl": lambda x: 0.3 * x**2,
    "step": lambda x: 0.5 * np.tanh(1.5 * x),
    "treated": lambda x: -0.8 * x,
    "proxy": lambda x: 0 * x,
    "ordered": lambda x: 0 * x,
    "product": lambda x: 0 * x,
    "noise": lambda x: 0 * x,
}


def cohort(seed, kind, n=1000):
    """`left` and `right` act only together, and `product` mimics that. Of `ordered`, only being recorded matters."""
    random = np.random.default_rng(seed)
    patients = np.arange(n) // (4 if "visits" in kind else 1)
    names = [*TRUE, "left", "right"]
    draws = random.normal(size=(2, n, len(names)))
    table = pd.DataFrame((draws[0] + draws[1][patients]) / 2**0.5, columns=names)
    table["skewed"] = np.exp(table["skewed"])
    table["treated"] = (table["treated"] + table["straight"] > 0.5).astype(float)
    table["proxy"] = 0.6 * table["proxy"] + 0.8 * table["straight"]
    table["product"] += table["left"] * table["right"]
    is_ordered = random.random(n) < 0.5
    margin = sum(effect(table[name]) for name, effect in TRUE.items()) + is_ordered
    margin = (margin + 0.7 * table["left"] * table["right"]).to_numpy() - 1.5
    table["ordered"] = table["ordered"].where(is_ordered)
    if kind == "survival":  # those with a high `noise` are followed briefly
        times, ends = random.exponential(np.exp(-margin)), random.exponential(3 * np.exp(-table["noise"]))
        y = follow_up(np.minimum(times, ends), times < ends)
    elif "quantity" in kind:
        y = (
            margin
            + random.normal(size=n)[patients]
            + random.normal(size=n) * (0.5 + table["treated"].to_numpy())
        )
    else:
        y = (margin > random.logistic(size=n)[patients]).astype(int)
    return table, y, patients


def judged(seed, kind, n=1000):
    """By feature: whether its value carries signal, and whether its interval holds the truth."""
    table, y, patients = cohort(seed, kind, n)
    signal = signal_in(table, y, patients=patients)
    covers = {}
    for name, effect in effects_in(table, y, signal).items():
        if name in TRUE:
            high, low = (float(end.replace("−", "-")) for end in effect.contrast.split(" vs "))
            truth = TRUE[name](high) - TRUE[name](low)
            covers[name] = effect.low <= (truth if "quantity" in kind else np.exp(truth)) <= effect.high
    return pd.DataFrame({"found": pd.Series(signal.values <= LEVEL, table.columns), "covers": covers}).astype(
        float
    )


def ward(seed, kind="binary", n=1500, intercept=-3.0):
    """Rare events, effects of falling size, and columns that only repeat others. Those called `x` have no effect."""
    random = np.random.default_rng(seed)
    a, b, c, d, e, f, g = random.normal(size=(7, n)) * 0.9 + 0.45 * random.normal(size=n)
    stage = np.searchsorted([0.3, 1.1, 1.8], d)
    table = mixed_columns(random, n, 14).assign(
        a=a,
        b=(15 * b).round(),
        c=np.exp(c / 2),
        stage=np.array(["I", "II", "III", "IV"])[stage],
        e=(e > 0.5) * 1.0,
        site=np.array(list("rpsq"))[np.searchsorted([-0.7, 0, 0.7], f)],
        g=g,
        x_band=(15 * b > 10) * 1.0,  # cut before `b` was rounded
        x_late=(stage > 1) * 1.0,
        x_near_a=0.7 * a + 0.7 * random.normal(size=n),
        x_near_g=0.7 * g + 0.7 * random.normal(size=n),
    )
    margin = (
        intercept + 0.6 * a - 0.35 * b + 0.3 * c + 0.35 * stage + 0.5 * (e > 0.5) + 0.6 * (f > 0.7) + 0.2 * g
    )
    if kind == "binary":
        return table, (margin > random.logistic(size=n)).astype(int)
    times, ends = random.exponential(np.exp(-margin)), random.uniform(0, 2, n)
    return table, follow_up(np.minimum(times, ends), times < ends)


def beside_a_step(seed, kind, n, cut, size, slope=0.0):
    """The effect of a feature with a sharp threshold, on the scale of the regression, and the true one."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 2)), columns=["x", "z"])
    table["z"] += table["x"] / 2
    margin = (size * (table["x"] > cut) + slope * table["x"] + table["z"] / 2 - 1).to_numpy()
    times = random.exponential(np.exp(-margin))
    y = {
        "binary": (margin > random.logistic(size=n)).astype(int),
        "quantity": margin + random.normal(0, 2, n),
        "survival": follow_up(np.minimum(times, 1), times < 1),
    }[kind]
    effect = effects_in(table, y, signal_in(table, y))["x"]
    high, low = (float(end.replace("−", "-")) for end in effect.contrast.split(" vs "))
    truth = size * ((high > cut) - (low > cut)) + slope * (high - low)
    return effect, truth if kind == "quantity" else np.exp(truth)
