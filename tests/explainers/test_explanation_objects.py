"""Explanations as things to select from, to draw and to hand on."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tabxai
from tabxai.explainers import Anchors, Counterfactual, Shap, TreeShap
from tests.support import features_only

TABLE = features_only(120).rename(index="P{}".format, columns={"bmi": "$bmi^$"})
X = TABLE.drop(columns="outcome").assign(glucose=TABLE["glucose"].mask(np.arange(120) % 9 == 0))


@pytest.fixture(scope="module")
def model():
    encoder = make_column_transformer((OneHotEncoder(), ["sex", "smoker"]), remainder="passthrough")
    return make_pipeline(encoder, RandomForestClassifier(10, random_state=0)).fit(X, TABLE["outcome"])


@pytest.fixture(scope="module")
def found(model):
    return Shap().fit(model, X).explain(X)


def words(figure):
    assert figure._repr_png_().startswith(b"\x89PNG")
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def test_rows_are_selected_as_in_pandas(found):
    frame, old = found.to_frame(), X["age"] > 70
    for ours, theirs in [
        (found[-1], frame.iloc[[-1]]),
        (found[3:9:2], frame.iloc[3:9:2]),
        (found[old], frame[old]),
        (found[old.to_numpy()], frame[old]),
        (found.loc["P7"], frame.loc[["P7"]]),
        (found.loc[["P9", "P2"]], frame.loc[["P9", "P2"]]),
    ]:
        assert ours.to_frame().equals(theirs) and (np.asarray(ours) == theirs.to_numpy()).all()
    with pytest.raises(tabxai.InputError, match="other labels"):
        found[old.sort_index()]


def test_groups_are_sums(found):
    frame, sums = found.to_frame(), found.grouped({"habits": ["smoker", "$bmi^$"]}).to_frame()
    assert list(sums) == ["habits", "age", "sex", "glucose"] and sums["habits"].equals(
        frame["smoker"] + frame["$bmi^$"]
    )
    with pytest.raises(tabxai.InputError, match="'age' would stand twice"):
        found.grouped({"a": ["age"], "b": ["age", "sex"]})


def test_the_plots_show_the_values(found, model):
    sizes = found.to_frame().abs().mean().sort_values(ascending=False)
    (ax,) = found.plot("bar").axes
    assert [
        (name.get_text(), bar.get_width()) for name, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    ] == [(name, pytest.approx(size)) for name, size in sizes.items()]
    falls = found[1].plot(top=2)
    top = falls.axes[0].patches[0]
    assert top.get_x() + top.get_width() == pytest.approx(model.predict_proba(X[1:2])[0, 1])
    assert "3 other features" in words(falls) and "Row P1" in words(falls)
    dots = found.plot("dependence", feature="glucose").axes[0].collections[0].get_offsets()
    assert np.array(dots[:, 1]).tolist() == found.to_frame()["glucose"].tolist()
    assert "missing" in words(found.plot("interaction", feature="glucose", by="sex"))
    assert "smoker = yes" in words(found.plot()) and "$bmi^$" in words(found.plot())
    assert "×" in words(TreeShap().fit(model, X).interactions(X).plot("bar"))
    own = Figure().add_subplot()
    assert found.plot("dependence", feature="$bmi^$", ax=own) is own.figure
    own.figure.draw_without_rendering()
    with pytest.raises(tabxai.InputError, match="Choose one"):
        found.plot("waterfall")


def test_rules_and_counterfactuals_draw_themselves(model):
    rules = Anchors(search="verified").fit(model, X).explain(X[:2])
    assert f"{rules.n_covered[1]} of 120 training rows" in words(rules[1].plot())
    assert "No feature is fixed" in words(Counterfactual().fit(model, X).explain(X[:1]).plot())


def test_a_counterfactual_keeps_to_the_steps_that_people_use():
    ages = pd.DataFrame({"age": [*range(2, 83), 0.08, 0.32, 1.24], "glucose": np.geomspace(55, 270, 84)})
    found = Counterfactual(fixed="glucose").fit(lambda rows: rows["age"] / 96.93, ages).explain(ages[70:71])
    assert found.to_frame()["changes"].item() == "age were 48 instead of 72" and not found.note


def test_shap_draws_what_it_is_handed(found, monkeypatch):
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    monkeypatch.setitem(pyplot.rcParams, "text.parse_math", False)
    pyplot.switch_backend("agg")
    theirs = found.to_shap()
    assert (theirs.values == found.values).all() and theirs.display_data[0, 1] == X["sex"].iloc[0]
    shap.plots.beeswarm(theirs, show=False)
    shap.plots.waterfall(theirs[0], show=False)
    shap.plots.bar(theirs, show=False)
    shap.plots.scatter(theirs[:, "sex"], show=False)
    pyplot.close("all")


@pytest.fixture(scope="module")
def by_site():
    """A rare site matters most, and the long names differ only in their middle."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    random = np.random.default_rng(0)
    names = [
        f"Serum concentration of the analyte number {at} measured at the baseline visit (fasting)"
        for at in range(3)
    ]
    table = pd.DataFrame(random.normal(size=(1000, 3)), random.permutation(1000), names)
    table["site"] = pd.Categorical(random.choice(list("ABCDEFGHIJKL"), 1000, p=[0.97 / 11] * 11 + [0.03]))
    model = HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=5)
    return table, TreeShap().fit(
        model.fit(table, table[names[0]] + 10 * (table["site"] == "L")), table
    ).explain(table)


def test_a_plot_keeps_rare_categories_and_tells_long_names_apart(by_site):
    table, found = by_site
    ax = found.plot("dependence", feature="site").axes[0]
    assert "L" in [label.get_text() for label in ax.get_xticklabels()]
    assert np.isfinite(ax.collections[0].get_offsets()).all(axis=1).sum() == len(table)
    for figure in (found.plot("beeswarm"), found.plot("bar"), found[0].plot("waterfall")):
        labels = " ".join(label.get_text() for label in figure.axes[0].get_yticklabels()).split()
        assert {"0", "1", "2"} <= set(labels)


def test_labels_are_never_taken_for_positions(by_site):
    table, found = by_site
    for selection in (table.index[:3], (table["site"] == "L").astype(int)):
        with pytest.raises(tabxai.InputError, match="loc for labels"):
            found[selection]


def test_a_feature_outside_of_all_groups_keeps_its_values(by_site):
    table, found = by_site
    sums = found.grouped({"serum": table.columns[:3]})
    assert f"site = {table['site'].iloc[0]}" in [line.text for line in sums.describe(0)]
    assert sums.plot("dependence", feature="site").axes[0].get_xlabel() == "site"
