"""The six learners on ordinary and awkward tables."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest

from tabxai.core.errors import InputError
from tabxai.core.schema import Schema
from tabxai.explainers.ebm import EbmTerms
from tabxai.explainers.shap.tree import TreeShap
from tabxai.explainers.tabnet import TabNetMasks
from tabxai.models.learners import boosting, ebm, forest, tabnet
from tabxai.models.learners.early_stopping import Stop
from tabxai.models.learners.registry import learner
from tabxai.models.learners.training import TrainingOptions, impurity_importance, train
from tabxai.study.config.profiles import PROFILES
from tabxai.tasks import task_for
from tests.models.patients import encoded, explained, outcome, patients

NAMES = ("rf", "gbc", "xgb", "ebm", "tabnet", "logistic")
TASKS = {"binary": task_for(("no", "yes")), "multiclass": task_for(("a", "b", "c")), "regression": task_for()}
OWN = {"rf": TreeShap, "gbc": TreeShap, "xgb": TreeShap, "ebm": EbmTerms, "tabnet": TabNetMasks}
PAPER = TrainingOptions(ebm="0.6.1", tabnet="defaults", budget=False)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """The code of a large table's budget, with figures that make it quick."""
    monkeypatch.setattr(ebm, "_FULL_CELLS", 0)
    monkeypatch.setattr(ebm, "_LIMITS", {"learning_rate": 0.1, "max_rounds": 100})
    monkeypatch.setattr(ebm, "_BAGS", 2)
    monkeypatch.setattr(tabnet, "_MOST_STEPS", 4)


def trained(name, table, y, task=TASKS["binary"], **options):
    if name == "tabnet":
        pytest.importorskip("pytorch_tabnet")
    schema, rows = encoded(table)
    return train(name, schema, rows, np.asarray(y), task, **{"seed": 42} | options), rows


@cache
def longer(name, kind):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tabnet, "_MOST_STEPS", 48)
        return trained(name, patients(), outcome(patients(), kind), TASKS[kind])


@pytest.mark.parametrize("kind", TASKS)
@pytest.mark.parametrize("name", NAMES)
def test_it_learns_from_missing_cells_and_categories(name, kind):
    model, _ = longer(name, kind)
    table = patients(400, 1)
    outputs, y = model.predict(model.schema.encode(table)), outcome(table, kind)
    if kind == "regression":
        assert np.corrcoef(outputs[:, 0], y)[0, 1] > 0.7
    else:
        np.testing.assert_allclose(outputs.sum(axis=1), 1, atol=1e-6)
        assert (outputs.argmax(axis=1) == y).mean() > (0.75 if kind == "binary" else 0.6)
    assert (model.trees is not None) == (name in ("rf", "gbc", "xgb"))
    assert not model.untrained


@pytest.mark.parametrize("by_library", [False, True])
@pytest.mark.parametrize("unit", [2.0**-14, 2.0**66])
def test_xgboost_learns_the_same_in_any_unit_of_the_target(monkeypatch, unit, by_library):
    monkeypatch.setattr(boosting, "suits_histograms", lambda _: by_library)
    table = patients(150)
    y = np.asarray(outcome(table, "regression"), float)
    (plain, rows), (scaled, _) = (trained("xgb", table, y * by, TASKS["regression"]) for by in (1, unit))
    assert np.mean((plain.predict_own(rows)[:, 0] - y) ** 2) < 0.5 * y.var()
    np.testing.assert_allclose(scaled.predict_own(rows) / unit, plain.predict_own(rows), atol=1e-5 * y.std())
    assert scaled.trees is not None and scaled.notes == ()


@pytest.mark.parametrize(
    ("unit", "origin", "is_noted"), [(1e-9, 0, True), (1, 1.7e9, True), (1e-4, 1, False)]
)
def test_a_target_that_is_too_fine_for_trees_gets_a_note(unit, origin, is_noted):
    table = patients(40)
    model, _ = trained("rf", table, origin + unit * table.age.astype(float), TASKS["regression"])
    assert any("too fine for this model" in note for note in model.notes) == is_noted


@pytest.mark.parametrize("name", NAMES)
def test_outputs_depend_neither_on_the_batch_nor_on_a_pickle(name):
    model, rows = longer(name, "multiclass")
    parts = [pickle.loads(pickle.dumps(model)).predict(part) for part in np.split(rows, [1, 8, 101])]
    np.testing.assert_array_equal(np.concatenate(parts), model.predict(rows))


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_alone_settles_the_model(name):
    table, shares = patients(80), []
    one, rows = trained(name, table, outcome(table), progress=shares.append)
    two, _ = trained(name, table, outcome(table), n_jobs=2)
    np.testing.assert_array_equal(one.predict(rows), two.predict(rows))
    assert shares == sorted(shares) and shares[-1] == 1
    assert len(shares) > 1 or name == "logistic"
    if name in ("rf", "ebm", "tabnet"):
        assert (trained(name, table, outcome(table), seed=1)[0].predict(rows) != one.predict(rows)).any()


