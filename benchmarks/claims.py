"""Whether claims hold in other patients: disjoint samples of three real cohorts, each with six null columns.

It uses only the public interface, so an earlier release on the path can be measured too.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
import rdata
from scipy.special import chdtrc
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

import tabxai
from benchmarks.harness import DATA

TOP = 5
NULLS = [f"{kind} {at}" for kind in ("noise", "proxy", "ordered") for at in (1, 2)]
NHANES = (
    "sex race age height weight tcresult tgresult hdresult hgb hct tibc iron hlthstat heartatk diabetes sizplace region "
    "houssiz albumin vitaminc zinc copper porphyrn lead"
)


def cohorts() -> Iterator[tuple[str, pd.DataFrame, int, list[str]]]:
    """Each with the size of a sample, and two fully recorded predictors for null columns to follow."""
    gusto = rdata.read_rda(DATA / "validation" / "gusto.rda")["gusto"].rename(columns=str)
    gusto = gusto.drop(columns=["regl", "grpl", "grps", "tpa"])
    yield "gusto", gusto.rename(columns={"day30": "outcome"}), 2000, ["age", "sysbp"]
    stroke = tabxai.read_table(DATA / "validation" / "stroke-trial.csv.gz").drop(
        columns=["COUNTRY", "HOSPNUM"]
    )
    yield "stroke", stroke.rename(columns={"dead": "outcome"}), 1000, ["AGE", "RSBP"]
    nhanes = tabxai.read_table(DATA / "as-published" / "nhanes2.dta")
    yield "nhanes2", nhanes[NHANES.split()].assign(outcome=nhanes["highbp"]), 800, ["age", "weight"]


def with_nulls(sample: pd.DataFrame, followed: list[str], seed: int) -> pd.DataFrame:
    """A `proxy` correlates 0.7 with a predictor. An `ordered` one is noise, recorded more often with the outcome."""
    random = np.random.default_rng(seed)
    nulls = pd.DataFrame(random.normal(size=(len(sample), len(NULLS))), sample.index, NULLS)
    for at, name in enumerate(followed, 1):
        values = sample[name].astype(float)
        nulls[f"proxy {at}"] = (
            0.7 * (values - values.mean()) / values.std() + 0.51**0.5 * nulls[f"proxy {at}"]
        )
        is_recorded = random.random(len(sample)) < np.where(sample["outcome"] == 1, 0.75, 0.5)
        nulls[f"ordered {at}"] = nulls[f"ordered {at}"].where(is_recorded)
    return sample.join(nulls)


class Rest:
    """The judge: scikit-learn's plain logistic regression with splines, on the patients outside the sample."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._y, features = table["outcome"].to_numpy(int), table.drop(columns="outcome")
        self._numbers = [
            name for name in features if features[name].dtype.kind in "fiu" and features[name].nunique() > 5
        ]
        self._table = pd.DataFrame(
            {
                name: column.astype(float) if name in self._numbers else column.astype(object).map(str)
                for name, column in features.items()
            }
        )
        splines = SplineTransformer(n_knots=3, degree=2, knots="quantile", include_bias=False)
        parts = [
            (name, splines if name in self._numbers else OneHotEncoder(sparse_output=False), [name])
            for name in features
        ]
        self._filled = self._table.fillna(self._table[self._numbers].median())
        self._encoder = ColumnTransformer(parts).fit(self._filled)
        self._missing = MissingIndicator().fit_transform(self._table[self._numbers])
        self._design = np.hstack([self._encoder.transform(self._filled), self._missing])
        self._model, self._deviance = self._fit(self._design)

    def confirms(self, name: str, claim: pd.Series) -> bool:
        """By the likelihood ratio at p < 0.05, and with the sign of the claim's contrast, or else its direction."""
        if name not in self._table:
            return False
        columns = self._encoder.output_indices_[name]
        freedom = columns.stop - columns.start - (name not in self._numbers)
        if chdtrc(freedom, self._fit(np.delete(self._design, columns, axis=1))[1] - self._deviance) >= 0.05:
            return False
        if claim.get("contrast"):
            ends, rises = claim["contrast"].replace("−", "-").split(" vs "), claim["effect"] > 1
        elif claim["direction"] in ("up", "down"):
            ends = (
                list(self._filled[name].quantile([0.75, 0.25]))
                if name in self._numbers
                else sorted(set(self._table[name]) - {"<NA>", "nan"})[::-1]
            )
            ends, rises = [ends[0], ends[-1]], claim["direction"] == "up"
        else:
            return True
        values = np.array(ends, float if name in self._numbers else object)
        terms = self._encoder.named_transformers_[name].transform(pd.DataFrame({name: values}))
        return bool(((terms[0] - terms[1]) @ self._model.coef_[0, columns] > 0) == rises)

    def _fit(self, design: np.ndarray) -> tuple[LogisticRegression, float]:
        model = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-7).fit(design, self._y)
        return model, 2 * log_loss(self._y, model.predict_proba(design), normalize=False)


