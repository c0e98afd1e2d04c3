"""One small study of each kind that has a manuscript."""

import numpy as np
import pandas as pd

from tests.support import features_only

PUBLISHED = """
name = "The score"
link = "logit"
linear_predictor = '-11.5 + 1.2 * glucose + 0.04 * age + 0.9 * (smoker == "yes")'
[development]
outcome = 0.2
means = { age = 48, glucose = 6.4 }
"""
QUICK = ["--explainers", "shap,random,global", "--rows", 30, "--jobs", 1]
TRAINED = ["--refits", 2, *QUICK]


def with_gaps(n, seed=0):
    table = features_only(n, seed)
    return table.assign(bmi=table["bmi"].mask(np.arange(n) % 9 == 0))


def followed(n, seed, *, competing=False):
    table, random = with_gaps(n, seed).drop(columns="outcome"), np.random.default_rng(seed)
    hazard = np.exp(0.6 * (table["glucose"] - 6.5) + 0.02 * (table["age"] - 57))
    times = np.array([random.uniform(0, 30, n), random.exponential(10 / hazard), random.exponential(25, n)])
    times = times if competing else times[:2]
    return table.assign(months=times.min(axis=0).round(2) + 0.01, status=times.argmin(axis=0))


def visits(n):
    random = np.random.default_rng(0)
    slopes = random.normal(size=n)
    stays = pd.DataFrame({"stay": range(n), "died": (2 * slopes + random.logistic(size=n) > 1).astype(int)})
    lines = stays.merge(pd.DataFrame({"hour": [0, 8, 16, 24, 36, 48]}), "cross")
    lines["lactate"] = (random.normal(6, 1, n).repeat(6) + slopes.repeat(6) * lines["hour"] / 48).round(1)
    return lines.assign(sodium=random.normal(140, 3, len(lines)).round())


def commands(folder):
    """By kind, the command without its --out. The tables that they read are written to the folder."""
    tables = {
        "patients": with_gaps(500),
        "hospitals": with_gaps(720)
        .assign(site=np.arange(720) % 4)
        .replace({"site": dict(enumerate("ABCD"))}),
        "earlier": followed(500, 1),
        "later": followed(300, 2),
        "competing": followed(400, 3, competing=True),
        "visits": visits(250),
    }
    paths = {name: folder / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.to_csv(paths[name], index=False)
    (folder / "published.toml").write_text(PUBLISHED)
    binary, timed = ["--target", "outcome"], ["--target", "status", "--duration", "months", "--horizon", 8]
    repeated = ["--target", "died", "--group", "stay", "--when", "hour", "--landmark", "24,48"]
    stored = ["--save-model", *TRAINED]
    return {
        "development": [
            *(
                "run",
                paths["patients"],
                *binary,
                "--models",
                "logistic,spline",
                "--folds",
                3,
                "--subgroups",
                "sex",
            ),
            *stored,
        ],
        "second cohort": [
            "run",
            paths["earlier"],
            "--test",
            paths["later"],
            *timed,
            "--models",
            "spline",
            *stored,
        ],
        "competing events": [
            *(
                "run",
                paths["competing"],
                *timed,
                "--positive",
                1,
                "--censored",
                0,
                "--models",
                "cox",
                "--folds",
                3,
            ),
            *stored,
        ],
        "small model": [
            "simplify",
            paths["patients"],
            *binary,
            "--folds",
            2,
            "--max-features",
            3,
            "--jobs",
            1,
        ],
        "validation": [
            *(
                "validate",
                paths["patients"],
                *binary,
                "--equation",
                folder / "published.toml",
                "--add",
                "bmi",
            ),
            *QUICK,
        ],
        "sites": ["run", paths["hospitals"], *binary, "--sites", "site", "--models", "logistic", *stored],
        "repeated": ["run", paths["visits"], *repeated, "--models", "logistic", "--folds", 3, *stored],
    }
