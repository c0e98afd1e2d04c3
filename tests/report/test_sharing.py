"""What is made for sharing shows no single patient, to a reader who searches or subtracts."""

import html
import re
import zipfile
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy.optimize import linprog
from sklearn.metrics import roc_auc_score

from tabxai.report.contents import views_of
from tabxai.report.document import Table, figures_in, walk
from tabxai.report.kinds import pages_of
from tabxai.report.manuscript.documents import manuscript
from tabxai.report.sections.table_one import by_outcome
from tabxai.report.writers import images
from tabxai.results.records import CurveRow, IncidenceRow, RiskRow
from tabxai.results.sharing.limit import Limit
from tabxai.results.sharing.paths import without_folders
from tabxai.results.store.run_folder import read_run
from tests.support import features_only, quick, report_text

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")

N = 240
SECRETS = ("hookah", "Zulu", "haemolysed", "line 79", "melanoma", "dr-private")
QUICK = ("--target", "outcome", "--folds", "2", "--jobs", "1")


def planted():
    """Three patients smoke a hookah, two lie in a rare ward, one lacks an age, and a cell holds a remark."""
    table = features_only(N).assign(ward=np.resize(["A", "A", "A", "B", "B", "C"], N), implant="none")
    table.loc[[3, 50, 90], "smoker"] = "hookah"
    table.loc[[7, 8], ["ward", "implant"]] = "Zulu"
    table.loc[11, "age"] = np.nan
    return table.assign(bmi=table["bmi"].astype(object).mask(table.index == 77, "haemolysed"))


def with_rare_class():
    table = planted()
    table.loc[table["bmi"].map(lambda bmi: bmi != "haemolysed" and bmi > 31), "outcome"] = "unsure"
    table.loc[[20, 21], "outcome"] = "melanoma"
    return table


def with_rare_events():
    return planted().assign(
        outcome=lambda table: np.where(table["glucose"].rank(method="first") > N - 4, "yes", "no")
    )


def made(cli, tmp_path, table, command, *flags):
    (folder := tmp_path / "dr-private").mkdir()
    table.to_csv(folder / "cohort.csv", index=False)
    code, *printed = cli(command, folder / "cohort.csv", *QUICK, *flags, "--out", folder / "out")
    assert code == 0, printed
    return folder / "out", " ".join(" ".join(printed).split())


def text_of(file):
    if file.suffix == ".docx":
        with zipfile.ZipFile(file) as archive:
            return " ".join(
                archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml")
            )
    return html.unescape(file.read_text(encoding="utf-8"))


def words_in_figures(documents):
    for panel in (
        panel for each in documents for figure in figures_in(each.sections) for panel in figure.panels
    ):
        figure, ax = plt.subplots()
        panel.draw(ax)
        yield from (text.get_text() for text in figure.findobj(Text))
        plt.close(figure)


def tables_in(documents):
    return [block for each in documents for block in walk(each.sections) if isinstance(block, Table)]


def counts_in(cells):
    return [
        int(match[1])
        for cell in cells
        if (match := re.fullmatch(r"(\d+)( \(<?>?\d+%( of all)?\))?", cell.text))
    ]


def is_small(count):
    return 0 < count < 5


def assert_no_subtraction_in(table):
    """Neither a count of a level is small, nor what is left of a column or of a line."""
    sizes = {
        at: int(match[1])
        for at, title in enumerate(table.header)
        if (match := re.search(r"n = (\d+)", title))
    }
    assert not any(map(is_small, [*sizes.values(), 2 * sizes[1] - sum(sizes.values())]))
    for feature, (at, size) in product(("smoker", "ward", "implant", "sex"), sizes.items()):
        counts = counts_in(row[at] for row in table.cells if row[0].text.startswith(f"{feature} = "))
        assert not any(map(is_small, [*counts, size - sum(counts)])), (feature, table.header[at])
    for total, *parts in (counts_in(row[1:-1]) or [0] for row in table.cells if " = " in row[0].text):
        assert not is_small(total - sum(parts))
    missing = {row[0].text: row[-1].text for row in table.cells}
    assert missing["age"] == missing["bmi"] == "withheld" and missing["glucose"] == "0%"


