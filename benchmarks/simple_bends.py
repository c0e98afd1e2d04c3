"""Whether `SimpleModel` bends where it should and nowhere else: on planted shapes, on straight truths and on GUSTO."""

import warnings
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import tabxai
from benchmarks.harness import DATA
from tabxai.core.schema import Schema
from tabxai.selection.sample import Sample
from tabxai.selection.simple.search import MOST_FEATURES, SimpleSearch

GUSTO = ["tx", "age", "Killip", "sysbp", "pulse", "pmi", "miloc"]


def cohort(n: int, random: np.random.Generator) -> pd.DataFrame:
    age = random.normal(size=n)
    return pd.DataFrame(
        {
            "potassium": random.normal(4.2, 0.55, n).round(2),
            "age": (62 + 12 * age).round(),
            "pressure": (135 + 8 * age + random.normal(0, 18, n)).round(),
            "lactate": random.lognormal(0.5, 0.5, n).round(1),
            "sex": random.choice(["female", "male"], n),
            **{f"noise_{at}": random.normal(size=n) for at in range(4)},
        }
    )


def _others(X: pd.DataFrame) -> pd.Series:
    return (
        0.04 * (X["age"] - 62)
        - 0.02 * (X["pressure"] - 135)
        + 0.4 * (X["lactate"] - 2)
        + 0.5 * (X["sex"] == "male")
    )


def u_shaped(X: pd.DataFrame) -> pd.Series:
    return expit(-2.6 + 0.55 * ((X["potassium"] - 4.2) / 0.55) ** 2 + _others(X))


def straight(X: pd.DataFrame) -> pd.Series:
    return expit(-1.8 + (X["potassium"] - 4.2) + _others(X))


def fitted(truth: Callable[[pd.DataFrame], pd.Series], n: int, seed: int) -> tabxai.SimpleModel:
    X = cohort(n, random := np.random.default_rng(seed))
    return tabxai.SimpleModel().fit(X, random.random(n) < truth(X))


def at_percentile(share: float) -> pd.DataFrame:
    return cohort(2000, np.random.default_rng(0)).assign(potassium=round(norm.ppf(share, 4.2, 0.55), 2))


def least_errors(n: int, seed: int) -> list[float]:
    """The errors that chance alone leaves: those of a regression that is told the true terms."""

    def terms(X: pd.DataFrame) -> pd.DataFrame:
        numbers = X[["potassium", "age", "pressure", "lactate"]]
        return numbers.assign(square=(X["potassium"] - 4.2) ** 2, male=X["sex"] == "male")

    X = cohort(n, random := np.random.default_rng(seed))
    model = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(
        terms(X), random.random(n) < u_shaped(X)
    )
    tails = map(at_percentile, (0.02, 0.98))
    return [abs(model.predict_proba(terms(X))[:, 1].mean() - u_shaped(X).mean()) for X in tails]


def refits_cover(truth: Callable[[pd.DataFrame], pd.Series], n: int, seed: int) -> dict[int, float]:
    """By the number of refits, the share of new patients whose true risk lies within the range over those."""
    X = cohort(n, random := np.random.default_rng(seed))
    y, schema, new = (random.random(n) < truth(X)).to_numpy(np.intp), Schema.of(X), cohort(500, random)
    search = SimpleSearch(
        schema, Sample(schema.encode(X), y, schema.names, schema.is_category, None), MOST_FEATURES
    )
    refits = search.refits(search.chosen(MOST_FEATURES), 20)
    gaps = np.array([refit.risks(schema.encode(new)) - truth(new) for refit in refits])
    return {
        count: np.mean((gaps[:count].min(axis=0) <= 0) & (gaps[:count].max(axis=0) >= 0)) for count in (4, 20)
    }


def tail_errors(model: tabxai.SimpleModel) -> dict[str, float]:
    """In the mean risk of patients whose potassium is at its 2nd or its 98th percentile."""
    errors = {}
    for share in (0.02, 0.98):
        X = at_percentile(share)
        points = model.risk_table_["risk"].to_numpy()[model.predict_points(X)]
        for name, risks in (("equation", model.predict_proba(X)[:, 1]), ("points", points)):
            errors[f"{name} at {share:.0%}"] = abs(risks.mean() - u_shaped(X).mean())
    return errors


def bent_features(model: tabxai.SimpleModel) -> pd.Series:
    """For each number in the model, whether it bends."""
    terms = model.equation_[1:].query("level == ''")
    return terms[["at_least", "at_most"]].notna().any(axis=1).groupby(terms["feature"]).any()


def on_gusto() -> pd.Series:
    table = tabxai.read_table(DATA / "validation" / "gusto.rda")
    table = table[table["tx"].isin(["SK", "tPA"])]
    X, y, areas = table[GUSTO], table["day30"].to_numpy(int), []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = tabxai.SimpleModel().fit(X.iloc[train], y[train])
        scores = model.predict_proba(X.iloc[test])[:, 1], model.predict_points(X.iloc[test])
        areas.append([roc_auc_score(y[test], own) for own in scores])
    return pd.DataFrame(areas, columns=["equation", "points"]).mean()


def main() -> None:
    warnings.simplefilter("ignore")
    for n in (1000, 5000, 20_000):
        errors = pd.DataFrame([tail_errors(fitted(u_shaped, n, seed)) for seed in range(20)])
        within = (errors <= [0.05, 0.1] * 2).mean().rename("share within 0.05 or 0.10")
        print(
            f"A U shape, {n:,} rows",
            pd.concat([errors.mean().rename("mean error"), within], axis=1).round(3),
            sep="\n",
        )
        least = np.array([least_errors(n, seed) for seed in range(20)])
        print(f"Told the true terms: mean error {least.mean():.3f}, {np.mean(least <= 0.05):.0%} within 0.05")
    for truth, n in product((straight, u_shaped), (300, 1000)):
        covered = pd.DataFrame([refits_cover(truth, n, seed) for seed in range(20)]).mean().round(2)
        print(f"Truth {truth.__name__}, {n:,} rows: true risks in the range of refits", covered.to_dict())
    for n in (300, 1000, 5000):
        bends = pd.concat([bent_features(fitted(straight, n, seed)) for seed in range(30)])
        print(f"Straight truths, {n:,} rows: {1 - bends.mean():.1%} of {len(bends)} numbers stay straight")
    print("GUSTO, AUROC over five folds", on_gusto().round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