def judged(sample: pd.DataFrame, rest: Rest, options: argparse.Namespace, seed: int) -> pd.DataFrame:
    """By feature: its claim, whether that is confirmed, and its rank in the single fit."""
    results = tabxai.evaluate(
        sample,
        target="outcome",
        models=options.model,
        explainers="shap",
        metrics="simplicity",
        test_size=0.2,
        refits=options.refits,
        seed=seed,
        n_jobs=1,
    )
    claims = results.table("claims").set_index("feature")
    named = claims[claims["verdict"] != "unsupported"]
    return claims.assign(
        single=results.table("importance").query("method == 'shap'").set_index("feature")["rank"],
        confirmed=pd.Series(
            {name: rest.confirms(name, claim) for name, claim in named.iterrows()}, dtype=float
        ),
    )


def figures(by_cohort: list[list[pd.DataFrame]]) -> dict[str, float]:
    pairs = pd.concat(
        [
            first.join(second[["rank", "single"]].add_prefix("other_"))
            for samples in by_cohort
            for first, second in permutations(samples, 2)
        ]
    )
    samples = [sample for samples in by_cohort for sample in samples]
    every, firm = pd.concat(samples), pairs[pairs["verdict"] == "firm"]
    ranked = pairs.dropna(subset="other_rank")  # a column may be constant in a sample
    return {
        "samples": len(samples),
        "real features found a sample": (every.drop(NULLS)["verdict"] != "unsupported").sum() / len(samples),
        "of those, confirmed in the rest": every.drop(NULLS)["confirmed"].mean(),
        "null columns named": (every.loc[NULLS, "verdict"] != "unsupported").mean(),
        "top five of one fit: holds": (pairs.query("single <= @TOP")["other_single"] <= TOP).mean(),
        "top five of one fit: null columns named": (every.loc[NULLS, "single"] <= TOP).mean(),
        "firm features a sample": (every["verdict"] == "firm").sum() / len(samples),
        "firm: in the top five of another's claims": (firm["other_rank"] <= TOP).mean(),
        "ranges that cover another's rank": ranked["other_rank"]
        .between(ranked["rank_low"], ranked["rank_high"])
        .mean(),
        "mean width of a range, in ranks": (every["rank_high"] - every["rank_low"]).mean(),
        "features a sample": len(every) / len(samples),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="xgb")
    parser.add_argument("--samples", type=int, default=5, help="of each cohort, if it has so many")
    parser.add_argument("--refits", type=int, default=20)
    options = parser.parse_args()
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    warnings.filterwarnings("ignore", "Missing constructor for R class")
    by_cohort: dict[str, list[pd.DataFrame]] = {}
    for name, table, size, followed in cohorts():
        shuffled = table.dropna(subset="outcome").sample(frac=1, random_state=1)
        for at in range(min(options.samples, len(shuffled) // size)):
            sample = shuffled[at * size : (at + 1) * size]
            rest = Rest(shuffled.drop(sample.index))
            by_cohort.setdefault(name, []).append(judged(with_nulls(sample, followed, at), rest, options, at))
    columns = {name: figures([samples]) for name, samples in by_cohort.items()}
    print(pd.DataFrame(columns | {"pooled": figures(list(by_cohort.values()))}).round(3).to_string())


if __name__ == "__main__":
    main()
