"""In a real browser: the page says one thing throughout, and what is taken from it is what was seen."""

import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

from tabxai.report.brief import metrics
from tabxai.report.contents import views_of
from tabxai.report.view import View
from tabxai.report.writers import terminal
from tabxai.report.writing import write_report
from tabxai.results.records import DifferenceRow
from tabxai.results.store.run_folder import read_run
from tests.support import quick, slow

WEIGHTS = pd.Series({"troponin": 4e4, "b": 1.0, "c": 0.7, "d": 0.5, "e": 0.3, "f": 0.2})
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)"]
EXPONENT = re.compile(r"\de[-−+]\d")
CELLS = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.innerText.trim().split('\\n')))"
PLACES = """panels => panels.map(panel => {
  const box = panel.querySelector('path').getBoundingClientRect();
  return [box.x, box.y, box.width, box.height];
})"""

pytestmark = pytest.mark.usefixtures("quick_fits")


def risk(rows):
    """It ranks men as well as women, but gives them too low a risk."""
    return expit(rows[WEIGHTS.index] @ WEIGHTS - 2 * (rows["sex"] == "m"))


def exact(rows):
    """In a unit so small that its shifts under noise have four zeros after the point."""
    return 1e-3 * (rows[WEIGHTS.index] * WEIGHTS).assign(sex=-2 * ((rows["sex"] == "m") - 0.5))[rows.columns]


def coarse(rows):
    """For men it names two features only."""
    return exact(rows).mask(np.outer(rows["sex"] == "m", ~rows.columns.isin(["troponin", "sex"])), 0.0)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("page")
    table = pd.DataFrame(random.normal(size=(900, 6)), columns=WEIGHTS.index)
    table["troponin"] *= 4e-5
    table["outcome"] = (random.random(900) < expit(table @ WEIGHTS)).astype(int)
    table["sex"] = np.resize(["f", "m"] * 10 + ["other"], 900)
    table.loc[::90, "sex"] = "rare"
    table["ward"] = random.choice(FORMULAS, 900)
    explainers = [{"exact": exact, "coarse": coarse}, "anchors", "random", "global"]
    settings = {"subgroups": ["sex", "ward"], "drop": "ward", "rows": 90, "decision_threshold": 0.5}
    quick(table, model=risk, explainers=explainers, out=folder, **settings)
    return read_run(folder)


def table_of(page, caption):
    return page.locator(".table", has=page.locator(".caption", has_text=re.compile(caption))).first


def cells_of(table):
    """Each cell as its lines."""
    return table.locator("table").evaluate(CELLS)


def copied(page, table):
    page.evaluate(
        "addEventListener('copy', ({ clipboardData }) => {"
        " window.copied = ['text/plain', 'text/html'].map(kind => clipboardData.getData(kind)) })"
    )
    table.locator("button.copy").click()
    plain, html = page.evaluate("copied")
    return [line.split("\t") for line in plain.split("\n")], html


def test_the_subgroup_sentence_finds_a_gap_in_sensitivity_and_names_who_was_left_out(opened, study):
    page = opened(study)
    said = page.locator("#subgroups p.plain", has_text="By sex,").inner_text()
    rows = study.tables["subgroup_performance"].query("column == 'sex'").set_index("group")
    men, women = rows.loc[["m", "f"], "sensitivity"]
    assert (
        f"sensitivity at the threshold clearly differs: {men:.0%} for “m”, against {women:.0%} for “f”."
        in said
    )
    assert re.search(r"The AUROC ranges from .* no clear difference", said)
    assert "Left out for having fewer than 10 test rows of one outcome: “other”." in said
    assert said.endswith("Any group that is too small to be named is left out.") and "rare" not in said
    assert "sex" in page.inner_text(".answers")


def test_each_gap_is_what_its_footnote_says(opened, study):
    table = table_of(opened(study), "The metrics by sex")
    (_, *groups, _), *rows = cells_of(table)
    assert "highest mean less the lowest among the other groups" in table.locator(".note").inner_text()
    for _, *cells, gap in rows:
        means = {group: cell[0] for (group,), cell in zip(groups, cells, strict=True) if cell[0] != "–"}
        large = {group: float(mean.replace("−", "-")) for group, mean in means.items() if "†" not in mean}
        assert float(gap[0]) == pytest.approx(np.ptp(list(large.values())), abs=0.011)
        highest, lowest = gap[1].rpartition("; ")[2].split(" less ")
        assert (large[highest], large[lowest]) == (max(large.values()), min(large.values()))
    assert rows


def test_the_sentence_the_tables_and_the_terminal_count_the_same_gaps(opened, study, capsys):
    page = opened(study)
    terminal.show(metrics.blocks(View(study, study.datasets[0]), details=True))
    counts = r"(\d+) of (\d+) gaps between groups"
    on_page = re.search(counts, page.inner_text("#subgroups")).groups()
    assert on_page == re.search(counts, capsys.readouterr().out).groups()
    gaps = page.locator("#subgroups details td:last-child:has(small)")
    assert tuple(map(int, on_page)) == (gaps.locator("strong").count(), gaps.count())


