"""`SimpleModel` over ten splits of five cohorts, beside all features and other selectors. Its points' peer is `imodels`."""

import warnings
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import tabxai
from benchmarks.claims import NHANES
from benchmarks.forests import table
from benchmarks.harness import DATA


def cohorts() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for name in ("breast-cancer", "retinopathy"):
        X, y = table(name)
        yield name, pd.DataFrame(X).add_prefix("x"), y
    diabetes = tabxai.read_table(DATA / "clinical" / "diabetes-risk.xlsx").drop_duplicates()
    yield "diabetes-risk", diabetes.iloc[:, :-1], diabetes.iloc[:, -1].factorize(sort=True)[0]
    heart = pd.read_csv(
        DATA / "as-published" / "processed.cleveland.data", header=None, na_values="?"
    ).add_prefix("x")
    yield "Cleveland", heart.iloc[:, :-1], (heart.iloc[:, -1] > 0).to_numpy(int)
    nhanes = tabxai.read_table(DATA / "as-published" / "nhanes2.dta")
    yield "nhanes2", nhanes[NHANES.split()], nhanes["highbp"].to_numpy(int)


def rivals(
    train: pd.DataFrame, test: pd.DataFrame, y: np.ndarray, size: int, n_conditions: int
) -> dict[str, np.ndarray]:
    coded = pd.get_dummies(pd.concat([train, test]), prefix_sep="=", drop_first=True).astype(float)
    coded = coded.fillna(coded[: len(train)].median())
    owners, raw = np.array([name.partition("=")[0] for name in coded]), coded.to_numpy()
    scaled = (raw - raw[: len(train)].mean(axis=0)) / (raw[: len(train)].std(axis=0) + 1e-12)
    ours, theirs = scaled[: len(train)], scaled[len(train) :]

    def risks(features: list[str], rows: np.ndarray) -> np.ndarray:
        used = np.isin(owners, features)
        model = LogisticRegression(solver="newton-cholesky").fit(ours[:, used], y)
        return model.predict_proba(rows[:, used])[:, 1]

    forward: list[str] = []
    for _ in range(size):
        left = sorted(set(owners) - set(forward))
        forward.append(min(left, key=lambda name: log_loss(y, risks([*forward, name], ours))))
    lasso: list[str] = []
    for strength in np.geomspace(1, 300, 60) / len(y) ** 0.5 / 10:
        if len(lasso) < size:
            weights = (
                LogisticRegression(C=strength, l1_ratio=1, solver="liblinear", random_state=0)
                .fit(ours, y)
                .coef_[0]
            )
            lasso = list(dict.fromkeys(owners[np.argsort(-abs(weights))[: np.count_nonzero(weights)]]))[:size]
    found = {
        "all": risks(list(owners), theirs),
        "forward": risks(forward, theirs),
        "lasso": risks(lasso, theirs),
    }
    if find_spec("imodels"):
        peer = import_module("imodels").FastRiskScoreClassifier(k=n_conditions).fit(raw[: len(train)], y)
        found["peer's points"] = peer.predict_proba(raw[len(train) :])[:, 1]
    return found


def main() -> None:
    warnings.simplefilter("ignore")
    lines = []
    for name, X, y in cohorts():
        for seed in range(10):
            train, test, y_train, y_test = train_test_split(
                X, y, test_size=0.3, stratify=y, random_state=seed
            )
            model = tabxai.SimpleModel().fit(train, y_train)
            size, n_conditions = int(model.get_support().sum()), len(model.points_)
            scores = {"equation": model.predict_proba(test)[:, 1], "points": model.predict_points(test)}
            scores |= rivals(train, test, y_train, size, n_conditions)
            areas = {method: roc_auc_score(y_test, own) for method, own in scores.items()}
            lines.append({"data": name, "features": size, "conditions": n_conditions, **areas})
    means = pd.DataFrame(lines).groupby("data", sort=False).mean()
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
