"""The manuscript and the first screen of each kind of study."""

import re
import shlex
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest

from tabxai.report.document import Figure, Paragraph, Table, walk
from tabxai.report.manuscript.documents import manuscript
from tabxai.report.writers import terminal
from tabxai.report.writers.paper import flattened
from tabxai.results.store.run_folder import read_run
from tests.report.studies import commands, followed, visits, with_gaps
from tests.report.tracing import NUMBER, Folder
from tests.support import quick

KINDS = ["development", "second cohort", "competing events", "small model", "validation", "sites", "repeated"]
_PRIVATE_TERMS = (
    r"\b(firm|contributes|unsupported|focal|refits?|fidelity|controls?|held-out|signal)\b|See below|\d more\b"
)
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-")

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


@pytest.fixture(scope="module")
def _made():
    return {}


@pytest.fixture
def study(_made, tmp_path_factory, cli, monkeypatch):
    """Gives a kind's command, its folder, and what it printed in a terminal of 100 columns."""
    monkeypatch.setattr(terminal, "_TEXT_WIDTH", 100)

    def made(kind):
        if kind not in _made:
            folder = tmp_path_factory.mktemp("study")
            command = commands(folder)[kind]
            code, said, errors = cli(*command, "--out", folder / "out")
            assert code == 0, errors
            _made[kind] = command, folder / "out", said
        return _made[kind]

    return made


@cache
def documents(folder):
    return manuscript(read_run(folder))


def text_of(blocks):
    return " ".join(block.text for block in walk(blocks) if isinstance(block, Paragraph))


def lines_of(table):
    return [[f"{cell.text} {cell.detail}".strip() for cell in row] for row in table.cells]


def changed(text):
    """The text with each of its numbers changed in turn, by two in the last digit."""
    exempt = [found.span() for found in re.finditer(r"“[^”]*”|95% CI|(Table|Figure) S?\d+", text)]
    for found in NUMBER.finditer(text):
        if not any(start <= found.start() < end for start, end in exempt) and found[0][0] not in "<>":
            at = found.start() + re.match(r"[^ ]*\d", found[0]).end() - 1
            yield f"{text[:at]}{(int(text[at]) + 2) % 10}{text[at + 1 :]}"


@pytest.mark.parametrize("kind", KINDS)
def test_each_number_is_that_of_the_stored_tables_and_no_other_would_pass(study, kind):
    folder = study(kind)[1]
    stored, n_changed = Folder(folder), 0
    for block in walk(
        [part for part in documents(folder)[0].sections if part.title in ("Abstract", "Results")]
    ):
        if isinstance(block, Paragraph):
            assert stored.untraced(block.text) == [], block.text
            for other in changed(block.text):
                assert stored.untraced(other), other
                n_changed += 1
        elif isinstance(block, Table):
            for first, *cells in lines_of(block):
                assert stored.is_traced(block, [first, *cells]), (block.caption, first, cells)
            first, *cells = lines_of(block)[-1]
            if (
                block.caption != "The points"
            ):  # a wrong figure may be another band's; the card's test adds them up
                assert not any(
                    stored.is_traced(block, [first, other]) for other in changed(" | ".join(cells))
                )
    assert n_changed > 50


