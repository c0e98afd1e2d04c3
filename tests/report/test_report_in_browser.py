from xml.etree import ElementTree

import pandas as pd
import pytest

from tabxai.report.writing import write_report
from tests.report.cases import BROKEN, NAMES

OPEN_ALL = """() => {
  document.querySelectorAll('details').forEach(details => { details.open = true });
  document.querySelectorAll('button.all').forEach(button => button.click());
}"""
FOREST_LINES = """() => [...document.querySelectorAll('.forest tbody tr')].filter(row => row.querySelector('.strip'))
  .map(row => [row.closest('.table').querySelector('.caption').textContent,
               row.querySelector('th span').textContent, row.querySelector('th small')?.textContent ?? '',
               ...[...row.querySelectorAll('td.number span')].map(cell => cell.textContent)])"""
CUT_OFF_TEXT = """() => [...document.querySelectorAll('svg text')].filter(text => {
  const inner = text.getBoundingClientRect(), outer = text.closest('svg').getBoundingClientRect();
  return inner.width && (inner.left < outer.left - 2 || inner.right > outer.right + 2 || inner.bottom > outer.bottom + 2);
}).map(text => text.textContent)"""


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a run's report on a phone. Any error, dialog or request but the file itself fails the test."""
    page, troubles, path = (
        browser.new_page(viewport={"width": 400, "height": 800}),
        [],
        tmp_path / "report.html",
    )
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))

    def open_report(run, show_rows):
        write_report(run, path, show_rows=show_rows)
        page.goto(path.as_uri())
        page.evaluate(OPEN_ALL)
        return page

    yield open_report
    page.close()
    assert troubles == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_patient_view_works_from_the_keyboard_on_a_phone(opened, awkward):
    page = opened(awkward, 3)
    picker, shown = page.locator("#patients select"), page.locator("#patients .option:visible")
    titles = picker.locator("option").all_text_contents()
    assert len(titles) == 3 and "typical" in titles[0]
    shap = next(entry for entry in awkward.explained if entry.explainer == "shap")
    picker.focus()
    for title in titles:
        at = list(shap.rows).index(int(title.split()[1].rstrip(":")))
        assert shown.count() == 1 and fits_the_screen(page)
        lines = []
        parts = shown.locator(".card", has_text="SHAP").locator(".parts > div")
        for part, explanation in zip(
            parts.all(), (shap.passes["original"], shap.passes["perturbed"]), strict=True
        ):
            lines.append(part.locator(".line > span:first-child").all_text_contents())
            assert set(lines[-1]) >= {line.text for line in explanation.describe(at)}
        assert len({tuple(line.split(" = ")[0] for line in side) for side in lines}) == 1
        page.keyboard.press("ArrowDown")
    text = page.inner_text("body")
    assert "holds patient data" in text and all(name in text for name in (*NAMES, BROKEN))
    assert page.locator("script").count() == 1
    assert page.evaluate(CUT_OFF_TEXT) == []


def test_the_numbers_on_the_page_are_those_of_the_summary_file(opened, awkward, awkward_folder):
    def read(text):
        return float(text.replace("−", "-").replace(",", ""))

    on_page = {}
    for caption, who, setting, mean, interval, sd, *_, n in opened(awkward, 0).evaluate(FOREST_LINES):
        metric = caption.split(";")[0].split(" (")[0].lower().replace(" ", "_")
        names = tuple(who.lower().replace(" (control)", "").split(" and "))
        on_page[metric, names, setting] = [read(text) for text in (mean, *interval.split(" to "), sd, n)]
    summary = pd.read_csv(awkward_folder / "summary.csv").dropna(subset="mean")
    summary[["versus", "setting"]] = summary[["versus", "setting"]].fillna("")
    assert len(on_page) == len(summary) > 30
    for line in summary.itertuples():
        printed = on_page[line.metric, tuple(filter(None, (line.explainer, line.versus))), line.setting]
        for found, wanted in zip(
            printed, (line.mean, line.ci_low, line.ci_high, line.sd, line.n), strict=True
        ):
            assert found == pytest.approx(wanted, abs=0.000501 if abs(wanted) < 2 else 0.00501)


def test_one_menu_switches_the_data_set_everywhere(opened, several):
    page = opened(several, 2)
    assert "RMSE" in page.inner_text("#model-performance")
    page.locator("#summary select").select_option("stage")
    assert "RMSE" not in page.inner_text("#model-performance")
    assert "other real patients" in page.inner_text("#patients")
    assert fits_the_screen(page) and page.evaluate(CUT_OFF_TEXT) == []
    page.emulate_media(media="print")
    assert all(measure in page.inner_text("#model-performance") for measure in ("RMSE", "AUROC"))


def test_after_back_the_picker_names_the_patient_who_is_shown(opened, awkward):
    page = opened(awkward, 3)
    picker = page.locator("#patients select")
    picker.select_option(index=2)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(100)
    assert page.locator("#patients .option:visible .option-title").text_content() == picker.input_value()
    assert picker.bounding_box()["x"] + picker.bounding_box()["width"] <= 400


def test_a_figure_is_saved_and_a_table_is_copied_with_its_hidden_lines(opened, awkward):
    page = opened(awkward, 0)
    with page.expect_download() as saved:
        page.locator("figure[data-name=net_benefit] button.save").click()
    assert "Treat all" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())
    page.reload()
    page.evaluate(
        "addEventListener('copy', event => { window.copied = event.clipboardData.getData('text/plain') })"
    )
    table = page.locator(".table:has(tr.more):visible").first
    table.locator("button.copy").click()
    lines = [line.split("\t") for line in page.evaluate("copied").split("\n")]
    assert len(lines) == table.locator("tr").count() > table.locator("tr:visible").count()
    assert len(lines[0]) == len(lines[1]) == table.locator("thead th").count()


def test_the_answer_fits_the_first_screen_of_a_phone(opened, awkward):
    box = opened(awkward, 0).locator(".answers").bounding_box()
    assert box["y"] + box["height"] <= 800
