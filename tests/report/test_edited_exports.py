"""An export never takes the place of a file that its author has worked on."""

import docx
import pytest

import tabxai
from tabxai.report.seal import replace_figures
from tabxai.report.writers import docx as docx_writer
from tabxai.report.writers import images
from tests.support import quick

pytestmark = pytest.mark.usefixtures("quick_fits")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, blank_figures):
    out = tmp_path_factory.mktemp("run")
    quick(models="logistic", metrics="simplicity", rows=5, out=out)
    return out


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(docx_writer, "_add_figure", lambda *given: None)
    monkeypatch.setattr(images, "image", lambda *given: b"figure")


def edit(path):
    if path.suffix == ".tex":
        path.write_bytes(path.read_bytes().replace(b"\\end{document}", b"Discussion\n\\end{document}"))
    else:
        file = docx.Document(path)
        file.add_paragraph("Discussion")
        file.save(path)


def contents(place):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in place.rglob("*") if file.is_file()}


@pytest.mark.parametrize("edited", ["paper.docx", "paper-supplement.tex"])
def test_a_manuscript_is_replaced_only_until_it_is_edited(folder, edited, cli, tmp_path):
    paper = (tmp_path / edited).with_stem("paper")
    tabxai.load(folder).manuscript(paper)
    assert cli("report", folder, "--manuscript", "--out", paper)[0] == 0
    edit(tmp_path / edited)
    before = contents(tmp_path)
    code, _, said = cli("report", folder, "--manuscript", "--out", paper)
    assert code == 2 and "has been edited" in " ".join(said.split())
    with pytest.raises(tabxai.InputError, match=f"{edited} has been edited.*Rename or delete it"):
        tabxai.load(folder).manuscript(paper)
    assert contents(tmp_path) == before


def test_figures_are_replaced_only_until_one_is_edited(folder, cli, tmp_path, monkeypatch):
    export = ["report", folder, "--out", tmp_path / "report.html", "--figures"]
    assert cli(*export, "svg")[0] == 0
    monkeypatch.setattr(images, "image", lambda *given: b"a newer figure")
    assert cli(*export, "pdf")[0] == cli(*export, "svg")[0] == 0
    *others, last = sorted((figures := tmp_path / "report-figures").glob("*.svg"))
    assert others and last.read_bytes() == b"a newer figure"
    replace_figures(figures, {"of another study.svg": b"an older figure"})
    (figures / "Figure 1.svg").write_bytes(b"a newer figure")
    (figures / "mine.svg").write_bytes(b"drawn by the author")
    assert cli(*export, "svg")[0] == 0
    assert set(figures.glob("*.svg")) == {*others, last, figures / "mine.svg", figures / "Figure 1.svg"}
    last.write_bytes(b"with an arrow")
    before = contents(figures)
    code, _, said = cli(*export, "svg")
    assert code == 2 and f"{last.name}hasbeenedited" in "".join(said.split())
    assert contents(figures) == before


def test_a_report_replaces_nobody_s_word_file(folder, tmp_path):
    docx.Document().save(tmp_path / "thesis.docx")
    with pytest.raises(tabxai.InputError, match="was not written by this release"):
        tabxai.load(folder).report(tmp_path / "thesis.docx")
