import shutil
import warnings

import pytest

import tabxai
from tabxai.core.errors import TabxaiWarning
from tabxai.explainers import Anchors, Lime
from tabxai.results.store.run_folder import read_run
from tests.report.cases import BROKEN, FAMILIAR, PLUG_IN, TARGET, awkward_table, broken, plain_table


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
