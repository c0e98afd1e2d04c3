import shutil
import warnings

import pytest

import tabxai
from tabxai.core.errors import TabxaiWarning
from tabxai.explainers import Anchors, Lime
from tabxai.report.writing import write_report
from tabxai.results.store.run_folder import read_run
from tests.report.cases import BROKEN, FAMILIAR, PLUG_IN, TARGET, awkward_table, broken, plain_table

_OPEN_ALL = """() => {
  document.querySelectorAll('details').forEach(details => { details.open = true });
  document.querySelectorAll('button.all').forEach(button => button.click());
}"""


def _stored(folder, table, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TabxaiWarning)
        tabxai.evaluate(table, out=folder, **settings)
    return folder


@pytest.fixture(scope="session")
def awkward_folder(tmp_path_factory):
    """Two classes, names that look like markup, a failed explainer and a metric that no report knows."""
    return _stored(
        tmp_path_factory.mktemp("report") / "awkward",
        awkward_table(),
        target=TARGET,
        models=["rf", "logistic"],
        focal="rf",
        test_size=0.3,
        explainers=[Lime(n_samples=300), "shap", Anchors(), "random", "global", {BROKEN: broken}],
        metrics=[*FAMILIAR, PLUG_IN],
        subgroups=["=1+1"],
        rows=30,
    )


@pytest.fixture(scope="session")
def awkward(awkward_folder):
    return read_run(awkward_folder)


@pytest.fixture(scope="session")
def several(tmp_path_factory):
    """A quantity and three classes side by side, in two folds."""
    folder = tmp_path_factory.mktemp("report")
    for name in ("stay", "stage"):
        plain_table(name).to_csv(folder / f"{name}.csv", index=False)
    study = "".join(f'[[datasets]]\ndata = "{name}.csv"\ntarget = "{name}"\n' for name in ("stay", "stage"))
    (folder / "study.toml").write_text(study)
    settings = {
        "models": ["xgb"],
        "explainers": ["shap", "examples"],
        "folds": 2,
        "refits": 4,
        "noise_sweep": True,
        "rows": 60,
    }
    return read_run(_stored(folder / "several", folder / "study.toml", **settings))


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with api.sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=found)
        except api.Error:
            if found:
                raise
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The file of a run's report, which is written once."""
    folder, pages = tmp_path_factory.mktemp("pages"), {}

    def path_of(run, show_rows):
        if (key := (id(run), show_rows)) not in pages:
            pages[key] = run, folder / f"{len(pages)}.html"  # holding the run keeps its id its own
            write_report(run, pages[key][1], show_rows=show_rows)
        return pages[key][1]

    return path_of


@pytest.fixture
def opened(browser, written):
    """Opens a run's report on a phone. Any error, dialog or request but for a file that it opens fails the test."""
    page, troubles, own = browser.new_page(viewport={"width": 400, "height": 800}), [], set()
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url in own or troubles.append(request.url))

    def open_report(run, show_rows=0, *, unfolded=True):
        own.add(address := written(run, show_rows).as_uri())
        page.goto(address)
        if unfolded:
            page.evaluate(_OPEN_ALL)
        return page

    yield open_report
    page.close()
    assert troubles == []