@pytest.mark.parametrize("p_holm", [None, 0.2])
def test_an_explainer_beats_the_controls_only_by_the_corrected_p_of_the_tables(
    opened, study, p_holm, monkeypatch
):
    if p_holm:  # the intervals still leave out 0
        monkeypatch.setattr("tabxai.report.writers.images.inline_svg", lambda panel, salt: "<svg></svg>")
        study = study.with_rows(
            DifferenceRow, [replace(row, p_holm=p_holm) for row in study.rows(DifferenceRow)]
        )
    page = opened(study)
    tests = [
        row
        for metric in ("Deletion", "Insertion")
        for row in cells_of(table_of(page, f"{metric}: differences"))
        if row[0][0] == "exact less Random"
    ]
    assert [row[3] for row in tests] == [["0.200" if p_holm else "< 0.001"]] * 2
    said = re.search(r"Against the controls, (.*?)\.", page.inner_text("main"))[1]
    (ours,) = (clause for clause in said.split("; ") if "exact" in clause)
    assert ours.endswith("not shown to be ahead") == bool(p_holm)


def test_each_figure_of_the_summary_stands_in_the_section_of_the_same_name(opened, study):
    page = opened(study)
    (_, *titles), *rows = cells_of(table_of(page, "The explanations of"))
    assert {"Top k overlap", "Relative robustness", "Robustness"} <= {title for (title,) in titles}
    for (name,), *cells in rows:
        explainer, _, precision = name.partition(" at ")
        for (title,), (figure, *_) in zip(titles, cells, strict=True):
            section = page.locator(f"details:has(> summary:text-is('{title}'))")
            tables = section.locator(".forest").all() if figure else []
            lines = [line for table in tables for line in cells_of(table) if explainer in line[0][0]]
            lines = [line for line in lines if precision in line[0][-1]]
            assert not figure or figure.rstrip(" †‡") in lines[0][2], (name, title)
            if figure and precision and title == "Robustness":
                assert f"At threshold={precision}: The mean is {figure} for Anchors" in section.inner_text()


def test_a_copied_table_has_its_caption_and_no_apostrophe_before_a_number(opened, study):
    page = opened(study)
    table = table_of(page, "Deletion: differences")
    (caption, header, *rows, note), html = copied(page, table)
    assert caption == [table.locator(".caption").inner_text()] and f"<caption>{caption[0]}</caption>" in html
    assert note == [table.locator(".note").inner_text()] and len(header) == len(rows[0]) == 5
    stored = study.tables["differences"].query("metric == 'deletion'")["difference"]
    assert [float(row[1]) for row in rows] == pytest.approx(list(stored), abs=0.00051)


def test_signed_numbers_with_intervals_are_copied_as_text_that_needs_no_apostrophe(opened, awkward):
    page = opened(awkward)
    table = table_of(page, "Differences between models")
    assert re.search(r"\+0\.", table.inner_text())
    (_, _, *rows), html = copied(page, table)
    assert all(re.fullmatch(r"−?[\d.]+ \(.* to .*\)", cell) for row in rows for cell in row[1:])
    assert "'" not in html


def test_a_users_formula_is_copied_as_text(opened, study):
    page = opened(study)
    (_, _, *rows), html = copied(page, table_of(page, "by ward, with"))
    assert {row[0] for row in rows} >= {f"'{formula}" for formula in FORMULAS}
    assert all(f"<td>'{formula}</td>" in html for formula in FORMULAS)


@pytest.mark.slow
def test_a_table_is_copied_with_its_hidden_lines(opened, study):
    page = opened(study)
    table = page.locator(".table:has(tr.more)").first
    table.locator("button.all").click()
    lines, _ = copied(page, table)
    assert (
        sum(len(line) > 1 for line in lines)
        == table.locator("tr").count()
        > table.locator("tr:visible").count()
    )


@pytest.mark.parametrize("width", [1280, slow(400)])
def test_a_saved_figure_is_laid_out_as_on_the_page(opened, browser, awkward, tmp_path, width):
    def shape(boxes):
        boxes = np.array(boxes)
        return (boxes - [*boxes[0, :2], 0, 0]) / boxes[0, 2]

    page = opened(awkward)
    page.set_viewport_size({"width": width, "height": 800})
    figure = page.locator("figure[data-name=shap_dependence]")
    on_page = shape(figure.locator(".panel > svg").evaluate_all(PLACES))
    assert (on_page[1, 1] == 0) == (width == 1280)  # side by side, or one below the other
    with page.expect_download() as saved:
        figure.locator("button.save").click()
    saved.value.save_as(tmp_path / "saved.svg")
    with browser.new_page() as file:
        file.goto((tmp_path / "saved.svg").as_uri())
        assert shape(file.locator("svg > svg").evaluate_all(PLACES)) == pytest.approx(on_page, abs=0.01)
        texts = "all => all.map(text => [text.textContent, getComputedStyle(text).fontFamily])"
        assert file.locator("text").evaluate_all(texts) == figure.locator("text").evaluate_all(texts)


@pytest.mark.slow
def test_no_writer_prints_an_exponent(opened, study, tmp_path, capsys, monkeypatch):
    on_page = opened(study, 2).locator("main").text_content()
    monkeypatch.setattr("tabxai.report.writers.images.draw", lambda panels: Figure((1, 1)))
    for name in ("report.tex", "report.docx"):
        write_report(study, tmp_path / name, show_rows=2)
    with zipfile.ZipFile(tmp_path / "report.docx") as packed:
        in_word = re.sub(r"<[^>]*>", " ", packed.read("word/document.xml").decode())
    terminal.show(metrics.blocks(views_of(study)[0], details=True))
    for text in (on_page, in_word, (tmp_path / "report.tex").read_text(), capsys.readouterr().out):
        assert re.search(r"0\.0000[1-9]", text) and not EXPONENT.findall(text)
