"""What the training budget for small tables costs EBM, beside release 0.1.0: four bags at the library's defaults."""

import time
import warnings

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.harness import DATA
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.models.learners.ebm import _MOST_PAIRS_IF_SMALL, _SMALL

SPLITS = 8
COHORTS = {
    "clinical/retinopathy.csv": DataOptions(target="dr"),
    "as-published/processed.cleveland.data": DataOptions(target="column_14", positive="1,2,3,4"),
    "clinical/diabetes-risk.xlsx": DataOptions(target="class"),
}


def figures(X: np.ndarray, y: np.ndarray, seed: int, settings: dict) -> list[float]:
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=100 + seed)
    start = time.perf_counter()
    model = ExplainableBoostingClassifier(outer_bags=4, n_jobs=1, random_state=seed, **settings).fit(
        train, y_train
    )
    risks = model.predict_proba(test)[:, 1]
    return [roc_auc_score(y_test, risks), brier_score_loss(y_test, risks), time.perf_counter() - start]


def main() -> None:
    warnings.filterwarnings("ignore", "Missing values detected")
    if not DATA.is_dir():
        print(f"EBM's budget: skipped, since {DATA} is absent")
        return
    for file, options in COHORTS.items():
        data, budget = load_dataset(DATA / file, options), _SMALL | {"interactions": _MOST_PAIRS_IF_SMALL}
        both = np.array(
            [[figures(data.X, data.y, seed, own) for own in (budget, {})] for seed in range(SPLITS)]
        )
        changes = both[:, 0] - both[:, 1]
        (auroc, brier, _), errors = changes.mean(axis=0), changes.std(axis=0, ddof=1) / np.sqrt(SPLITS)
        print(
            f"{file}: AUROC {auroc:+.4f} (SE {errors[0]:.4f}), Brier {brier:+.4f} (SE {errors[1]:.4f}), "
            f"{both[:, 1, 2].sum() / both[:, 0, 2].sum():.1f}× as fast",
            flush=True,
        )


if __name__ == "__main__":
    main()