def test_a_changed_table_is_noticed(study, tmp_path):
    folder = study("development")[1]
    for file in (*folder.glob("*.csv"), folder / "manifest.json"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    table = pd.read_csv(folder / "performance.csv")
    table.assign(auroc=table["auroc"] - 0.011).to_csv(tmp_path / "performance.csv", index=False)
    assert Folder(tmp_path).untraced(text_of(documents(folder)[0].sections[:1]))


def number(text):
    return float(text.replace(" × 10", "e").translate(_SUPERSCRIPTS))


def by_hand(blocks, patient):
    """A patient's risk from the printed tables alone."""
    tables = {block.caption: block for block in walk(blocks) if isinstance(block, Table)}
    values = {}

    def value_of(term):
        term = re.sub(
            r"missing\((`[^`]+`|\w+)\)", lambda found: str(int(pd.isna(patient[found[1].strip("`")]))), term
        )
        term = re.sub(r"`([^`]+)`", r"values['\1']", term)
        for sign, python in {" = ": " == ", "−": "-", "×": "*", "^": "**"}.items():
            term = term.replace(sign, python)
        return eval(term, {"log": np.log, "clip": np.clip, "values": values, **values})

    for name, meaning, fill in lines_of(tables["The inputs of the equation"]):
        if not fill:
            values[name.strip("`")] = value_of(meaning)
        elif pd.isna(own := patient[name.strip("`")]):
            values[name.strip("`")] = fill.strip('"') if fill.startswith('"') else number(fill)
        else:
            values[name.strip("`")] = own
    equation = tables["The equation"]
    terms = np.array(
        [1 if line[0] == "Intercept" else value_of(line[0]) for line in lines_of(equation)], float
    )
    sums = terms @ np.array([[number(cell) for cell in line[1:]] for line in lines_of(equation)])
    if "The baseline hazards" in tables:
        competing, event = np.array(
            [[*map(number, line[1:])] for line in lines_of(tables["The baseline hazards"])]
        ).T
        return -np.diff(np.exp(-event * np.exp(sums[0])), prepend=1) @ np.exp(-competing * np.exp(sums[1]))
    if baseline := re.search(r"is 1 − ([\d.]+)\^exp\(z\)", equation.note):
        return 1 - float(baseline[1]) ** np.exp(sums[-1])
    assert "1 / (1 + exp(−z))" in equation.note
    return 1 / (1 + np.exp(-sums[-1]))


def summaries(visits):
    """As the supplement defines them, at hour 48."""
    patient = {"landmark": 48}
    for test in ("lactate", "sodium"):
        own = visits[test]
        figures = {"last": own.iloc[-1], "first": own.iloc[0], "lowest": own.min(), "highest": own.max()}
        figures |= {"mean": own.mean(), "trend": np.polyfit(visits["hour"], own, 1)[0]}
        patient |= {f"{test} ({name})": value for name, value in figures.items()}
    return patient


@pytest.mark.parametrize("kind", KINDS)
def test_the_printed_equation_gives_the_risks_of_the_stored_model(study, cli, tmp_path, kind):
    command, folder, _ = study(kind)
    patients = pd.read_csv(command[1]).head(60)
    if kind != "repeated":
        patients.loc[1, "glucose"], patients.loc[2, "smoker"], patients.loc[3, "age"] = np.nan, np.nan, 101
        patients = patients.drop(columns=["months", "status"], errors="ignore")
    patients.to_csv(tmp_path / "new.csv", index=False)
    assert cli("explain", folder, tmp_path / "new.csv", "--out", tmp_path / "new")[0] == 0
    risks = pd.read_csv(tmp_path / "new" / "predictions.csv")
    if kind == "repeated":
        risks, rows = risks[risks["landmark"] == 48], [summaries(own) for _, own in patients.groupby("stay")]
    else:
        rows = patients.to_dict("records")
    blocks = [part for document in documents(folder) for part in document.sections]
    np.testing.assert_allclose([by_hand(blocks, row) for row in rows], risks["prediction"], atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_the_paper_has_its_parts_and_cites_what_it_shows(study, kind):
    folder = study(kind)[1]
    paper, supplement = documents(folder)
    text, shown = text_of(paper.sections), [block for _, block in flattened(paper.sections)]
    for exhibit in (Table, Figure):
        name, count = exhibit.__name__, sum(isinstance(block, exhibit) for block in shown)
        cited = list(dict.fromkeys(re.findall(rf"{name} (\d+)", text)))
        assert 3 <= count <= 5 and cited == [str(at + 1) for at in range(count)]
        further = sum(isinstance(block, exhibit) for _, block in flattened(supplement.sections[:1]))
        assert set(re.findall(rf"{name} S(\d+)", text)) == {str(at + 1) for at in range(further)}
    assert [block.title for block in paper.sections[0].blocks[1:]] == [
        "Objective.",
        "Methods.",
        "Results.",
        "Conclusions.",
    ]
    assert not re.search(rf"--|\w_\w|\bnan\b|None|{re.escape(str(folder.parent))}", text)
    is_within_folds = kind not in ("second cohort", "validation")
    assert ("The AUROC compared only records of one split" in text) == is_within_folds
    assert ("pooled" in text) == (kind == "sites")
    captions = [block.caption for block in walk(supplement.sections) if isinstance(block, Table)]
    assert {"The TRIPOD+AI items", "Signalling questions of PROBAST+AI"} <= set(captions)
    assert ("The further items for clustered data" in captions) == (kind == "sites")


@pytest.mark.parametrize(
    ("kind", "title"),
    [
        ("development", "Development and internal validation of a model to predict outcome"),
        ("second cohort", "Development and external validation of a model to predict status by 8 months"),
        ("small model", "Development and internal validation of a simple model to predict outcome"),
        ("validation", "Validation and updating of a model to predict outcome"),
        ("sites", "Development and internal–external validation of a model to predict outcome"),
        (
            "repeated",
            "Development and internal validation of a model to predict died from repeated measurements",
        ),
    ],
)
def test_the_title_says_what_was_done(study, kind, title):
    assert documents(study(kind)[1])[0].title == title


@pytest.mark.parametrize("kind", KINDS)
def test_the_first_screen_is_short_and_plain_and_its_commands_work(study, cli, tmp_path, kind):
    command, folder, said = study(kind)
    assert len(said.strip().splitlines()) <= 30
    assert all(
        question in said
        for question in ("How good is", "explanations be trusted?", "What is wrong?", "What next?")
    )
    assert not re.search(_PRIVATE_TERMS, " ".join(said.split()))
    places = {"OTHER_PATIENTS": command[1], "NEW_PATIENTS": command[1], "NEW_FOLDER": tmp_path / "new"}
    advised = [shlex.split(line) for line in re.findall(r"tabxai (\w+ \S+ .*)", said)]
    assert advised[-1] == ["report", str(folder), "--manuscript"]
    is_drawn = kind in ("second cohort", "small model", "sites")  # these have every kind of figure
    for words in advised if is_drawn else advised[:-1]:
        extra = ["--out", tmp_path / "again", "--rows", 5] if words[0] == "validate" else []
        code, _, errors = cli(*(places.get(word, word) for word in words), *extra)
        assert code == 0, errors
    if is_drawn:
        paper = docx.Document(folder / "manuscript.docx")
        marked = [
            line.text for line in paper.paragraphs if any(run.font.highlight_color for run in line.runs)
        ]
        assert len(marked) > 5 and all(line.startswith("[Authors: ") for line in marked)


def test_the_advised_commands_ask_for_a_second_table_of_measurements(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(terminal, "_TEXT_WIDTH", 400)
    lines, stays, results = visits(250), tmp_path / "stays.csv", tmp_path / "results.csv"
    patients = lines[["stay", "died"]].drop_duplicates()
    # A second predictor, or the trend would be taken for a leak.
    patients["age"] = np.random.default_rng(1).normal(60 + 14 * patients["died"], 10).round()
    patients.to_csv(stays, index=False)
    lines.drop(columns="died").to_csv(results, index=False)
    roles = ["--target", "died", "--group", "stay", "--when", "hour", "--landmark", "24,48"]
    work = shlex.split(
        "--models logistic --explainers shap,random,global --rows 5 --refits 2 --folds 3 --jobs 1"
    )
    tables = [stays, "--measurements", results]
    _, said, _ = cli("run", *tables, *roles, *work, "--save-model", "--out", tmp_path / "run")
    assert "from 3 features" in said  # the landmark is none
    places = {"OTHER_PATIENTS": stays, "NEW_PATIENTS": stays, "THEIR_MEASUREMENTS": results}
    validate, explain, _ = (
        [(places | {"NEW_FOLDER": tmp_path / "new"}).get(word, word) for word in shlex.split(line)]
        for line in re.findall(r"tabxai (\w+ \S+ .*)", said)
    )
    assert cli(*validate, "--rows", 5, "--out", tmp_path / "again")[0] == 0
    assert "estimated the risk of “died” for 250 patients" in cli(*explain)[1]


@pytest.mark.parametrize(
    ("kind", "said", "unsaid"),
    [
        ("second cohort", "from one Kaplan–Meier curve", "differences between sites"),
        ("second cohort", "of which a missing value set none", "learnt the event by the horizon"),
        ("development", "slope lay between 0.8 and 1.25", "A stored model holds"),
        ("small model", "In a separate regression on all candidate predictors", "Information beyond"),
        ("repeated", "as one of 24 and 48", "in per hour"),
    ],
)
def test_the_paper_says_what_was_done_and_no_more(study, kind, said, unsaid):
    whole = repr([document.sections for document in documents(study(kind)[1])])
    assert said in whole and unsaid not in whole


def test_the_methods_say_which_model_was_weighted_and_that_censoring_had_strata(tmp_path):
    table = followed(600, 1)
    is_lost = (table["sex"] == table["sex"][0]) & (np.arange(600) % 3 > 0) & (table["months"] > 2)
    table.loc[is_lost, ["months", "status"]] = 2, 0
    quick(table, target="status", duration="months", horizon=8, models="logistic", folds=2, out=tmp_path)
    said = text_of(documents(tmp_path)[0].sections)
    assert "logistic regression learnt the event by the horizon" in said
    assert "Kaplan–Meier curves within the strata" in said


def probast(supplement):
    table = next(
        block
        for block in walk(supplement.sections)
        if isinstance(block, Table) and "PROBAST" in block.caption
    )
    return {line[0]: line[2] for line in lines_of(table)}


def test_a_leak_and_a_small_sample_reach_the_abstract_the_limitations_and_the_risk_of_bias(study, tmp_path):
    table = with_gaps(60)
    table["treated"] = (table["outcome"] == "yes") + np.random.default_rng(0).normal(0, 0.1, 60)
    quick(table, models="logistic", folds=3, out=tmp_path)
    (paper, supplement), clean = documents(tmp_path), probast(documents(study("sites")[1])[1])
    assert "may undo these figures" in text_of(paper.sections[:1])
    assert "'treated' alone does about as well" in text_of(
        [part for part in paper.sections if part.title == "Discussion"]
    )
    items = ("2.4", "Development 4.1", "Evaluation 4.2")
    assert [probast(supplement)[item] for item in items] == ["Probably no", "No", "Probably no"]
    assert [clean[item] for item in items] == ["No information", "Yes", "Probably yes"]


def test_the_equation_names_no_level_of_a_few_patients(tmp_path):
    table = with_gaps(300).assign(ward=["Zanzibar"] * 2 + ["east", "west"] * 149)
    quick(table, models="logistic", folds=3, out=tmp_path)
    blocks = [part for document in documents(tmp_path) for part in document.sections]
    cells = [
        cell
        for block in walk(blocks)
        if isinstance(block, Table)
        for line in lines_of(block)
        for cell in line
    ]
    assert "Zanzibar" in (tmp_path / "equation.toml").read_text() and "Zanzibar" not in " ".join(
        [*cells, text_of(blocks)]
    )
    assert 'ward = "west"' in cells and "does not serve such patients" in text_of(blocks)


@pytest.mark.parametrize("target", ["bmi", "stage"])
def test_a_forest_of_a_quantity_or_of_classes_says_how_to_get_it(tmp_path, target):
    table = with_gaps(200).dropna().assign(stage=lambda rows: pd.qcut(rows["glucose"], 3, labels=list("abc")))
    quick(table, target=target, out=tmp_path)
    text = text_of(documents(tmp_path)[0].sections)
    assert "no equation that can be printed" in text and "--save-model" in text and "one random split" in text
