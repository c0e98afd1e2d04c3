"""The calculator, in a real browser, against `tabxai explain`."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import tabxai
from tabxai.models.equation.expression import COMPARISONS, FUNCTIONS
from tabxai.results.store.run_folder import read_run
from tests.support import quick, slow

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")

NASTY, LEVEL = "</script><img src=x onerror=alert(1)>", "<!--<script>{{x}} & “b”"
FEATURES = ["potassium", "crp", NASTY, "ward", "sex"]
# It types each patient into the form, and reads the page.
ENTER = """(patients) => patients.map((patient) => {
  for (const label of document.querySelectorAll("label")) {
    const input = label.control, text = patient[label.firstChild.textContent.trim()];
    input.value = input.options ? [...input.options].find((option) => option.text === (text || "not known")).value : text;
  }
  document.forms[0].dispatchEvent(new Event("input"));
  return {
    values: [...document.querySelectorAll(".prediction")].map((own) => Number(own.dataset.value)),
    lines: [...document.querySelectorAll(".line, #start, #people p")].map((own) => own.textContent),
    sure: document.querySelector("#sure").textContent,
  };
})"""
SHOWN = """() => [...document.querySelectorAll(".option")].map((option) => ({
  lines: [...option.querySelectorAll(".line, .card small, .people p")].map((own) => own.textContent),
  sure: [...option.querySelectorAll("p")].find((own) => own.textContent.startsWith("How sure")).lastChild.textContent.trim(),
}))"""


def features(n, random):
    table = pd.DataFrame(
        {
            "potassium": random.normal(4.2, 0.5, n).round(2),
            "crp": random.lognormal(1.5, 1.2, n).round(),
            NASTY: random.normal(0, 10, n).round(1),
            "ward": random.choice(["A", "B", LEVEL], n),
            "sex": random.choice(["female", "male"], n),
        }
    )
    return table.mask(random.random(table.shape) < [0, 0.05, 0.05, 0.08, 0.05])


def cohort(kind="binary", n=500):
    table = features(n, random := np.random.default_rng(0))
    z = 4 * (table["potassium"] - 4.2) ** 2 + np.log(table["crp"].fillna(4) + 1) + table[NASTY].fillna(0) / 10
    z += 1.5 * (table["ward"] == LEVEL) + (table["sex"] == "male") - 4.5
    if kind in ("survival", "competing"):
        times = random.exponential(
            np.column_stack([np.exp(-z / 2), np.full(n, 4), np.exp(1 - table["potassium"] / 9)])
        )
        times = times[:, : 2 + (kind == "competing")]
        return table.assign(
            time=times.min(axis=1), outcome=np.array(["event", "censored", "death"])[times.argmin(axis=1)]
        )
    z += random.logistic(size=n)
    outcomes = {
        "binary": z > 0,
        "quantity": z,
        "classes": pd.cut(z, [-99, -1.5, 0.5, 99], labels=["low", "mid", "high"]),
    }
    return table.assign(outcome=outcomes[kind])


@pytest.fixture(scope="module", params=[50, slow(200)])
def new_patients(request, tmp_path_factory):
    """Many of them lack values, and many have values far beyond those of the cohort."""
    table = features(n := request.param, random := np.random.default_rng(1))
    for name in FEATURES[:3]:
        table[name] *= random.choice([1, -1, 0, 0.1, 100], n, p=[0.8, 0.05, 0.05, 0.05, 0.05])
        table[name] = table[name].round(3) + 0.0
        table.loc[random.choice(n, 4), name] = [-7.5, 0, 123456, 0.001]
    table = table.mask(random.random(table.shape) < 0.1)
    table.loc[table.isna().all(axis=1), "sex"] = "male"
    table.to_csv(file := tmp_path_factory.mktemp("new") / "new.csv", index=False)
    return file


def opened(browser, file, **options):
    page, problems = browser.new_page(**options), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
    page.goto(file.as_uri())
    return page, problems


def assert_agrees(browser, cli, folder, new_patients, file="calculator.html", *flags):
    """In its numbers for all patients, and in its words for those whose predictions are not astronomic."""
    out = folder.with_name(f"explained-{file}")
    code, *said = cli("explain", folder, new_patients, "--out", out, *flags)
    assert code == 0, said
    typed = pd.read_csv(new_patients, dtype=str, keep_default_na=False).to_dict("records")
    page, problems = opened(browser, folder / file)
    ours, theirs = page.evaluate(ENTER, typed), pd.read_csv(out / "predictions.csv")["prediction"]
    assert len(ours) == len(typed) and theirs.nunique() > len(typed) / 10
    assert [max(own["values"]) for own in ours] == pytest.approx(theirs.tolist(), abs=1e-6, rel=1e-12)
    assert not problems and page.locator("img").count() == 0
    page.goto((out / "patients.html").as_uri())
    shown = page.evaluate(SHOWN)
    page.close()
    return ours, shown


def squeezed(lines):
    """Without spaces, and without reasons that are 0 but for rounding."""
    return [
        "".join(line.split()).split("Of100")[-1]
        for line in lines
        if line and not re.search(r"[+−]0(\.0*)?\s*$|Nothing", line)
    ]


def test_the_small_model_agrees_with_explain_and_uses_its_words(browser, cli, tmp_path, new_patients):
    cohort(n=700).to_csv(tmp_path / "a.csv", index=False)
    flags = ["--target", "outcome", "--folds", "2", "--jobs", "1", "--out", tmp_path / "small"]
    assert (
        f"Calculator to share: {tmp_path / 'small' / 'calculator.html'}"
        in cli("simplify", tmp_path / "a.csv", *flags)[1]
    )
    equation = pd.read_csv(tmp_path / "small" / "equation.csv")
    assert (
        equation["at_most"].notna().any()
        and NASTY in set(equation["feature"])
        and "ward" in set(equation["feature"])
    )
    for ours, theirs in zip(*assert_agrees(browser, cli, tmp_path / "small", new_patients), strict=True):
        assert squeezed(ours["lines"]) == squeezed(theirs["lines"]) and ours["sure"] == theirs["sure"]
        assert "Refitted on 20 random halves" in ours["sure"] and "In testing" in ours["sure"]


@pytest.mark.parametrize(
    ("kind", "models"),
    [
        ("binary", ["logistic", "spline", "rf", "xgb"]),
        slow("quantity", ["spline", "xgb"]),
        ("classes", ["logistic", "gbc"]),
        slow("survival", ["cox", "xgb"]),
        ("competing", ["spline", "rf"]),
    ],
)
def test_each_kind_of_model_agrees_with_explain(browser, cli, tmp_path, new_patients, kind, models):
    options = (
        {"duration": "time", "horizon": 1, "positive": "event"} if kind in ("survival", "competing") else {}
    )
    options |= {"explainers": "random", "metrics": "simplicity", "rows": 5, "min_cell": 1, "focal": models[0]}
    quick(cohort(kind, 160), models=models, save_model=True, out=tmp_path / "run", **options)
    entries = read_run(tmp_path / "run").manifest["calculators"]
    assert [entry["model"] for entry in entries if entry["file"]] == models
    for entry in entries:
        both = assert_agrees(
            browser, cli, tmp_path / "run", new_patients, entry["file"], "--model", entry["model"]
        )
        for ours, theirs in zip(*both, strict=True):
            if max(map(abs, ours["values"])) > 1e9:
                continue
            assert squeezed(ours["lines"]) == squeezed(theirs["lines"]) and ours["sure"] == theirs["sure"]


EQUATION = f"""
name = "Published </script>"
link = "logit"
linear_predictor = '''
    -1 + 2 * far ** 2 + 0.2 * sqrt(abs(crp)) * (sex == "male") + 0.3 * (ward != "A") + 0.1 * missing(crp)
    - 0.2 * (crp > 10 and `{NASTY}` <= 0) + log(max(crp, 1)) / 4
'''
definitions = {{ far = "clip(potassium, 3, 5.5) - 4.2" }}
"""


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_what_validate_stores_agrees_with_explain(browser, cli, tmp_path, new_patients):
    """An equation with interactions, and a forest that is recalibrated."""
    options = {"explainers": "random", "metrics": "simplicity", "rows": 5}
    quick(cohort(n=120), save_model=True, out=tmp_path / "forest", min_cell=1, **options)
    (tmp_path / "published.toml").write_text(EQUATION, encoding="utf-8")
    sicker = cohort(n=400).assign(outcome=lambda table: table["outcome"] | (table.index % 3 == 0))
    given = {
        "equation": tmp_path / "published.toml",
        "model": tmp_path / "forest",
        "target": "outcome",
        "n_jobs": 1,
    }
    results = tabxai.validate(sicker, out=tmp_path / "tested", min_cell=1, **given, **options)
    assert results.table("updates").query("recommended and model == 'forest'")["step"].item() != "none"
    assert len(results.manifest["calculators"]) == 2
    for entry in results.manifest["calculators"]:
        assert_agrees(
            browser, cli, tmp_path / "tested", new_patients, entry["file"], "--model", entry["model"]
        )
        assert "made from other patients, and tested on 400 patients" in (
            tmp_path / "tested" / entry["file"]
        ).read_text("utf-8")
    results = tabxai.validate(sicker, out=tmp_path / "tested", overwrite=True, **given, **options)
    assert [bool(entry["why_not"]) for entry in results.manifest["calculators"]] == [False, True]
    assert len(list((tmp_path / "tested").glob("calculator*"))) == 1


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One patient has an extreme value, one lacks it, one has another dose, and three lie in a rare ward."""
    folder, table = tmp_path_factory.mktemp("shared"), cohort(n=300)
    table.loc[5, "potassium"], table.loc[[1, 2, 3], "ward"] = 9.8765, "Zulu"
    table.loc[9, "potassium"] = np.nan
    table["dose"] = np.where(table.index == 11, 77.125, 2.5)
    table["implant"] = table.index.isin([7, 8]) * 1
    table["seen"] = pd.Timestamp("2021-03-17") + pd.to_timedelta(np.arange(300), "D")
    pd.DataFrame(
        {
            "name": ["potassium", "seen"],
            "label": ["Serum potassium", ""],
            "unit": ["mmol/L", ""],
            "type": ["", "number"],
        }
    ).to_csv(folder / "book.csv", index=False)
    options = {
        "explainers": "random",
        "metrics": "simplicity",
        "rows": 5,
        "codebook": folder / "book.csv",
        "focal": "logistic",
    }
    quick(table, models=["logistic", "rf"], save_model=True, out=folder / "run", **options)
    return folder / "run", table


