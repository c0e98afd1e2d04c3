import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from tabxai import OFEE
from tabxai.results.answer.selection import cautions
from tabxai.results.store.folder import read_folder
from tests.support import slow


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        random.normal(size=(200, 6)).round(3), columns=["=1+1", "<script>", "c", "d", "e", "f"]
    )
    frame["outcome"] = np.where(
        frame["=1+1"] + frame["<script>"] + random.normal(size=200) / 2 > 0.5, "yes", "no"
    )
    return frame


@pytest.fixture
def select(cli, tmp_path):
    def run(frame, *flags):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return cli("select", tmp_path / "table.csv", "--target", "outcome", *flags)

    return run


def held_out(folder):
    return read_folder(folder)[1]["performance"].set_index("method")


@pytest.mark.usefixtures("quick_fits_here")
def test_the_folder_and_the_report(select, cli, table, tmp_path):
    out = tmp_path / "out"
    code, printed, _ = select(table, "--out", out)
    manifest, tables = read_folder(out)
    names = OFEE().fit(table.drop(columns="outcome"), table["outcome"]).get_feature_names_out().tolist()
    assert (code, manifest["kind"]) == (0, "selection")
    pd.testing.assert_frame_equal(tables["reduced"], table[[*names, "outcome"]])
    assert "'=1+1" in (out / "reduced.csv").read_text()
    methods = [
        "OFEE",
        "all features",
        "all features, pruned",
        "chi2 alone",
        "anova alone",
        "mutual_info alone",
        "constant",
    ]
    assert held_out(out).index.tolist() == methods
    page, figure = (out / "report.html").read_text(), f"{held_out(out).loc['OFEE', 'balanced_accuracy']:.3f}"
    assert figure in page and figure in printed
    assert "&lt;script&gt;" in page
    assert f"took {held_out(out).loc['OFEE', 'n_features']:.1f} features on average" in page
    (out / "report.html").unlink()
    assert cli("report", out)[0] == 0
    assert (out / "report.html").read_text() == page
    code, _, error = select(table, "--out", out, "--max-features", 1)
    assert code == 2 and "--overwrite" in error


def test_a_test_table_takes_no_part_in_the_choice(select, table, tmp_path):
    train, test = table[:140], table[140:]
    test.to_csv(tmp_path / "test.csv", index=False)
    assert select(train, "--test", tmp_path / "test.csv", "--out", tmp_path / "out")[0] == 0
    selector = OFEE().fit(train.drop(columns="outcome"), train["outcome"])
    names = selector.get_feature_names_out().tolist()
    tree = DecisionTreeClassifier(ccp_alpha=selector.pruning_, class_weight="balanced", random_state=0)
    expected = balanced_accuracy_score(
        test["outcome"], tree.fit(train[names], train["outcome"]).predict(test[names])
    )
    ours = held_out(tmp_path / "out").loc["OFEE"]
    assert ours["balanced_accuracy"] == pytest.approx(expected)
    assert ours["balanced_accuracy_low"] < expected < ours["balanced_accuracy_high"]
    assert read_folder(tmp_path / "out")[1]["reduced_test"].shape == (60, len(names) + 1)


def test_repeated_patients_do_not_pass_for_signal(select, tmp_path):
    random = np.random.default_rng(0)
    patients = (
        pd.DataFrame(random.normal(size=(80, 5)))
        .add_prefix("x")
        .assign(outcome=np.arange(80) % 2, who=np.arange(80))
    )
    visits = pd.concat([patients] * 4)
    _, printed, _ = select(visits, "--group", "who", "--folds", 3, "--filters", "anova")
    assert "not clearly better than chance" in printed


@pytest.mark.parametrize(
    "flags",
    [
        ("--max-features", "0.5", "--keep-fraction", "0.5", "--min-votes", "2"),
        slow(
            (
                "--profile",
                "paper",
                "--model",
                "svm",
                "--performance",
                "roc_auc",
                "--force",
                "e,f",
                "--explainability",
                "stability",
            )
        ),
    ],
)
@pytest.mark.usefixtures("quick_fits_here")
def test_other_settings_give_a_report(select, table, tmp_path, flags):
    assert select(table, "--folds", 2, "--out", tmp_path / "out", *flags)[0] == 0
    assert "These settings give the chosen set" in (tmp_path / "out" / "report.html").read_text()


def test_bad_input_ends_with_one_line(select, table):
    for frame, flags, message in [
        (table.assign(outcome=table["c"]), ("--performance", "accuracy"), "for a quantity"),
        (table, ("--max-features", "many"), "max_features must be"),
        (table, ("--force", "nope"), "Unknown feature 'nope'"),
    ]:
        code, _, error = select(frame, *flags)
        assert code == 2 and message in error.splitlines()[-1]


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("width", [300, slow(5000)])
def test_pure_noise_is_reported_at_chance(select, tmp_path, width):
    random = np.random.default_rng(0)
    noise = (
        pd.DataFrame(random.normal(size=(100, width)).round(3))
        .add_prefix("x")
        .assign(outcome=np.arange(100) % 2)
    )
    code, printed, _ = select(noise, "--out", tmp_path / "out")
    assert code == 0 and "not clearly better than chance" in printed
    assert held_out(tmp_path / "out").loc["OFEE", "accuracy"] == pytest.approx(
        0.5, abs=0.1
    )  # two standard errors


@pytest.mark.slow
def test_a_rare_outcome_beats_always_answering_no(cli, shared, tmp_path):
    file = shared / "data" / "as-published" / "nhanes2.dta"
    assert cli("select", file, "--target", "diabetes", "--folds", 2, "--out", tmp_path / "out")[0] == 0
    found = held_out(tmp_path / "out")
    assert found.loc["constant", "accuracy"] > 0.95
    assert found.loc["OFEE", "balanced_accuracy_low"] > 0.6


def test_an_unstable_choice_says_how_much_of_it_is_steady():
    facts = {"warning": "", "stability": {"nogueira": 0.3}}
    scores = {"balanced_accuracy": [0.8, 0.5], "balanced_accuracy_low": [0.7, 0.5]}
    tables = {
        "performance": pd.DataFrame({"method": ["OFEE", "constant"], **scores}),
        "features": pd.DataFrame({"selected": [True, True, True, False], "outer_frequency": [1, 1, 0.4, 1]}),
        "splits": pd.DataFrame({"method": ["OFEE"], "n_features": [3]}),
    }
    (warning,) = cautions(facts, tables)
    assert "Every repeat chose 2 of these 3 features" in warning
