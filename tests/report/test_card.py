"""What `simplify` prints can be worked by hand, and says what stands against the model."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import tabxai
from tabxai.models.equation.binding import equation_model
from tabxai.models.equation.file import from_toml
from tabxai.pipeline.launch import launch
from tabxai.pipeline.simplify import Simplify
from tabxai.report.document import Figure, Paragraph, Table, walk
from tabxai.report.simple.documents import card
from tabxai.results.answer.small_model import findings
from tabxai.results.store.models import read_model

LABELS = {"k": "Potassium", "crp": "CRP", "ward": "Ward", "age": "Age"}


def cohort(n, seed, shift=0.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "k": random.normal(4.2, 0.5, n).round(1),
            "crp": random.lognormal(1.5, 1.3, n).round(),
            "ward": random.choice(["A", "B", "C", None], n, p=[0.4, 0.2, 0.2, 0.2]),
            "age": random.integers(30, 90, n).astype(float),
        }
    )
    z = (
        3 * (table["k"] - 4.2) ** 2
        + 1.2 * np.log(table["crp"] + 1)
        + (table["ward"] == "B")
        + 0.04 * table["age"]
    )
    table["died"] = (random.random(n) < expit(z - 6.5 + shift)) * 1
    return table.assign(age=table["age"].mask(table.index % 13 == 0))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Tested on a second cohort, whose patients are far sicker than their values show."""
    folder, table = tmp_path_factory.mktemp("card"), cohort(1000, 0)
    table.loc[:2, "ward"] = "rare"
    table.to_csv(folder / "first.csv", index=False)
    cohort(400, 1, shift=1.5).to_csv(folder / "second.csv", index=False)
    labels = LABELS | {"died": "death in hospital"}
    pd.DataFrame({"name": list(labels), "label": list(labels.values())}).to_csv(
        folder / "book.csv", index=False
    )
    given = {"target": "died", "test": str(folder / "second.csv"), "codebook": str(folder / "book.csv")}
    given |= {"out": folder / "small", "n_jobs": 1, "progress": False}
    preset = Simplify({"max_features": None, "force": ["ward"]})
    run, out = launch(str(folder / "first.csv"), given, command="simplify", preset=preset)
    return run, out, table


def tables_on(run):
    return {block.caption: block for block in walk(card(run).sections) if isinstance(block, Table)}


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_the_printed_equation_and_its_file_give_the_models_risks(small):
    run, out, table = small
    new = pd.concat(
        [table, table[:3].assign(k=[1.0, 9.9, np.nan], crp=[-4, 5000, np.nan])], ignore_index=True
    )
    cells = {label: new[name] for name, label in LABELS.items()}
    (_, start, *_), *terms = tables_on(run)["The equation"].rows
    z = float(start.replace("−", "-"))
    for term, coefficient, _, if_missing in terms:
        if level := re.fullmatch(r"if (\w+) is (\w+)", term):
            value = cells[level[1]].fillna(if_missing) == level[2]
        else:
            label = next(label for label in cells if label in term)
            names = {
                "min": np.minimum,
                "max": np.maximum,
                "ln": np.log,
                label: cells[label].fillna(float(if_missing)),
            }
            value = eval(term.removeprefix("× "), names)
        z += float(coefficient.replace("−", "-")) * value
    risks = tabxai.load(out).model().predict_proba(new)[:, 1]
    assert {"× min(Potassium", "× ln(max(CRP"} <= {row[0].split(",")[0] for row in terms}
    assert risks == pytest.approx(expit(z).to_numpy(), abs=1e-12)

    kept = read_model(run.stored_models["models/000.npz"])
    written = from_toml((out / "equation.toml").read_text(encoding="utf-8"))
    model = equation_model(written, kept.intake.schema, kept.model.task)
    assert model.predict(kept.intake.read(new, {}).rows)[:, 1] == pytest.approx(risks, abs=1e-9)