@pytest.mark.slow
def test_ebm_on_a_small_table_is_the_librarys_also_in_processes(monkeypatch):
    from interpret.glassbox import ExplainableBoostingClassifier

    monkeypatch.undo()
    monkeypatch.setattr(ebm, "_FEWEST_COLUMNS_FOR_PROCESSES", 2)
    table, y, shares = patients(80)[["age", "dose"]], outcome(patients(80)), []
    model, rows = trained("ebm", table, y, n_jobs=2, progress=shares.append)
    own = ExplainableBoostingClassifier(outer_bags=4, interactions=1, n_jobs=1, **ebm._SMALL).fit(table, y)
    np.testing.assert_array_equal(model.predict(rows), own.predict_proba(table))
    assert model.notes[0].startswith("Training budget: 4 bags in place of 14") and len(shares) > 8


def awkward_tables():
    random, table = np.random.default_rng(0), patients(40)
    odd = ["a[0]", "<5 & more", "âge", "a b", 7]
    return {
        "12 rows": (table[:12], np.arange(12) % 2),
        "2 rows": (table[:2], [0, 1]),
        "one feature": (table[["ward"]], outcome(table)),
        "odd names": (table.set_axis(odd, axis=1), outcome(table)),
        "a class of one row": (table, np.append(outcome(table)[1:], 2)),
        "empty and constant columns": (table.assign(age=np.nan, dose=1.0), outcome(table)),
        "nothing to learn from": (table[["age"]].assign(age=1.0), outcome(table)),
        "more columns than rows": (pd.DataFrame(random.normal(size=(12, 15))), np.arange(12) % 2),
    }


@pytest.mark.parametrize("case", awkward_tables())
@pytest.mark.parametrize("name", NAMES)
def test_awkward_tables(name, case):
    table, y = awkward_tables()[case]
    model, rows = trained(name, table, y, task_for(tuple(np.unique(y))))
    rows = np.vstack([rows, np.full(rows.shape[1], np.nan)])
    np.testing.assert_allclose(model.predict(rows).sum(axis=1), 1, atol=1e-6)
    if name in OWN:
        values = explained(OWN[name](), model, rows).values
        assert values.shape == rows.shape and np.isfinite(values).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_class_that_the_training_rows_lack_keeps_its_place(name):
    table = patients(60)
    model, rows = trained(name, table, 2 * outcome(table), TASKS["multiclass"])
    two, _ = trained(name, table, outcome(table))
    np.testing.assert_allclose(model.predict(rows), np.insert(two.predict(rows), 1, 0, axis=1), atol=1e-12)
    assert "lack the classes 'b'" in model.notes[-1]
    if name in OWN:
        found, expected = explained(OWN[name](), model, rows, 2), explained(OWN[name](), two, rows, 1)
        np.testing.assert_allclose(found.values, expected.values, atol=1e-12)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda table, y: (table, 0 * y), "All 20 training rows are of the class 'no'"),
        (lambda table, y: (table.assign(dose=np.inf), y), "'dose' hold infinite"),
        (lambda table, y: (table[:1], y[:1]), "at least 2 rows"),
    ],
)
def test_tables_that_cannot_be_learnt_from(change, said):
    with pytest.raises(InputError, match=said):
        trained("rf", *change(patients(20), outcome(patients(20))))


def test_a_misspelt_model():
    with pytest.raises(InputError, match="Did you mean 'xgb'"):
        learner("xbg")


def test_under_paper_tree_learners_are_the_libraries_at_their_defaults():
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from xgboost import XGBClassifier

    table, y = patients(100)[["age", "dose"]], outcome(patients(100))
    for name, kind in (
        ("rf", RandomForestClassifier),
        ("gbc", GradientBoostingClassifier),
        ("xgb", XGBClassifier),
    ):
        model, rows = trained(name, table, y, options=PROFILES["paper"].training)
        np.testing.assert_array_equal(
            model.predict_own(rows), kind(random_state=42).fit(rows, y).predict_proba(rows)
        )


def test_importance_is_summed_over_a_categorys_indicators():
    model, _ = longer("rf", "binary")
    own, found = model.estimator.feature_importances_, impurity_importance(model)
    np.testing.assert_allclose(found, [own[0], own[1:6].sum(), *own[6:]])
    assert impurity_importance(longer("logistic", "binary")[0]) is None


def test_budgets_are_stated_and_can_be_turned_off(monkeypatch):
    monkeypatch.setattr(forest, "_ROWS_PER_TREE", 50)
    for name, value in (("_BOOSTING_CELLS", 500), ("_FEWEST_BOOSTING_ROWS", 20)):
        monkeypatch.setattr(boosting, name, value)
    for name, value in (("_MOST_CELLS", 100), ("_FEWEST_ROWS", 50), ("_MOST_COLUMNS", 2)):
        monkeypatch.setattr(ebm, name, value)
    table = patients(100)
    y = table.age > 50
    assert "each tree draws 50 of the 100 rows" in trained("rf", table, y)[0].notes[-1]
    assert "each round draws 50 of the 100 rows" in trained("gbc", table, y)[0].notes[-1]
    assert trained("rf", table, y, options=PAPER)[0].notes == ()
    model, _ = trained("ebm", table, y)
    assert "2 of 5 columns" in model.notes[0] and "of the 100 rows" in model.notes[1]
    assert "age" in model.estimator.feature_names_in_
    assert "stopped after 4 batches" in trained("tabnet", table, y)[0].notes[-1]


