"""KernelSHAP against the shap package, on the same 50 background rows and at no greater error."""

import importlib.util
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.forests import NAMES, case
from benchmarks.harness import DATA, Side, compare, seconds
from tabxai.explainers import KernelShap

ROWS, PEER_ROWS = 40, 5
MANY_SAMPLES = 20_000


def scaled(estimator, name):
    return make_pipeline(StandardScaler(), estimator).fit(case(name).train, case(name).y_train)


def against_shap(name, kind, model):
    import shap

    background, rows = case(name).train[:50], case(name).test[:ROWS]
    sample = rows[:PEER_ROWS]
    truth = KernelShap(n_samples=MANY_SAMPLES, random_state=0).fit(model, background).explain(sample).values
    # Up to 11 features shap enumerates, so only enumerating matches its error.
    n_samples = 2046 if rows.shape[1] <= 11 else None

    def peer():
        np.random.seed(0)  # noqa: NPY002
        explainer = shap.KernelExplainer(lambda some: model.predict_proba(some)[:, 1], background)
        return explainer.shap_values(sample, l1_reg=False, silent=True)  # its default keeps ten features

    def agree(*results):
        ours, theirs = (
            np.linalg.norm(values[:PEER_ROWS] - truth) / np.linalg.norm(truth) for values in results
        )
        assert ours <= theirs + 1e-9 and theirs < 0.2, (ours, theirs)
        return f"error {ours:.1%} against {theirs:.1%}, from up to {MANY_SAMPLES:,} coalitions"

    compare(
        f"KernelSHAP, {name}, {kind}",
        Side(
            "tabxai",
            lambda: KernelShap(n_samples=n_samples).fit(model, background).explain(rows).values,
            ROWS,
        ),
        Side("shap", peer, PEER_ROWS),
        agree=agree,
        target=5,
        rounds=2,
    )


def default_run(kind, model):
    train, rows = case("breast-cancer").train, case("breast-cancer").test[:120]
    explainer = KernelShap().fit(model, train)

    def run(n_threads):
        with ThreadPoolExecutor(n_threads) as threads:
            return np.vstack([result.values for result in threads.map(explainer.explain, np.split(rows, 4))])

    np.testing.assert_array_equal(run(1), run(2))
    one, two = np.median([[seconds(partial(run, n)) for n in (1, 2)] for _ in range(3)], axis=0)
    print(
        f"KernelSHAP, breast-cancer, {kind}: 500 rows in three passes take {one / len(rows) * 1500:.0f} s, "
        f"judged by {len(rows)} rows; two threads give {one / two:.2f}× one (target 1.7×); the same bits"
    )


def main():
    others = {
        "logistic regression": scaled(LogisticRegression(), "breast-cancer"),
        "neural network": scaled(MLPClassifier(max_iter=1000, random_state=42), "breast-cancer"),
    }
    if not DATA.is_dir():
        print(f"KernelSHAP on retinopathy and deep: skipped, as {DATA} is absent")
    if importlib.util.find_spec("shap") is None:
        print("KernelSHAP against shap: skipped, as the shap package is not installed")
    else:
        for name in NAMES if DATA.is_dir() else NAMES[:1]:
            against_shap(name, "forest", case(name).model)
        for kind, model in others.items():
            against_shap("breast-cancer", kind, model)
    with threadpool_limits(1):
        default_run("neural network", others["neural network"])


if __name__ == "__main__":
    main()
