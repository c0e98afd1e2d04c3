"""The `paper` profile beside release 0.1.0, which is taken from the git history."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from tests.support import ROOT, features_only

RELEASE = "2892dd6"


@pytest.mark.slow
@pytest.mark.parametrize("target", ["outcome", "bmi"])
def test_the_paper_profile_writes_the_same_bytes(tmp_path, target):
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
    assert [
        name
        for name in files
        if (tmp_path / "old" / name).read_bytes() != (tmp_path / "new" / name).read_bytes()
    ] == []