def test_missing_cells_are_filled_from_the_training_rows():
    model, _ = trained("tabnet", pd.DataFrame({"x": [1.0, 2.0, 9.0, np.nan]}), [0, 0, 1, 1])
    filled, median = model.design.transform(np.array([[np.nan], [2.0]]))
    assert filled.tolist() == [median[0], 1] and median[1] == 0
    assert "'x' were filled" in model.notes[0]


@pytest.mark.parametrize("count", [200, 1100])
def test_tabnet_at_the_papers_defaults_is_the_packages(count, monkeypatch):
    package = pytest.importorskip("pytorch_tabnet.tab_model")
    monkeypatch.setattr(tabnet, "_EPOCHS", 3)
    table, y = (
        patients(count).fillna({"blood pressure": 0})[["blood pressure", "dose", "age"]],
        outcome(patients(count)),
    )
    model, rows = trained("tabnet", table, y, options=PAPER)
    own = package.TabNetClassifier(seed=42, verbose=0, device_name="cpu")
    with pytest.warns(UserWarning):
        own.fit(rows, y, max_epochs=3, compute_importance=False)
    assert model.untrained == (count < 1024)
    np.testing.assert_allclose(model.predict(rows), own.predict_proba(rows), atol=1e-4)
    found = explained(TabNetMasks(), model, rows)
    np.testing.assert_allclose(found.values, own.explain(rows, normalize=False)[0], rtol=1e-3, atol=1e-3)
    assert ("untrained" in found.note) == model.untrained


@pytest.mark.parametrize("name", ["gbc", "xgb"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_shrinking_scales_what_the_trees_add_and_nothing_else(monkeypatch, name, n_classes):
    table = patients(100)
    y = table.age.astype(float) if n_classes == 0 else table.age % n_classes
    margins = []
    for factor in (1.0, 0.5, 1e-9):
        monkeypatch.setattr(boosting, "best_stop", lambda *_, factor=factor: Stop(10, factor))
        model, rows = trained(name, table, y, task_for(range(n_classes)))
        outputs = model.predict_own(rows)
        np.testing.assert_allclose(model.trees.predict(rows), outputs, rtol=1e-5)
        margins.append(np.log(outputs / outputs[:, :1]) if n_classes else outputs)
    assert np.ptp(margins[0], axis=0).max() > 0.1
    np.testing.assert_allclose(margins[1], (margins[0] + margins[2]) / 2, atol=1e-4)


@pytest.mark.parametrize("name", ["rf", "gbc", "xgb"])
def test_trees_over_the_users_columns_give_the_bits_of_those_over_indicators(name):
    from tabxai.data.load import load_dataset
    from tabxai.data.options import DataOptions
    from tabxai.study.config.profiles import PROFILES
    from tests.support import features_only

    random, table = np.random.default_rng(0), features_only(300)
    table["ward"] = np.where(table["outcome"] == "yes", "a", random.choice(list("abcd"), 300))
    table = table.mask((random.random(table.shape) < 0.15) & (table.columns != "outcome"))
    data = load_dataset(table, DataOptions(target="outcome"))
    trees = train(
        name, data.schema, data.X, data.y, data.task, seed=0, options=PROFILES["standard"].training
    ).trees
    rows = random.permuted(data.X, axis=0)
    rows[::7, data.schema.names.index("ward")] = 9  # a category that training never saw
    assert trees.design.folded_into(trees.forest) is not None
    np.testing.assert_array_equal(
        trees.predict(rows), trees.forest.outputs(trees.layout.margins(trees.inputs(rows)))
    )


def test_early_stopping_is_judged_on_other_patients(monkeypatch):
    random, who = np.random.default_rng(0), np.arange(80).repeat(6)
    X, y = random.normal(size=(80, 4))[who], random.integers(2, size=80)[who]
    rows = Schema.of(pd.DataFrame(X).add_prefix("x")), X, y, TASKS["binary"]
    new = random.normal(size=(200, 4))
    grouped, plain = (train("ebm", *rows, seed=0, groups=groups).predict(new)[:, 1] for groups in (who, None))
    assert grouped.std() < plain.std() / 2  # the outcome is noise, so every new patient has the same risk

    splits, split = [], tabnet._Trainer._split
    monkeypatch.setattr(tabnet._Trainer, "_split", lambda self: splits.append(split(self)) or splits[-1])
    train("tabnet", *rows, seed=0, groups=who)
    [(training, validation)] = splits
    assert len(validation) > 50 and not set(who[training]) & set(who[validation])