@pytest.mark.parametrize("make_table", [with_rare_class, with_rare_events])
def test_nothing_planted_comes_back_from_a_runs_report_or_manuscript(make_table, cli, tmp_path, monkeypatch):
    flags = ["--models", "spline", "--explainers", "shap", "--metrics", "simplicity", "--refits", "0"]
    out, printed = made(cli, tmp_path, make_table(), "run", *flags, "--subgroups", "ward", "--rows", "all")
    monkeypatch.setattr(images, "draw", lambda *_, **__: plt.Figure((1, 1)))
    for format, extra in product(("latex", "docx"), ([], ["--manuscript"])):
        assert cli("report", out, "--format", format, *extra)[0] == 0
    files = [file for file in out.iterdir() if file.suffix in (".html", ".tex", ".docx")]
    documents = [*pages_of(run := read_run(out)).values(), *manuscript(run)]
    everything = " ".join([*map(text_of, files), *words_in_figures(documents[:1])])
    assert len(files) == 7 and "cohort.csv" in everything
    assert [secret for secret in SECRETS if secret in everything] == []
    assert not re.search(r"\b[1-4] (events?|cells?|of them)\b|n = [1-4]\b", everything)

    tables = tables_in(documents)
    cohorts = [table for table in tables if table.caption.startswith(("The features", "The records"))]
    by_ward = [table for table in tables if " by ward, with" in table.caption]
    assert len(cohorts) == 3 and len(by_ward) == 2
    for table in cohorts:
        assert_no_subtraction_in(table)
    for table in by_ward:
        assert [row[0].text for row in table.cells] == ["A", "B", "C"]
        assert not is_small(N - sum(counts_in(row[1] for row in table.cells)))

    # The terminal and the stored tables stay whole.
    assert "line 79: 'haemolysed'" in printed and "haemolysed" in text_of(out / "notes.csv")
    assert run.tables["cohort"].query("level == 'hookah' and outcome == ''")["n"].item() == 3


@pytest.mark.parametrize(
    ("command", "make_table"), [("simplify", with_rare_events), ("select", with_rare_class)]
)
def test_nothing_planted_comes_back_from_a_small_model_or_a_selection(command, make_table, cli, tmp_path):
    out, _ = made(cli, tmp_path, make_table(), command, "--force", "smoker,ward")
    everything = " ".join(
        [*map(text_of, out.glob("*.html")), *words_in_figures(pages_of(read_run(out)).values())]
    )
    assert "cohort.csv" in everything and [secret for secret in SECRETS if secret in everything] == []
    assert not re.search(r"\b[1-4] (events?|cells?|of them)\b", everything)


@pytest.mark.parametrize("n_events", [3, 6])
@pytest.mark.parametrize("command", ["run", "simplify"])
def test_the_threshold_does_not_give_away_the_share_of_a_rare_outcome(command, n_events, cli, tmp_path):
    table = features_only(150).assign(outcome=(np.arange(150) % 25 == 0) & (np.arange(150) < 25 * n_events))
    flags = ["--models", "logistic", "--explainers", "shap", "--metrics", "simplicity", "--refits", "0"]
    run = read_run(made(cli, tmp_path, table, command, *(flags if command == "run" else []))[0])
    documents = [*pages_of(run).values(), *(manuscript(run) if command != "select" else ())]
    said = " ".join(repr(block) for each in documents for block in walk(each.sections))
    shown = re.findall(
        r"threshold (?:of |was |below |above )?(?:\d|nan)|risk of (?:0|nan)|(?:the|training) prevalence", said
    )
    assert bool(shown) == (n_events >= 5), shown


def test_no_small_count_is_fixed_by_the_counts_that_are_shown():
    """A linear programme finds the least and the most that each withheld cell can be."""
    random, n_small = np.random.default_rng(0), 0
    for _ in range(40):
        counts = random.choice([1, 2, 4, 6, 9, 30], size=(5, 2))
        hidden = counts[Limit(5, None).withheld(counts)]
        sums = np.vstack([np.kron(np.eye(len(hidden)), [1, 1]), np.kron(np.ones(len(hidden)), np.eye(2))])
        for cell in np.eye(hidden.size)[hidden.ravel() < 5]:
            least, most = (
                linprog(sign * cell, A_eq=sums, b_eq=sums @ hidden.ravel()).fun for sign in (1, -1)
            )
            assert -most - least >= 1
            n_small += 1
    assert n_small > 100


