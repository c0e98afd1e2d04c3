import pytest

import tabxai
from tests.support import features_only, quick

DATASET = '[[datasets]]\ndata = "table.csv"\ntarget = "outcome"\n'


@pytest.fixture
def study(tmp_path):
    features_only(80).to_csv(tmp_path / "table.csv", index=False, sep=";")

    def write(text):
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return write


def test_explicit_beats_the_file_which_beats_the_profile(study):
    file = study(
        'profile = "paper"\nrows = 3\nseed = 1\nexplainers = ["anchors"]\nmetrics = ["coverage"]\n'
        f'[options.anchors]\nthreshold = [0.7, 0.8]\nbeam_width = 2\n{DATASET}separator = ";"\ndrop = ["bmi"]\n'
    )
    results = quick(file, target=None, explainers=None, rows=None, seed=2)
    settings = results.manifest["settings"]
    assert (settings["seed"], settings["rows"], settings["perturbation"]) == (2, 3, "gaussian")
    assert results.summary["setting"].tolist() == ["threshold=0.7", "threshold=0.8"]
    assert settings["explainer_options"]["anchors threshold=0.8"]["beam_width"] == 2
    assert results.manifest["datasets"][0]["n_features"] == 4


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("rows = 3", "names no data set"),
        ("rows = = 3", "not valid TOML"),
        (f"sead = 3\n{DATASET}", "Did you mean 'seed'"),
        (f"{DATASET}seed = 3", "Move it above"),
        (f"{DATASET}{DATASET}", "name"),
        ('[[datasets]]\ntarget = "outcome"', "no `data`"),
        ("[[datasets]]\ndata = 3", "path"),
        (f"allow_pickle = true\n{DATASET}", "Unknown setting"),
        (f"[options.shap]\nsamples = 3\n{DATASET}", "option of shap"),
        (f"[options.lim]\nn_samples = 3\n{DATASET}", "lim"),
        (f'explainers = ["lime"]\n[options.lime]\nn_samples = -3\n{DATASET}', "n_samples"),
        (f'{DATASET}[[datasets]]\ndata = "absent.csv"', "Data set 'absent'"),
    ],
)
def test_a_bad_study_file_is_named(study, text, words):
    with pytest.raises(tabxai.InputError, match=words):
        quick(study(text), target=None, explainers=None)


@pytest.mark.parametrize("asked", ["tree-shap", ["kernel-shap"], {"shap": "tree-shap"}])
def test_options_of_an_explainer_that_is_left_out_are_no_mistake(study, asked):
    file = study(f"[options.shap]\nrandom_state = 1\n{DATASET}")
    assert quick(file, explainers=asked, metrics="simplicity", rows=2).summary["n"].eq(2).all()
