"""Whether the figures for a new site, and the verdicts on explanations, are as sure as they say.

`python -m benchmarks.sites coverage shuffled planted` runs the parts that are named, and by default all.
"""

import sys
import warnings
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from scipy.stats import t

import tabxai
from benchmarks.harness import DATA
from benchmarks.validation import GUSTO_FEATURES
from tabxai.stats.intervals import Z_95
from tabxai.stats.meta_analysis import pooled
from tests.simulations.external import transport_of

STROKE_FEATURES = ["AGE", "SEX", "RDELAY", "RCONSC", "RATRIAL", "RSBP", "RDEF3", "RDEF5", "STYPE", "RXASP"]
QUICK: dict[str, Any] = {"explainers": "random", "metrics": "simplicity", "rows": 5, "refits": 0, "n_jobs": 1}
N_SHUFFLES = {"logistic": 200, "spline": 60, "xgb": 40}


@cache
def stroke() -> pd.DataFrame:
    return tabxai.read_table(DATA / "validation" / "stroke-trial.csv.gz").drop(columns="HOSPNUM")


def coverage() -> None:
    """Each site's figure is set against the interval that the other sites give, widened by its own error."""
    gusto = tabxai.read_table(DATA / "validation" / "gusto.rda")[[*GUSTO_FEATURES, "day30", "regl"]]
    for name, table, target, column in [
        ("stroke", stroke(), "dead", "COUNTRY"),
        ("GUSTO", gusto, "day30", "regl"),
    ]:
        results = tabxai.evaluate(table, target=target, sites=column, models="logistic", **QUICK)
        print(name, results.table("site_summary").iloc[:, 2:].round(3).to_string(index=False), sep="\n")
        sites, inside = results.table("sites").query("pooled"), {}
        for measure, scale in {"auroc": logit, "oe_ratio": np.log, "calibration_slope": np.positive}.items():
            values, low, high = (scale(sites[measure + end].to_numpy()) for end in ("", "_low", "_high"))
            errors, hits = (high - low) / 2 / Z_95, []
            for is_own in np.eye(len(sites), dtype=bool):
                others, factor = pooled(values[~is_own], errors[~is_own]), t.ppf(0.975, len(sites) - 3)
                reach = np.hypot(others.new_high - others.estimate, factor * errors[is_own][0])
                hits.append(abs(values[is_own][0] - others.estimate) <= reach)
            inside[measure] = f"{sum(hits)} of {len(hits)}"
        print("A further site lies in the interval:", inside, flush=True)


def _sample(seed: int, n_sites: int) -> pd.DataFrame:
    """Sites of 700 patients that differ by chance alone."""
    table = stroke().sample(700 * n_sites, random_state=seed)[[*STROKE_FEATURES, "dead"]]
    return table.assign(site=np.repeat([f"S{at}" for at in range(n_sites)], 700)).reset_index(drop=True)


def _has_alarm(transport: pd.DataFrame) -> bool:
    return bool(transport["verdict"].isin(["varies", "fails"]).any())


def shuffled() -> None:
    for model, count in N_SHUFFLES.items():
        alarms = [
            _has_alarm(transport_of(_sample(seed, 3 + seed % 6), "dead", model, seed))
            for seed in range(count)
        ]
        print(f"{model}, 3 to 8 sites of 700: an alarm in {sum(alarms)} of {count} runs", flush=True)
    table, alarms = stroke().rename(columns={"COUNTRY": "site"}), []
    for seed in range(40):
        mixed = table.assign(site=np.random.default_rng(seed).permutation(table["site"]))
        alarms.append(_has_alarm(transport_of(mixed, "dead", "logistic", seed)))
    print(
        f"logistic, the whole trial with its countries shuffled: an alarm in {sum(alarms)} of 40 runs",
        flush=True,
    )


def planted() -> None:
    faults = {
        "AGE shuffled": ("AGE", lambda values: np.random.default_rng(0).permutation(values)),
        "RCONSC shuffled": ("RCONSC", lambda values: np.random.default_rng(0).permutation(values)),
        "AGE reversed": ("AGE", lambda values: 2 * values.median() - values),
        "AGE in months": ("AGE", lambda values: 12 * values),
    }
    for model, count in {"logistic": 20, "spline": 10, "xgb": 5}.items():
        found = Counter[str]()
        for seed in range(count):
            for name, (column, spoil) in faults.items():
                table = _sample(seed, 8)
                table.loc[table["site"] == "S0", column] = spoil(table.loc[table["site"] == "S0", column])
                line = transport_of(table, "dead", model, seed).set_index("feature").loc[column]
                found[name] += line["verdict"] == "varies" and line["odd_sites"] == "S0"
        print(f"{model}, 8 sites of 700, found and named in {count} runs: {dict(found)}", flush=True)


def main() -> None:
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    for part in (coverage, shuffled, planted):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
