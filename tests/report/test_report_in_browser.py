import pandas as pd
import pytest

from tests.report.cases import BROKEN, NAMES

FOREST_LINES = """() => [...document.querySelectorAll('.forest tbody tr')].filter(row => row.querySelector('.strip'))
  .map(row => [row.closest('.table').querySelector('.caption').textContent,
               row.querySelector('th span').textContent, row.querySelector('th small')?.textContent ?? '',
               ...[...row.querySelectorAll('td.number span')].map(cell => cell.textContent)])"""
CUT_OFF_TEXT = """() => [...document.querySelectorAll('svg text')].filter(text => {
  const inner = text.getBoundingClientRect(), outer = text.closest('svg').getBoundingClientRect();
  return inner.width && (inner.left < outer.left - 2 || inner.right > outer.right + 2 || inner.bottom > outer.bottom + 2);
}).map(text => text.textContent)"""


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


def test_the_picker_names_the_patient_who_is_shown_however_the_browser_restores_it(opened, awkward):
    page = opened(awkward, 3)
    picker, title = page.locator("#patients select"), page.locator("#patients .option:visible .option-title")
    for leave_and_return in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        picker.select_option(index=2)
        leave_and_return()
        assert title.text_content() == picker.input_value()
    # A browser that restores a menu sends no event, and may do so at any time.
    picker.evaluate("select => new Promise(done => setTimeout(() => done(select.selectedIndex = 1), 50))")
    assert title.text_content() == picker.locator("option").nth(1).text_content()
    assert picker.bounding_box()["x"] + picker.bounding_box()["width"] <= 400


def test_the_answer_fits_the_first_screen_of_a_phone(opened, awkward):
    box = opened(awkward, 0).locator(".answers").bounding_box()
    assert box["y"] + box["height"] <= 800
