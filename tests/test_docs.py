"""Every example in the README, the manual and the docstrings is run."""

import doctest
import importlib
import re
import runpy
import shlex
from dataclasses import replace

import pytest

from tabxai.results.checks.run_all import CHECKS
from tabxai.study.config.profiles import PROFILES
from tests.support import ROOT, features_only, patients, slow

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
RELEASED = ROOT / "tests" / "fixtures" / "manual-0.2.0"
SOURCE = ROOT / "src"
BLOCK = re.compile(r"^```(python|console|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)

pytestmark = pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
@pytest.mark.parametrize(
    "defaults",
    [{"refits": 2, "test_size": 0.3, "rows": 30}, slow({})],
    ids=["cut short", "as shipped"],
)
def test_examples_run(page, defaults, cli, tmp_path, monkeypatch, request):
    if defaults:
        request.getfixturevalue("quick_fits_here")
    monkeypatch.setitem(PROFILES, "standard", replace(PROFILES["standard"], defaults=defaults))
    run_examples(page, cli, tmp_path, monkeypatch)


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("page", sorted(RELEASED.glob("*.md")), ids=lambda page: page.name)
def test_the_examples_of_the_released_manual_still_run(page, cli, tmp_path, monkeypatch):
    run_examples(page, cli, tmp_path, monkeypatch)


def run_examples(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("patients.csv", index=False)
    patients().to_excel("patients.xlsx", index=False)
    features_only(600, 1).assign(hospital=["North", "South", "West"] * 200).to_csv(
        "hospitals.csv", index=False
    )
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        elif language == "toml":
            named = re.match(r"# (\S+\.toml)\n", text)
            (tmp_path / (named[1] if named else "study.toml")).write_text(text, encoding="utf-8")
        else:
            for line in re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.MULTILINE):
                program, *arguments = shlex.split(line, comments=True)
                code, _, said = cli(*arguments)
                assert (program, code) == ("tabxai", 0), f"{line}\n{said}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "file",
    [file for file in sorted(SOURCE.rglob("*.py")) if ">>> " in file.read_text(encoding="utf-8")],
    ids=lambda file: str(file.relative_to(SOURCE)),
)
@pytest.mark.usefixtures("quick_fits_here")
def test_docstrings(file):
    module = importlib.import_module(
        ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    )
    failed, attempted = doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert attempted > 0 and failed == 0


def test_the_manual_names_every_metric_check_and_flag():
    import typer

    from tabxai.cli.app import app
    from tabxai.metrics.registry import metric_names

    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    groups = [typer.main.get_command(app), typer.main.get_command(app).commands["reproduce"]]
    flags = {
        flag
        for group in groups
        for command in group.commands.values()
        for option in command.params
        for flag in option.opts
    }
    names = [*metric_names(), *CHECKS]
    wanted = [*(f"`{name}`" for name in names), *(flag for flag in flags if flag.startswith("--"))]
    assert [word for word in wanted if word not in manual] == []


@pytest.mark.slow
def test_the_importance_map_shows_the_bias_of_impurity():
    example = runpy.run_path(str(ROOT / "examples" / "importance_map.py"))
    shares = example["share_given_to_irrelevant"](600, 2, 0.0)
    assert shares["impurity"] > 1.5 * shares["shap"] and shares["impurity"] > 1.5 * shares["permutation"]


@pytest.mark.slow  # `make docs` runs them too
@pytest.mark.parametrize(
    "script",
    sorted([*(ROOT / "examples" / "gallery").glob("*.py"), *(RELEASED / "gallery").glob("*.py")]),
    ids=lambda file: file.stem,
)
def test_the_gallery_draws(script):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    plt.close("all")
    runpy.run_path(str(script))
    assert plt.get_fignums()
