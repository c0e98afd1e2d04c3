import os
import subprocess
import sys

import pytest

import tabxai
from tests.support import ROOT, features_only, only

USE = """
import tabxai
from tabxai import testing
from tabxai.cli import main

testing.check_explainer("occlusion")
testing.check_metric("top_share")
testing.check_model("extra-trees")
testing.check_filter("mean_gap")
X, y = (frame := tabxai.read_table("table.csv")).drop(columns="outcome"), frame["outcome"]
print(*tabxai.OFEE(filters=["mean_gap"]).fit(X, y).get_feature_names_out())
flags = "--models extra-trees --explainers occlusion,shap --rows 60 --test-size 0.3 --refits 2"
main(f"run table.csv --target outcome {flags} --out run".split())
"""


@pytest.mark.slow
def test_an_installed_package_adds_an_explainer_a_metric_a_model_and_a_filter(tmp_path):
    install = [
        "install",
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install, ROOT / "examples" / "plugin"], check=True)
    features_only().to_csv(tmp_path / "table.csv", index=False)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", USE], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "glucose" in done.stdout.splitlines()[0]

    assert tabxai.load(tmp_path / "run").manifest["versions"]["tabxai-example-plugin"] == "1.0"
    summary = tabxai.load(tmp_path / "run").summary  # here the plug-in is not installed
    assert only(summary, model="extra-trees", explainer="shap", metric="top_share")["status"] == "measured"
    assert only(summary, explainer="occlusion", versus="shap", metric="consistency")["mean"] > 0.3
    assert "occlusion" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