def test_the_visits_of_one_patient_are_one_patient():
    table = features_only(N).assign(patient=np.arange(N) // 6, ward=["Zulu"] * 12 + ["A", "B", "B"] * 76)
    results = quick(
        table,
        models="ebm",
        explainers="ebm",
        group="patient",
        subgroups="ward",
        folds=2,
        rows="all",
        metrics="simplicity",
    )
    assert "Zulu" in set(results.table("subgroups")["group"]) & set(results.table("shapes")["label"])
    shared = views_of(results._run)[0].run
    assert [name for name, table in shared.tables.items() if table.isin(["Zulu"]).any(axis=None)] == []


def test_curves_are_coarse_and_keep_their_area():
    results = quick(features_only(150), models="logistic", test_size=0.5, metrics="simplicity")
    (view,), predictions = views_of(results._run), results.table("predictions")
    x, y = np.array([(row.x, row.y) for row in view.rows(CurveRow) if row.curve == "roc"]).T
    rises = np.diff(y)[np.diff(y) > 0] * predictions["outcome"].sum()
    assert len(rises) > 3 and rises.min() >= 5 - 1e-9
    assert np.sum(np.diff(x) * y[1:]) == pytest.approx(
        roc_auc_score(predictions["outcome"], predictions["prediction"]), abs=1e-3
    )
    counts = [row.n for row in view.rows(RiskRow)]
    assert min(counts) >= 5 and sum(counts) == len(predictions)


def test_a_few_censored_patients_are_not_the_rest_of_any_count():
    table = features_only(N)
    days = np.where(table["outcome"] == "yes", 10 + np.arange(N) * 7 % 340, 500)
    days[np.flatnonzero(table["outcome"] == "no")[:2]] = 50
    results = quick(
        table.assign(days=days),
        models="logistic",
        duration="days",
        horizon=365,
        folds=2,
        metrics="simplicity",
    )
    (view,) = views_of(results._run)
    assert (
        results.table("follow_up")["censored"][0] == 2
        and view.run.tables["follow_up"]["censored"].isna().all()
    )
    assert by_outcome(view)[0].header[1:] == [f"All (n = {N})"]
    high = [row for row in view.rows(IncidenceRow) if row.group == "high"]
    rises = np.diff([row.incidence for row in high if not np.isnan(row.incidence)]) * N / 3
    assert len(rises) > 3 and rises.min() > 4.9 and not any(row.at_risk % 5 for row in high)


@pytest.mark.parametrize(("copies", "min_cell", "is_counted"), [(2, 0, False), (8, 0, True), (8, 11, False)])
def test_a_checks_count_obeys_the_limit(copies, min_cell, is_counted):
    table = features_only(N)
    results = quick(
        table[:140],
        test=table[140 - copies :],
        models="logistic",
        metrics="simplicity",
        group="none",
        min_cell=min_cell,
    )
    count, shown = f"{copies} of {100 + copies} test rows", report_text(results._run)
    assert "also stand in the training rows" in shown and (count in shown) == is_counted
    assert (count in " ".join(results.checks["evidence"])) == (not min_cell)


def test_built_in_data_and_a_limit_of_one_withhold_nothing():
    for results in (
        quick("breast-cancer", target=None, models="logistic", metrics="simplicity"),
        quick(planted(), models="logistic", metrics="simplicity", min_cell=1),
    ):
        shared = views_of(results._run, 0)[0].run
        for name in ("cohort", "curves", "notes"):
            pd.testing.assert_frame_equal(shared.tables[name], results._run.tables[name], check_dtype=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "tabxai run /home/ann/a.csv --test ../b/c.xlsx --out ~/x/y",
            "tabxai run a.csv --test c.xlsx --out y",
        ),
        ("tabxai run '/home/ann lee/a b.csv' --model ann/m.py:fit", "tabxai run 'a b.csv' --model m.py:fit"),
        (
            r"tabxai.evaluate('C:\\Users\\Ann Lee\\a.csv', test='ann lee/b.csv')",
            "tabxai.evaluate('a.csv', test='b.csv')",
        ),
        ("No such file: '/srv/ann/weights'", "No such file: 'weights'"),
        ("--drop 'glucose (mg/dL)' --target yes/no --positive 'a/b' 5 / 2, 143/68.", None),
    ],
)
def test_files_lose_their_folders_and_other_text_stays(text, expected):
    assert without_folders(text) == (expected or text)
