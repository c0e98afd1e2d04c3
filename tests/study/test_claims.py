"""Claims about features, against known truth and plain recomputation."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tabxai
from tabxai.core.errors import InputError
from tabxai.explainers import KernelShap
from tabxai.explainers.shap.automatic import Shap
from tabxai.stats.claims import is_one_trend
from tabxai.study.plan.halves import Halves
from tests.simulations.claims import CHEAP, claims_of, known, makes_a_claim, nothing, nothing_in_visits
from tests.support import features_only, only, patients, quick, sizes

COLUMNS = (
    "dataset model feature rank rank_low rank_high top_share direction direction_share p_adjusted models_agree verdict "
    "evidence effect effect_low effect_high contrast effect_note shape"
)


def recipe(final=None):
    text = make_column_selector(dtype_include="str")
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), text), remainder=StandardScaler()),
        final or LogisticRegression(),
    )


@pytest.fixture(scope="module")
def truth():
    return quick(known(0), models="xgb", explainers="shap", metrics="refit_stability", refits=20, n_jobs=2)


def test_true_features_pass_with_their_directions_and_near_copies_are_firm_together(truth):
    assert list(truth.table("claims")) == COLUMNS.split()
    claims = truth.table("claims").set_index("feature")
    expected = {"up": "up", "down": "down", "bowl": "mixed", "ward": "y"}
    assert claims.loc[list(expected), "direction"].to_dict() == expected
    assert (claims.filter(like="noise", axis=0)["verdict"] == "unsupported").all()
    assert (claims["rank_low"] <= claims["rank"]).all() and (claims["rank"] <= claims["rank_high"]).all()
    assert list(only(truth.table("group_claims"), members="strong, twin")[["verdict", "direction"]]) == [
        "firm",
        "up",
    ]
    assert "their group has the verdict 'firm'" in only(truth.checks, code="correlated_features")["advice"]


def test_the_sentences_say_what_the_table_holds(truth):
    said, claims = " ".join(truth.conclusions), truth.table("claims")
    firm = claims.query("verdict == 'firm'")["feature"].tolist()
    assert truth.conclusions[0] == (
        f"{', '.join(firm[:-1]).capitalize()} and {firm[-1]} "
        "were among the four most important predictors in at least 90% of refits."
    )
    assert "fell with higher values of down." in said and "ward = y" in said
    bowl, up = (only(claims, feature=name) for name in ("bowl", "up"))
    turn = bowl["effect_note"].removeprefix("U-shaped, lowest between ")
    assert (
        f"The association of bowl with the risk of “outcome = 1” was U-shaped, lowest between {turn}" in said
    )
    low, high = map(float, turn[:-1].replace("−", "-").split(" and "))
    assert -1 < low <= 0 <= high < 1
    assert (
        f"{up['effect']:.2f} ({up['effect_low']:.2f} to {up['effect_high']:.2f}) for up (0.7 vs −0.7)" in said
    )
    assert up["effect_low"] < np.exp(1.4) < up["effect_high"] and len(truth.plot("effect_sizes").axes) == 1
    assert f"no claim about the other {(claims['verdict'] == 'unsupported').sum()} features" in said
    assert re.search("Taken as a group, “(strong|twin) and 1 related feature” was among", said)
    stays = (truth.table("stability")["decision_share"] >= 0.9).mean()
    assert f"The decision stayed the same in at least 90% of refits for {stays:.0%} of the 20" in said
    assert all(name in truth._repr_html_().lower() for name in firm) and len(truth.plot("claims").axes) == 1


@pytest.mark.usefixtures("quick_fits_here")
def test_patients_stay_out_of_the_csv_files_and_the_run_opens_whole(truth, tmp_path):
    truth.save(tmp_path)
    again = tabxai.load(tmp_path)
    assert (tmp_path / "stability.parquet").exists() and not (tmp_path / "stability.csv").exists()
    assert again.conclusions == truth.conclusions
    assert all(
        again.table(name).equals(truth.table(name)) for name in ("claims", "group_claims", "stability")
    )


def test_ranks_and_patients_equal_a_plain_loop_over_the_same_halves(monkeypatch):
    seen, original = [], Halves.of
    monkeypatch.setattr(Halves, "of", lambda *given: seen.append(original(*given)) or seen[-1])
    table = known(1, 300).drop(columns=["ward", "twin"])
    X, y = table.drop(columns="outcome"), table["outcome"]
    results = quick(
        table.assign(day=table.index),
        time="day",
        models={"mine": LogisticRegression()},
        refits=6,
        top=3,
        metrics="refit_stability",
    )
    patients_, own = results.table("stability"), results.explanation("shap").to_frame(index=True).abs()
    ranks, risks, leaders = [], [], []
    for train, held in seen[0].halves:
        assert not set(train) & set(patients_["row"]) and not set(train) & set(seen[0].judges[held])
        model = LogisticRegression().fit(X.iloc[train], y.iloc[train])
        sizes = ((X - X.iloc[train].mean()) * model.coef_[0]).abs()
        ranks.append(sizes.iloc[seen[0].judges[held]].mean().rank(ascending=False))
        risks.append(model.predict_proba(X.loc[own.index])[:, 1])
        leaders.append(sizes.loc[own.index].rank(axis=1, ascending=False))
    claims, ranks = results.table("claims").set_index("feature").loc[X.columns], pd.DataFrame(ranks)
    assert (claims["rank_low"] == ranks.min()).all() and (claims["rank_high"] == ranks.max()).all()
    assert (claims["top_share"] == (ranks <= 3).mean()).all()
    assert patients_["prediction_low"].to_numpy() == pytest.approx(np.min(risks, axis=0))
    decisions = (np.array(risks) > 0.5) == (patients_["prediction"].to_numpy() > 0.5)
    assert patients_["decision_share"].to_numpy() == pytest.approx(decisions.mean(axis=0))
    same = [found.idxmin(axis=1) == own.idxmax(axis=1) for found in leaders]
    assert patients_["reason_share"].to_numpy() == pytest.approx(np.mean(same, axis=0))
    shared = [((found <= 3) & (own.rank(axis=1, ascending=False) <= 3)).sum(axis=1) / 3 for found in leaders]
    assert results.scores["value"].to_numpy() == pytest.approx(np.mean(shared, axis=0))


@pytest.mark.parametrize("model", ["logistic", "spline", "xgb"])
def test_a_suppressed_treatment_is_found_and_a_test_that_was_only_ordered_is_not(shared, model):
    results = quick(shared / "cases" / "treated-and-tested.csv", models=model, **CHEAP | {"refits": 4})
    claims = results.table("claims").set_index("feature")
    expected = {
        "severity": "value",
        "treated": "value",
        "troponin": "recorded",
        "height": "none",
        "bmi": "none",
    }  # sodium goes with the outcome in this file by chance: a plain logistic regression gives it p = 0.003
    assert claims.loc[list(expected), "evidence"].to_dict() == expected
    assert claims.loc["treated", "effect_low"] < 0.28 < claims.loc["treated", "effect_high"] < 0.4
    assert claims.loc["troponin", "verdict"] == "unsupported" and "among the three" in results.conclusions[0]
    assert (
        "Whether troponin was measured predicts the outcome, but its value was not shown to. "
        "That may not hold where habits of measuring differ."
    ) in results.conclusions


@pytest.mark.parametrize(
    ("file", "feature", "options"),
    [
        ("cases/staggered-entry.csv", "new_drug", {"duration": "days", "horizon": 1826}),
        (
            "data/survival/mgus.csv",
            "dxyr",
            {
                "target": "event",
                "positive": "progression",
                "censored": "censored",
                "duration": "months",
                "horizon": 120,
            },
        ),
    ],
)
def test_a_feature_that_only_shortens_follow_up_is_unsupported(shared, file, feature, options):
    claim = claims_of(shared / file, models="xgb", refits=2, **options).loc[feature]
    assert claim["verdict"] == "unsupported" and claim["effect_low"] < 1 < claim["effect_high"]


def test_an_interaction_is_named_even_if_the_model_cannot_use_it():
    results = quick("synthetic", target=None, models="logistic", **CHEAP)
    claims, said = results.table("claims").set_index("feature"), " ".join(results.conclusions)
    assert set(claims.index[claims["evidence"] == "value"]) == set(claims.index) - set(
        claims.filter(like="irr", axis=0).index
    )
    assert (claims.filter(like="interacting", axis=0)["direction"] == "mixed").all()
    assert results.table("pair_claims")[["feature", "other", "holds"]].to_numpy().tolist() == [
        ["interacting_1", "interacting_2", True]
    ]
    assert (
        said.count("depended on") == 1 and "interacting_1 with the outcome depended on interacting_2" in said
    )
    assert re.search(
        r"The model hardly uses [^.]*interacting_2[^.]*, although (it carries|they carry) signal", said
    )
    assert claims.loc["interacting_1", "effect_note"] == (
        "Its signal may lie elsewhere. Varies with interacting_2."
    )
    beside = [
        label.get_text() for label in results.plot("effect_sizes").axes[0].child_axes[0].get_yticklabels()
    ]
    assert any(text.endswith("\nIts signal may lie elsewhere. …") for text in beside)


def test_a_feature_that_the_model_leans_on_without_signal_is_pointed_out():
    table = known(0, 1000)[["strong", "noise 1", "noise 2", "noise 3", "outcome"]]
    table["echo"] = table["strong"] + np.random.default_rng(0).normal(0, 1.2, len(table))
    only_echo = make_pipeline(make_column_transformer(("passthrough", ["echo"])), LogisticRegression())
    said = quick(table, models={"mine": only_echo}, **CHEAP | {"refits": 2}).conclusions
    assert (
        "The model ranks echo high, but the data do not show that it adds information to the other features."
        in said
    )
    assert "The model hardly uses strong, although it carries signal." in said


def test_a_feature_that_the_model_uses_through_its_recoding_is_not_called_unused():
    table = known(0, 1000)[["strong", "noise 1", "noise 2", "noise 3", "outcome"]]
    table["high"] = (table["strong"] > table["strong"].median()).astype(int)
    only_band = make_pipeline(make_column_transformer(("passthrough", ["high"])), LogisticRegression())
    results = quick(table, models={"mine": only_band}, **CHEAP | {"refits": 2})
    said, claims = " ".join(results.conclusions), results.table("claims").set_index("feature")
    assert "The model uses strong, which carries signal, mostly through its recoding high." in said
    assert "hardly uses" not in said and "no claim about the other 3 features" in said
    assert np.isnan(claims.loc["high", "p_adjusted"]) and claims.loc["strong", "p_adjusted"] < 1e-6


@pytest.mark.parametrize(
    ("effect", "is_trend"),
    [
        (lambda x, z: x, True),
        (lambda x, z: x > 1, True),
        (lambda x, z: (x + 0.5) ** 2, False),
        (lambda x, z: x * z + x / 3, False),
    ],
)
def test_a_bowl_or_an_interaction_is_no_trend(effect, is_trend):
    x, z = np.random.default_rng(0).normal(size=(2, 1000))
    assert is_one_trend(x, effect(x, z).astype(float), rising=True) == is_trend


def test_a_quantity_and_several_classes():
    table = known(2, 600, is_quantity=True)
    claims = claims_of(table, models="logistic")
    assert claims.loc[["up", "down", "ward"], "direction"].tolist() == ["up", "down", "y"]
    classes = table.assign(outcome=np.select([table["up"] > 0.7, table["down"] > 0.3], ["a", "b"], "c"))
    claims = claims_of(classes, models="logistic")
    assert claims.loc["up", ["direction", "verdict"]].tolist() == ["up (a)", "firm"]


@pytest.mark.parametrize(
    "options",
    [
        {"group": "patient_id"},
        {"time": "visit_date"},
        {"test": patients(50, 1).assign(patient_id=lambda rows: rows["patient_id"] + " new")},
        {"folds": 3},
        {"repeats": 2},
    ],
)
@pytest.mark.usefixtures("quick_fits_here")
def test_every_kind_of_split(options):
    results = quick(patients(300), models="logistic", refits=10, metrics="refit_stability", **options)
    assert only(results.table("claims"), feature="glucose")[["verdict", "direction"]].tolist() == [
        "firm",
        "up",
    ]
    assert set(results.table("stability")["n_refits"]) == {10 if {"time", "test"} & set(options) else 5}
    assert "“top” meant the first 2, and not 5" in " ".join(results.conclusions)


@pytest.mark.usefixtures("quick_fits_here")
def test_the_test_rows_outcomes_and_the_workers_change_no_bit():
    training, test = known(0, 200), known(1, 50)
    first, second = (
        quick(
            training,
            test=test.assign(outcome=outcome),
            models="rf,logistic",
            refits=4,
            metrics="simplicity",
            n_jobs=jobs,
        )
        for outcome, jobs in ((test["outcome"], 1), (1 - test["outcome"], 3))
    )
    assert all(
        first.table(name).equals(second.table(name)) for name in ("claims", "group_claims", "stability")
    )


@pytest.mark.usefixtures("quick_fits_here")
def test_refits_are_kept_and_a_new_top_trains_nothing(tmp_path, monkeypatch):
    options = {"models": "logistic", "out": tmp_path} | CHEAP
    quick(known(0, 200), **options)
    monkeypatch.setattr("tabxai.study.validation.procedures.train", None)
    assert "the two most important" in quick(known(0, 200), top=2, overwrite=True, **options).conclusions[0]


def test_each_refit_selects_its_own_features():
    claims = quick(known(0, 150), models="logistic", select="ofee", **CHEAP | {"refits": 2}).table("claims")
    assert claims.groupby("dataset").size().tolist() == [9, 9]
    assert claims.query("dataset == 'table (ofee)'")["rank_high"].eq(9).sum() > 1  # those left out tie


def test_the_codebook_names_groups():
    book = pd.DataFrame(
        {"name": ["up", "down", "noise 1", "noise 2"], "feature group": ["vitals"] * 2 + ["other"] * 2}
    )
    groups = (
        quick(known(0, 600), models="logistic", codebook=book, **CHEAP)
        .table("group_claims")
        .set_index("feature")
    )
    assert groups.loc["vitals", ["verdict", "direction", "members"]].tolist() == ["firm", "mixed", "up, down"]
    assert groups.loc["other", "verdict"] == "unsupported" and "twin" in groups.index


def test_a_clearly_worse_model_has_no_say():
    table = known(0, 800).assign(outcome=lambda rows: (rows["bowl"] ** 2 > 0.5).astype(int))
    results = quick(table, models="xgb,rf,logistic", **CHEAP | {"refits": 2})
    assert "logistic" not in results.manifest["claims"][0]["compared"]
    assert only(results.table("claims"), feature="bowl")["models_agree"] == len(
        results.manifest["claims"][0]["compared"]
    )


def test_when_nothing_holds_or_nothing_was_assessed_that_is_said():
    assert (
        quick(nothing(0), models="logistic", **CHEAP)
        .conclusions[0]
        .startswith("The data support no claim about any feature. More")
    )
    for options, why in [({"refits": 0}, "--refits 20"), ({"group": "subject"}, "4 groups")]:
        results = quick(nothing(0).assign(subject=np.arange(200) % 3), models="logistic", **CHEAP | options)
        assert (
            results.conclusions[0].startswith("Claims about features were not assessed.")
            and why in results.conclusions[0]
        )
        with pytest.raises(InputError, match="not assessed"):
            results.table("claims")
    with pytest.raises(InputError, match="at least 2"):
        quick(refits=1)


@pytest.mark.usefixtures("quick_fits_here")
def test_a_recipe_is_trained_as_its_owner_would_and_never_changed():
    table, mine = features_only(300), recipe(LogisticRegression(class_weight={"yes": 3, "no": 1}))
    training, test = table[:200], table[200:]
    results = quick(
        training, test=test, models=[{"mine": mine}, "rf"], focal="mine", refits=4, metrics="fidelity"
    )
    own = clone(mine).fit(training.drop(columns="outcome"), training["outcome"])
    explanation = results.explanation("shap")
    risks = own.predict_proba(test.loc[explanation.row_labels])[:, 1]
    assert expit(explanation.base + explanation.values.sum(axis=1)) == pytest.approx(risks) and not hasattr(
        mine[-1], "coef_"
    )
    assert set(results.table("claims")["model"]) == {"mine"}
    assert quick(table, models={"mine": mine}, folds=3, metrics="fidelity").performance["n"].item() == 300
    with pytest.raises(InputError, match="must encode text"):
        quick(table, models={"bare": LogisticRegression()})


@pytest.mark.usefixtures("quick_fits_here")
def test_a_fitted_model_is_refitted_only_when_asked_and_then_as_a_clone():
    table = features_only(300)
    model = recipe().fit(table.drop(columns="outcome"), table["outcome"])
    before = model[-1].coef_.copy()
    assert "only if you give --refits" in quick(table, model=model, metrics="fidelity").conclusions[0]
    results = quick(table, model=model, refits=4, positive="no", metrics="refit_stability")
    assert (
        only(results.table("claims"), feature="glucose")["direction"] == "down"
        and (model[-1].coef_ == before).all()
    )
    stability = results.table("stability")
    assert (
        stability["prediction"].corr(stability["prediction_low"]) > 0.9
        and stability["decision_share"].mean() > 0.8
    )
    with pytest.raises(InputError, match="can be cloned"):
        quick(table, model=lambda rows: expit(rows["age"]), refits=4)


def test_a_model_without_exact_values_is_ranked_by_sampled_ones():
    results = quick(
        known(0, 300)[["strong", "up", "noise 1", "outcome"]],
        models={"bayes": GaussianNB()},
        refits=2,
        metrics="refit_stability",
        rows=3,
    )
    assert (
        "sampled SHAP" in " ".join(results.conclusions)
        and results.summary["status"].item() == "not applicable"
    )
    assert (
        results.table("claims")["feature"][0] == "strong"
        and results.table("stability")["reason_share"].isna().all()
    )


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
@pytest.mark.parametrize(
    ("final", "target", "margin", "unit"),
    [
        (LogisticRegression(), lambda rows: rows["outcome"], "decision_function", "log-odds"),
        (LogisticRegression(), lambda rows: rows["age"] // 30, "decision_function", "logit"),
        (Ridge(), lambda rows: rows["glucose"] ** 2, "predict", "target"),
        (PoissonRegressor(), lambda rows: rows["age"], "predict", "log target"),
    ],
)
def test_linear_shap_equals_all_coalitions_on_the_model_s_own_scale(final, target, margin, unit):
    table = features_only(40)
    X = table.drop(columns="outcome")
    model = recipe(final).fit(X, target(table))
    exact = Shap().fit(model, X).explain(X[:1])

    def scale(rows):
        found = np.reshape(getattr(model, margin)(rows), (len(rows), -1))
        return (
            np.log(found)
            if unit == "log target"
            else found[:, exact.class_index[0] if unit == "logit" else 0]
        )

    brute = KernelShap().fit(scale, X, task="regression").explain(X[:1])
    assert (exact.unit, exact.method) == (unit, "linear-shap")
    assert exact.values == pytest.approx(brute.values) and exact.base == pytest.approx(brute.base)


@pytest.mark.parametrize(("make", "n"), sizes([nothing, nothing_in_visits], 200, {nothing_in_visits: 6}))
def test_with_no_signal_few_runs_make_any_claim(make, n):
    options = {"group": "patient"} if make is nothing_in_visits else {}
    made = np.array(
        [makes_a_claim(make(seed), models="logistic", refits=2, seed=seed, **options) for seed in range(n)]
    )
    print(options, made.mean(axis=0), made.any(axis=1).mean())
    assert made.any(axis=1).sum() <= stats.binom.ppf(0.95, n, 0.05)