def test_it_holds_no_patients_values_and_deep_trees_get_none(shared):
    folder, table = shared
    text, run = (folder / "calculator.html").read_text(encoding="utf-8"), read_run(folder)
    assert [file.name for file in folder.glob("calculator*")] == ["calculator.html"]
    assert (
        not re.search(r"Zulu|9\.87|2021-|18703", text)
        and "Levels of fewer than 5 patients are left out" in text
    )
    assert re.search(
        r"no calculator for 'rf': a leaf may describe fewer than 5 .*simplify",
        run.tables["notes"]["note"].iloc[-1],
    )
    data = json.loads(re.search(r'id="data">(.*?)</script>', text)[1])
    model = data["model"]
    assert [field["options"] for field in data["fields"][5:7]] == [[["2.5", 2.5]], [["0", 0]]]
    for group in (model["groups"].index([5]), model["groups"].index([6])):
        assert group not in model["group_of"] and model["centres"][group] == [0]
    assert ["missing", 0] not in model["columns"] and ["missing", 1] in model["columns"]
    assert data["fields"][0]["summary"] == f"mean {table['potassium'].mean():.3g}"
    for said in ("not validated for clinical use", "made from 300 patients", "its AUROC was 0."):
        assert said in text


def test_a_spline_model_and_its_refits_know_nothing_of_the_extreme_patients(cli, tmp_path):
    table, pages = cohort("quantity", 120), []
    pd.DataFrame({"name": ["outcome"], "unit": ["mL"]}).to_csv(tmp_path / "book.csv", index=False)
    flags = ["--target", "outcome", "--explainers", "random", "--metrics", "simplicity", "--rows", "5"]
    flags += ["--codebook", tmp_path / "book.csv", "--folds", "2", "--jobs", "1", "--save-model"]
    for highest in (8.125, 9.875):
        table.loc[5, "potassium"] = highest
        table.to_csv(tmp_path / "a.csv", index=False)
        out, models = tmp_path / str(highest), ["--models", "spline,rf", "--focal", "spline", "--refits", "2"]
        said = " ".join(cli("run", tmp_path / "a.csv", *flags, *models, "--out", out)[1].split())
        assert f"Calculator to share: {out / 'calculator.html'}" in said
        assert "There is no calculator for 'rf': a leaf may describe fewer than 5" in said
        text = (out / "calculator.html").read_text(encoding="utf-8")
        pages.append(json.loads(re.search(r'id="data">(.*?)</script>', text)[1]))
        assert "<h1>Predicted outcome (mL)</h1>" in text
    first, second = ([model["columns"] for model in (page["model"], *page["refits"])] for page in pages)
    assert first == second and len(first) == 3


