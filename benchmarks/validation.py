"""Whether the default validation is steady and honest, on real cohorts.

`python -m benchmarks.validation seeds gusto noise spline` runs the parts that are named, and by default all.
"""

import sys
import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import tabxai
from benchmarks.harness import DATA
from tabxai.results.answer.explainers import reliances
from tabxai.results.dataset_results import DatasetResults

SURVIVAL = DATA / "survival"
GUSTO_FEATURES = ["tx", "age", "Killip", "sysbp", "pulse", "pmi", "miloc"]
# These parts judge the models alone, which explaining and refitting do not change.
MODELS_ONLY: dict[str, Any] = {"explainers": "random", "metrics": "simplicity", "rows": 5, "refits": 0}
QUICK_MODELS = "rf,gbc,xgb,logistic,spline"
N_SEEDS, N_SAMPLES, N_NOISE = 12, 40, 12


def recommended(results: tabxai.Results) -> pd.Series:
    return results.performance.query("recommended").iloc[0]


def gusto() -> pd.DataFrame:
    table = tabxai.read_table(DATA / "validation" / "gusto.rda")
    return table.loc[table["tx"].isin(["SK", "tPA"]), [*GUSTO_FEATURES, "day30"]].reset_index(drop=True)


def seeds() -> None:
    cleveland = tabxai.read_table(DATA / "as-published" / "processed.cleveland.data")
    cleveland["disease"] = cleveland.pop(cleveland.columns[-1]) > 0
    studies: dict[str, dict[str, Any]] = {
        "heart failure": {
            "data": SURVIVAL / "heart-failure.csv",
            "target": "DEATH_EVENT",
            "duration": "time",
            "horizon": 180,
        },
        "Cleveland": {"data": cleveland, "target": "disease"},
    }
    for name, study in studies.items():
        lines, verdicts = [], {}
        for seed in range(N_SEEDS):
            results = tabxai.evaluate(**study, seed=seed)
            lines.append(recommended(results))
            print(f"  seed {seed}: {lines[-1]['model']}, AUROC {lines[-1]['auroc']:.3f}", flush=True)
            for entry in reliances(DatasetResults(results._run, results._run.datasets[0])):
                whose = "" if entry.model != lines[-1]["model"] else " of the recommended model"
                verdicts.setdefault(entry.explainer + whose, Counter())[entry.verdict] += 1
        areas, models = [line["auroc"] for line in lines], Counter(line["model"] for line in lines)
        print(f"{name}: AUROC {min(areas):.3f} to {max(areas):.3f}; recommended {dict(models)}")
        print(
            "\n".join(f"  {explainer}: {dict(counts)}" for explainer, counts in verdicts.items()), flush=True
        )


def gusto_samples() -> None:
    """The samples are disjoint. A model refuses a Killip class that its sample lacked, so those patients do not judge it."""
    table, lines = gusto().sample(frac=1, random_state=0), []
    for number in range(N_SAMPLES):
        sample = table[500 * number : 500 * (number + 1)]
        rest = table.drop(sample.index).loc[lambda rest, seen=sample["Killip"]: rest["Killip"].isin(seen)]
        results = tabxai.evaluate(sample, target="day30", seed=number, models=QUICK_MODELS, **MODELS_ONLY)
        line = recommended(results)
        true = roc_auc_score(rest["day30"], results.model().predict_proba(rest)[:, 1])
        lines.append(
            {
                "error": line["auroc"] - true,
                "covered": line["auroc_low"] <= true <= line["auroc_high"],
                "true": true,
            }
        )
        print(f"  sample {number}: {line['model']}, AUROC {line['auroc']:.3f}, true {true:.3f}", flush=True)
    print(f"GUSTO, {N_SAMPLES} samples of 500:", pd.DataFrame(lines).mean().round(3).to_dict(), flush=True)


def noise() -> None:
    table, areas = gusto().sample(frac=1, random_state=1), []
    for number in range(N_NOISE):
        sample = table[500 * number : 500 * (number + 1)]
        sample = sample.assign(day30=np.random.default_rng(number).random(500) < 0.3)
        areas.append(
            recommended(tabxai.evaluate(sample, target="day30", seed=number, **MODELS_ONLY))["auroc"]
        )
    print(
        f"noise, {N_NOISE} samples: mean AUROC {np.mean(areas):.3f} (SE {pd.Series(areas).sem():.3f})",
        flush=True,
    )


def spline() -> None:
    on_gusto = tabxai.evaluate(gusto(), target="day30", models="logistic,spline", **MODELS_ONLY)
    print("GUSTO, AUROC:", on_gusto.performance.set_index("model")["auroc"].round(4).to_dict())
    on_breast = tabxai.evaluate(
        SURVIVAL / "breast-development.csv",
        test=SURVIVAL / "breast-validation.csv",
        target="status",
        duration="rfstime",
        horizon=1826,
        models="cox,spline",
        **MODELS_ONLY,
    )
    print(
        "breast cohorts, concordance:",
        on_breast.performance.set_index("model")["concordance"].round(4).to_dict(),
        flush=True,
    )


def main() -> None:
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    for name, part in {"spline": spline, "seeds": seeds, "gusto": gusto_samples, "noise": noise}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
