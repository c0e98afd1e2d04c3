"""Whether claims hold on other samples: disjoint samples of 800 real patients, each with five columns of noise."""

import warnings
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

import tabxai
from benchmarks.harness import DATA

N_SAMPLES, N_PATIENTS, TOP = 8, 800, 5
NOISE = [f"noise {at + 1}" for at in range(5)]
NHANES = (
    "sex race age height weight tcresult tgresult hdresult hgb hct tibc iron hlthstat heartatk diabetes sizplace region "
    "houssiz albumin vitaminc zinc copper porphyrn lead"
)


def cohorts() -> Iterator[tuple[str, pd.DataFrame]]:
    nhanes = tabxai.read_table(DATA / "as-published" / "nhanes2.dta")
    yield "nhanes2", nhanes[NHANES.split()].assign(outcome=nhanes["highbp"])
    stays = tabxai.read_table(DATA / "clinical" / "readmission.csv.gz").sample(frac=1, random_state=0)
    stays = stays.drop_duplicates("patient_nbr").assign(
        outcome=lambda rows: (rows["readmitted"] != "NO").astype(int)
    )
    yield "readmission", stays.drop(columns=["encounter_id", "patient_nbr", "readmitted"])


def judged(sample: pd.DataFrame, seed: int) -> pd.DataFrame:
    """By feature, the claims, and its rank in the single fit."""
    noisy = sample.assign(
        **dict(zip(NOISE, np.random.default_rng(seed).normal(size=(5, len(sample))), strict=True))
    )
    results = tabxai.evaluate(
        noisy, target="outcome", models="xgb", explainers="shap", metrics="simplicity", seed=seed
    )
    single = results.table("importance").query("method == 'shap'").set_index("feature")["rank"]
    return results.table("claims").set_index("feature").assign(single=single)


def figures(by_cohort: list[list[pd.DataFrame]]) -> dict[str, float]:
    pairs = pd.concat(
        [
            own.join(other[["rank", "single"]].add_prefix("other_"))
            for found in by_cohort
            for own, other in permutations(found, 2)
        ]
    )
    samples = [sample for found in by_cohort for sample in found]
    every, firm = pd.concat(samples), pairs[pairs["verdict"] == "firm"]
    ranked = pairs.dropna(subset="other_rank")  # a column may be constant in a sample
    return {
        "top five of one fit: holds": (pairs.query("single <= @TOP")["other_single"] <= TOP).mean(),
        "top five of one fit: noise columns named": (every.loc[NOISE, "single"] <= TOP).mean(),
        "firm features a sample": (every["verdict"] == "firm").sum() / len(samples),
        "firm: in the top five of another's claims": (firm["other_rank"] <= TOP).mean(),
        "firm: in the top five of another's one fit": (firm["other_single"] <= TOP).mean(),
        "noise columns with a claim": (every.loc[NOISE, "verdict"] != "unsupported").mean(),
        "ranges that cover another's rank": ranked["other_rank"]
        .between(ranked["rank_low"], ranked["rank_high"])
        .mean(),
        "mean width of a range, in ranks": (every["rank_high"] - every["rank_low"]).mean(),
        "features a sample": len(every) / len(samples),
    }


def main() -> None:
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    found = {}
    for name, table in cohorts():
        shuffled = table.dropna(subset="outcome").sample(frac=1, random_state=1)
        found[name] = [
            judged(shuffled[at * N_PATIENTS : (at + 1) * N_PATIENTS], at) for at in range(N_SAMPLES)
        ]
    columns = {name: figures([samples]) for name, samples in found.items()} | {
        "pooled": figures(list(found.values()))
    }
    print(pd.DataFrame(columns).round(3).to_string())


if __name__ == "__main__":
    main()