def test_a_marker_of_missing_values_respects_a_higher_min_cell(tmp_path):
    table = cohort(n=200)[["potassium", "outcome"]]
    table.loc[:7, "potassium"] = np.nan
    options = {"explainers": "random", "metrics": "simplicity", "rows": 5, "models": "logistic"}
    for min_cell, has_one in ((8, True), (9, False)):
        quick(table, save_model=True, out=tmp_path, overwrite=True, min_cell=min_cell, **options)
        assert (tmp_path / "calculator.html").exists() == has_one


def test_trees_whose_leaves_are_large_enough_get_one(tmp_path):
    """A survival forest's leaves hold 15 rows."""
    options = {"duration": "time", "horizon": 1, "explainers": "random", "metrics": "simplicity", "rows": 5}
    for min_cell, has_one in ((0, True), (20, False)):
        quick(
            cohort("survival", 300),
            save_model=True,
            out=tmp_path,
            overwrite=True,
            min_cell=min_cell,
            **options,
        )
        assert (tmp_path / "calculator.html").exists() == has_one


def test_a_folder_stays_whole_when_its_calculator_is_given_away(shared, tmp_path):
    folder = shutil.copytree(shared[0], tmp_path / "run")
    (folder / "calculator.html").unlink()
    tabxai.load(folder).save(tmp_path / "copy")
    assert (tmp_path / "copy" / "calculator.html").read_bytes() == (
        shared[0] / "calculator.html"
    ).read_bytes()


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_it_works_by_keyboard_on_a_phone_and_in_print(browser, shared):
    folder, table = shared
    page, problems = opened(browser, folder / "calculator.html", viewport={"width": 340, "height": 640})
    assert "Enter what you know" in page.inner_text("#status") and page.locator("#result").is_hidden()
    for keys in ("4,9", "12", "−3", "B", "m", "2", "0"):
        page.keyboard.press("Tab")
        page.keyboard.type(keys)
    page.keyboard.press("Enter")
    page.get_by_label("seen").fill("2021-06-01")
    patient = table[:1].assign(
        potassium=4.9, crp=12, ward="B", sex="male", seen=pd.Timestamp("2021-06-01"), **{NASTY: -3}
    )
    risk = tabxai.load(folder).model("logistic").predict_proba(patient)[0, 1]
    assert float(page.get_attribute(".prediction", "data-value")) == pytest.approx(risk, abs=1e-9)
    assert page.locator("#people b").count() == round(100 * risk) and page.locator(
        "#people i"
    ).count() == 100 - round(100 * risk)
    assert "Serum potassium: 4.9 mmol/L" in page.inner_text("#result") and not page.inner_text("#warnings")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("#status").bounding_box()["y"] < 640
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1

    potassium = page.get_by_label("Serum potassium (mmol/L)")
    potassium.fill("49")
    assert "49 mmol/L lies outside the range" in page.inner_text("#warnings")
    potassium.fill("")
    assert "Not known: Serum potassium." in page.inner_text("#warnings") and "far off" not in page.inner_text(
        "#warnings"
    )
    page.get_by_label("seen").fill("")
    assert "lacked seen, so the prediction may be far off" in page.inner_text("#warnings")
    for text, said in (
        ("4.9x", "is not a number"),
        ("0x10", "is not a number"),
        ("1,200", "can be read in two ways"),
    ):
        potassium.fill(text)
        assert said in page.inner_text("#warnings") and page.locator("#result").is_hidden()
    assert not problems and page.url == (folder / "calculator.html").as_uri()


def test_the_script_knows_every_operation_of_an_equation(browser, shared):
    page, _ = opened(browser, shared[0] / "calculator.html")
    functions = FUNCTIONS | {sign: (function, 2) for sign, function in COMPARISONS.items()}
    for name, (function, count) in functions.items():
        values = [0.3, 0.4, 0.9][: count or 3]
        assert page.evaluate(
            "([name, values]) => OPERATIONS[name](...values)", [name, values]
        ) == pytest.approx(float(function(*values)))