def is_in(band, value, others):
    """As a reader would decide it."""
    if pd.isna(value):
        return band.endswith(" *")
    band = band.removesuffix(" *")
    if isinstance(value, str):
        return band.split(",")[0] == value or (band.endswith("not listed") and value not in others)
    if re.fullmatch(r"[\d.]+", band):
        return value == float(band)
    low, high = re.search(r"over ([\d.]+)", band), re.search(r"up to ([\d.]+)|([\d.]+) or less", band)
    return (not low or value > float(low[1])) and (not high or value <= float(high[1] or high[2]))


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_working_the_printed_bands_gives_the_printed_risk(small):
    run, _, table = small
    printed, totals = tables_on(run), np.zeros(len(table), dtype=int)
    for name, label in LABELS.items():
        others = [band.split(",")[0] for band, _ in printed[label].rows]
        for row, value in enumerate(table[name]):
            (points,) = (points for band, points in printed[label].rows if is_in(band, value, others))
            totals[row] += int(points)
    risks = {}
    for cell in filter(None, (cell for row in printed["From points to risk"].rows for cell in row)):
        first, last, risk = re.fullmatch(r"(\d+)(?:–(\d+))?: [<>]?([\d.]+)%", cell).groups()
        risks |= dict.fromkeys(range(int(first), int(last or first) + 1), float(risk) / 100)
    model = tabxai.SimpleModel(force=["ward"]).fit(X := table[list(LABELS)], table["died"])
    assert totals.tolist() == model.predict_points(X).tolist()
    by_hand = np.array([risks[total] for total in totals])
    assert by_hand == pytest.approx(model.risk_table_["risk"][totals].clip(0.001, 0.999).to_numpy())
    assert np.abs(by_hand - model.predict_proba(X)[:, 1]).mean() < 0.04


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_the_nomograms_marks_add_up_to_the_equations_risk(small):
    run, out, _ = small
    marks = run.tables["nomogram"]
    picked = {
        name: marks[marks["feature"] == name].sample(30, replace=True, random_state=0) for name in LABELS
    }
    new = pd.DataFrame({name: own["mark"].to_numpy() for name, own in picked.items()}).replace(
        "missing", None
    )
    risks = (
        tabxai.load(out).model().predict_proba(new.astype(dict.fromkeys(["k", "crp", "age"], float)))[:, 1]
    )
    scale = marks[marks["feature"] == ""]
    line = np.polyfit(scale["points"], logit(scale["mark"].str[:-1].astype(float) / 100), 1)
    totals = sum(own["points"].to_numpy() for own in picked.values())
    assert expit(np.polyval(line, totals)) == pytest.approx(risks, abs=0.001)
    assert set(marks["line"][marks["feature"] == "k"]) == {0, 1}


def test_miscalibration_in_the_second_cohort_goes_with_the_model(small, cli, tmp_path):
    _, out, table = small
    table[:2].to_csv(tmp_path / "new.csv", index=False)
    cli("explain", out, tmp_path / "new.csv", "--out", tmp_path / "new")
    for page in (out / "card.html", tmp_path / "new" / "patients.html"):
        text = html.unescape(page.read_text(encoding="utf-8"))
        assert "are too low" in text and "Do not quote them as a patient's risk" in text
        assert "Risk of death in hospital" in text and "not validated for clinical use" in text


def with_difference(run, model, versus, *figures):
    table = run.tables["differences"].copy()
    is_own = (table["model"] == model) & (table["versus"] == versus) & (table["measure"] == "auroc")
    table.loc[is_own, ["difference", "ci_low", "ci_high"]] = figures
    return replace(run, tables={**run.tables, "differences": table})


@pytest.mark.parametrize(
    ("figures", "loses"),
    [((-0.08, -0.11, -0.05), True), ((-0.03, -0.07, 0.01), False), ((-0.004, -0.006, -0.002), False)],
)
def test_the_card_leads_with_the_equation_only_where_the_points_lose_clearly(small, figures, loses):
    run = with_difference(small[0], "points", "equation", *figures)
    blocks = list(walk(card(run).sections))
    said = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    assert (next(iter(tables_on(run))) == "The equation") == loses
    assert ("losing 0.080 of AUROC (0.050 to 0.110), because" in said) == loses
    assert [block.name for block in blocks if isinstance(block, Figure)] == ["nomogram"]


@pytest.mark.parametrize(("high", "is_beaten"), [(-0.01, True), (0.01, False)])
def test_the_summary_names_a_regression_that_beats_it(small, high, is_beaten):
    run = with_difference(small[0], "equation", "logistic", -0.03, -0.05, high)
    assert (
        "Logistic regression on all features beats it" in " ".join(findings(run.facts, run.tables))
    ) == is_beaten
