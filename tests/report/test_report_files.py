import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import docx
import pytest
from matplotlib import rcParams
from matplotlib.figure import Figure

import tabxai
from tabxai.core.errors import InputError, TabxaiWarning
from tabxai.report.contents import run_document
from tabxai.report.document import Document, Paragraph, Section
from tabxai.report.figures import plot
from tabxai.report.writing import notebook_html, write_document, write_report
from tabxai.results.run import Run
from tests.report.cases import BROKEN, NAMES, PLUG_IN, TARGET, awkward_table, broken, plain_table
from tests.support import report_text

pytestmark = pytest.mark.usefixtures("quick_fits")


@pytest.fixture(scope="module")
def page(awkward_folder):
    return (awkward_folder / "report.html").read_text(encoding="utf-8")


def test_by_default_the_page_holds_no_rows(page, awkward):
    assert "aggregates only" in page and "--show-rows" in page
    assert not re.search(r"Row \d+", page)
    cells = awkward_table()[NAMES[0]]
    assert not any(
        f"{value:.6g}" in html.unescape(re.sub("<[^>]*>", " ", page))
        for value in cells
        if len(f"{value:.6g}") == 7
    )
    for name in ("shap_summary", "shap_dependence"):
        dots = [len(found.get_offsets()) for found in plot(awkward, name).axes[0].collections]
        assert 0 < sum(dots) <= (6 * 30 if name == "shap_summary" else 30) / 5


def test_shown_rows_are_drawn_one_by_one(awkward):
    manifest = {**awkward.manifest, "settings": {**awkward.manifest["settings"], "show_rows": 1}}
    ax = plot(replace(awkward, manifest=manifest), "shap_dependence").axes[0]
    shap = next(entry for entry in awkward.explained if entry.explainer == "shap").passes["original"]
    at = shap.features.index(ax.get_xlabel().replace("\n", " "))
    assert ax.collections[0].get_offsets().tolist() == [
        [*pair] for pair in zip(shap.rows[:, at], shap.values[:, at], strict=True)
    ]


def test_a_plug_in_metric_is_shown_and_a_failure_reaches_the_top(page):
    top = html.unescape(page[page.index('id="summary"') : page.index('id="cohort"')])
    assert PLUG_IN.question in html.unescape(page)
    assert f"Failed: {BROKEN}" in top and "no <luck> today" in top


def test_the_cohort_counts_every_row(page):
    sizes = awkward_table()[TARGET].value_counts()
    assert all(
        f"{label} (n = {size})" in html.unescape(page) for label, size in [("All", 200), *sizes.items()]
    )


def test_the_worst_case_is_the_worst(awkward):
    scores = awkward.tables["scores"].query("explainer == 'lime' and metric == 'score_fidelity'")
    patients = next(section for section in run_document(awkward, 8).sections if section.title == "Patients")
    rows = [int(re.match(r"Row (\d+)", option.title)[1]) for option in patients.blocks[-1].options]
    assert scores.loc[scores["value"].idxmin(), "row"] in rows and len(set(rows)) == 8


def test_a_models_own_explanation_is_marked_and_not_ranked(awkward):
    tables = {name: table.copy() for name, table in awkward.tables.items()}
    tables["explainers"].loc[tables["explainers"]["explainer"] == "shap", "family"] = "ebm"
    for name in ("summary", "scores", "subgroups", "gaps"):
        tables[name].loc[tables[name]["explainer"] == "shap", "model"] = "logistic"
    summary = report_text(Run(awkward.manifest, tables, ()))
    assert "SHAP*" in summary and "Explains its own model" in summary and "SHAP does better" not in summary
    assert "SHAP does better" in report_text(awkward)


def test_the_notebook_fragment_has_no_script(awkward):
    fragment = notebook_html(awkward)
    assert "<script" not in fragment and "<svg" not in fragment and len(fragment) < 40_000


def test_a_plot_draws_the_summarys_means_and_leaves_matplotlib_alone(awkward):
    before = dict(rcParams)
    figure = plot(awkward, "relative_robustness")
    means = [line.get_xdata()[0] for line in figure.axes[0].lines if line.get_marker() == "o"]
    wanted = awkward.tables["summary"].query("metric == 'relative_robustness'")["mean"].dropna()
    assert means == list(wanted)
    assert dict(rcParams) == before and figure.canvas.manager is None
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_plot_covers_every_data_set_unless_one_is_named(several):
    assert len(plot(several, "relative_robustness").axes) == 2
    assert len(plot(several, "relative_robustness", dataset="stay", model="xgb").axes) == 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("rocc", {}, "Did you mean 'roc'.*'shap_dependence'"),
        ("roc", {"model": "xgb"}, "'rf'"),
        ("roc", {"dataset": "x"}, "data set"),
    ],
)
def test_an_unknown_plot_lists_the_choices(awkward, name, options, message):
    with pytest.raises(InputError, match=message):
        plot(awkward, name, **options)


