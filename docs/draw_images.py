"""Draws the pictures of the manual's six questions into docs/images.

    python docs/draw_images.py DATA RUNS

DATA is the folder of docs/test-data.md. The studies are kept in RUNS, and one that is there already is only drawn again.
"""

import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

import tabxai

IMAGES = Path(__file__).parent / "images"
STROKE_FEATURES = {
    "AGE": "Age",
    "SEX": "Sex",
    "RDELAY": "Hours since the stroke",
    "RCONSC": "Consciousness",
    "RATRIAL": "Atrial fibrillation",
    "RVISINF": "Infarct visible on CT",
    "RSBP": "Systolic pressure",
    "STYPE": "Stroke syndrome",
    "RDEF5": "Hemianopia",
    "RDEF4": "Dysphasia",
}
CONSCIOUSNESS = {"F": "alert", "D": "drowsy", "U": "unconscious"}
YES_OR_NO = {"Y": "yes", "N": "no", "C": "not assessable"}
TESTS, STAY = ["GCS", "BUN", "HR", "Lactate", "Temp"], 132551


def stroke_trial(data: Path) -> pd.DataFrame:
    """The 13 countries with at least 400 patients."""
    levels = {"RCONSC": CONSCIOUSNESS, **dict.fromkeys(["RATRIAL", "RVISINF", "RDEF5", "RDEF4"], YES_OR_NO)}
    trial = pd.read_csv(data / "validation" / "stroke-trial.csv.gz").replace(levels)
    trial = trial.groupby("COUNTRY").filter(lambda country: len(country) >= 400)
    return trial[["COUNTRY", *STROKE_FEATURES, "dead"]].rename(columns=STROKE_FEATURES)


def study(folder: Path, make, table, **options) -> tabxai.Results:
    if (folder / "manifest.json").exists():
        return tabxai.load(folder)
    return make(table, out=folder, n_jobs=1, **{"explainers": "shap,random,global", "rows": 100} | options)


def save(figure, name: str) -> None:
    file = IMAGES / f"{name}.png"
    figure.savefig(file, dpi=110)
    shrink(file)


def photograph(page: Path, name: str, element: str | None = None) -> None:
    """The top of the page, or its first such element."""
    file = IMAGES / f"{name}.png"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1200, "height": 640})
        tab.goto(page.resolve().as_uri())
        (tab.locator(element).first if element else tab).screenshot(path=file)
    shrink(file)


def shrink(file: Path) -> None:
    Image.open(file).convert("RGB").quantize(128).save(file, optimize=True)


def main(data: Path, runs: Path) -> None:
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    trial = stroke_trial(data)
    uk, italy = (trial[trial["COUNTRY"] == name].drop(columns="COUNTRY") for name in ("UK", "ITAL"))
    stroke = {"target": "dead", "name": "stroke trial"}

    built = study(runs / "uk", tabxai.evaluate, uk, **stroke, models="spline", save_model=True)
    save(built.plot("net_benefit"), "build")
    save(built.plot("effect_sizes"), "paper")

    checked = study(runs / "italy", tabxai.validate, italy, **stroke, model=runs / "uk")
    save(checked.plot("calibration_curve"), "published")

    by_site = study(
        runs / "countries", tabxai.evaluate, trial, **stroke, sites="COUNTRY", models="logistic", refits=0
    )
    save(by_site.plot("sites"), "sites")

    explained = study(
        runs / "trust",
        tabxai.evaluate,
        "breast-cancer",
        models="xgb",
        explainers="lime,shap,random,global",
        refits=0,
    )
    save(explained.plot("deletion"), "trust")

    demo = study(runs / "demo", tabxai.evaluate, "diabetes-progression", explainers=None, rows=None)
    save(demo.plot("claims"), "claims")

    photograph(runs / "uk" / "report.html", "report")

    stays = pd.read_csv(data / "repeated" / "icu-stays.csv")[["stay", "age", "died"]]
    lines = pd.read_csv(data / "repeated" / "icu-measurements.csv.gz").query("test in @TESTS")
    lines = lines.assign(hour=lines["minute"] / 60).drop(columns="minute")
    timing = {"measurements": lines, "group": "stay", "when": "hour", "landmark": [12, 24, 36, 48]}
    kept = {"models": "logistic", "summaries": "last", "refits": 0, "save_model": True}
    study(runs / "icu", tabxai.evaluate, stays, target="died", **timing, **kept)
    stays.query("stay == @STAY").to_csv(runs / "stay.csv", index=False)
    lines.query("stay == @STAY").to_csv(runs / "lines.csv", index=False)
    command = "-m tabxai explain icu stay.csv --measurements lines.csv --out bedside --overwrite"
    subprocess.run([sys.executable, *command.split()], cwd=runs, check=True)
    photograph(runs / "bedside" / "patients.html", "repeated", "figure")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
