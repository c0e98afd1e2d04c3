"""The `paper` profile beside release 0.1.0, which is taken from the git history."""

import io
import os
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

from tests.support import ROOT, features_only

RELEASE = "2892dd6"
PROSE = {"notes.csv": ["note"], "explainers.csv": ["description"], "checks.csv": ["advice"]}


@pytest.mark.slow
@pytest.mark.parametrize("target", ["outcome", "bmi"])
def test_the_paper_profile_writes_the_same_numbers(tmp_path, target):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "src"], capture_output=True)
    if archive.returncode:
        pytest.skip("this clone lacks the history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    features_only().to_csv(tmp_path / "table.csv", index=False)
    command = [sys.executable, "-m", "tabxai", "run", "table.csv", "--target", target, "--profile", "paper"]
    for name, source in (("old", tmp_path / "release" / "src"), ("new", ROOT / "src")):
        subprocess.run(
            [*command, "--out", name], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(source)}, check=True
        )
    files = [file.name for file in (tmp_path / "old").glob("*.csv")]
    assert "summary.csv" in files
    for name in files:
        old, new = (pd.read_csv(tmp_path / side / name, dtype=str) for side in ("old", "new"))
        summed = old.filter(
            regex="^calibration_.*_(low|high)$"
        ).columns  # their variance is added up in another order
        exact = old.columns.difference([*summed, *PROSE.get(name, ())])
        pd.testing.assert_frame_equal(new[exact], old[exact], obj=name)
        pd.testing.assert_frame_equal(
            new[summed].astype(float), old[summed].astype(float), rtol=1e-12, atol=0
        )