def test_names_stay_text_in_word(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr("tabxai.report.writers.images.draw", lambda panels: Figure((1, 1)))
    write_report(awkward, tmp_path / "report.docx")
    file = docx.Document(tmp_path / "report.docx")
    cells = {cell.text for table in file.tables for cell in table.column_cells(0)}
    assert {NAMES[0], *NAMES[2:], "=1+1 = <i>f</i>", "$m^2$"} <= cells
    assert TARGET in "".join(paragraph.text for paragraph in file.paragraphs) and len(file.inline_shapes) > 10


def test_latex_compiles_and_names_stay_text_there_and_in_figures(cli, awkward_folder, tmp_path):
    path = tmp_path / "my report.tex"
    code, out, _ = cli("report", awkward_folder, "--out", path, "--figures", "svg", "--show-rows", 1)
    assert code == 0 and "patient data" in out
    drawn = html.unescape((tmp_path / "my-report-figures" / "shap_summary.svg").read_text(encoding="utf-8"))
    assert all(f">{name}<" in drawn for name in NAMES[2:])
    if not (shutil.which("xelatex") and shutil.which("pdftotext")):
        pytest.skip("xelatex or pdftotext is not installed")
    compiled = subprocess.run(
        ["xelatex", "-interaction=nonstopmode", "-halt-on-error", path.name],
        cwd=tmp_path,
        capture_output=True,
    )
    assert compiled.returncode == 0, compiled.stdout[-1500:].decode(errors="replace")
    text = subprocess.run(
        ["pdftotext", "-raw", path.with_suffix(".pdf"), "-"], capture_output=True, check=True
    ).stdout
    assert all("".join(name.split()) in "".join(text.decode().split()) for name in (*NAMES, TARGET))


@pytest.mark.parametrize("suffix", [".html", ".tex", ".docx"])
def test_control_characters_are_spelt_out(tmp_path, suffix):
    path = tmp_path / f"report{suffix}"
    write_document(Document("title", "", [Section("part", [Paragraph("a\x00b")])]), path)
    assert "x00b" in (
        docx.Document(path).paragraphs[-1].text if suffix == ".docx" else path.read_text(encoding="utf-8")
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "pdf"], "'latex'"),
        (["--figures", "jpg"], "'svg'"),
        (["--show-rows", "-1"], "at least 0"),
        (["--out", "report.pdf"], "'.docx'"),
        (["--out", "summary.csv", "--format", "html"], "no name for a report"),
        (["--out", "report.docx", "--format", "latex"], ".tex"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(
    cli, awkward_folder, tmp_path, monkeypatch, flags, message
):
    monkeypatch.chdir(tmp_path)
    code, _, error = cli("report", awkward_folder, *flags)
    assert code == 2 and message in error and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_page_is_the_same_from_another_process(awkward_folder, page, tmp_path):
    path = tmp_path / "again.html"
    subprocess.run(
        [sys.executable, "-m", "tabxai", "report", awkward_folder, "--out", path],
        check=True,
        capture_output=True,
    )
    assert path.read_text(encoding="utf-8") == page


@pytest.mark.slow
def test_the_demos_report_is_under_3_mb(cli, tmp_path):
    cli("run", "breast-cancer", "--out", tmp_path / "demo")
    assert (tmp_path / "demo" / "report.html").stat().st_size < 3_000_000


def test_a_selection_is_exported_too(cli, tmp_path):
    plain_table("stage").to_csv(tmp_path / "table.csv", index=False)
    assert cli("select", tmp_path / "table.csv", "--target", "stage", "--out", tmp_path / "chosen")[0] == 0
    assert cli("report", tmp_path / "chosen", "--format", "docx")[0] == 0
    assert len(docx.Document(tmp_path / "chosen" / "report.docx").inline_shapes) > 1
    assert cli("report", tmp_path / "chosen", "--show-rows", 2)[0] == 2


def test_a_run_in_which_every_explainer_failed_has_a_report(tmp_path):
    with pytest.warns(TabxaiWarning):
        tabxai.evaluate(
            plain_table("stay"),
            target="stay",
            models="logistic",
            explainers={BROKEN: broken},
            show_rows=2,
            out=tmp_path,
        )
    assert "there is no row to show" in (tmp_path / "report.html").read_text(encoding="utf-8")
