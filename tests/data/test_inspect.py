import numpy as np
import pandas as pd
import pytest

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tests.data.tables import patients


@pytest.fixture
def path(tmp_path):
    frame = patients().assign(
        patient_id=range(60),
        region=[1, 2, 3] * 20,
        finalwgt=np.arange(60) ** 2,
        crp=[-99, None, None, *np.arange(57) / 4],
        smoker=["unknown", *[0, 1] * 29, 1],
        seen="01/02/2024",
    )
    frame["=[bold]after"] = frame["outcome"].map({"yes": "ward", "no": "home"})
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";")
    return tmp_path / "t.csv"


def test_inspect_shows_the_reading_and_what_to_look_at(cli, path):
    code, out, _ = cli("inspect", path, "--target", "outcome")
    rows = {line.split()[0]: line.split() for line in out.splitlines() if line.strip()}
    assert code == 0 and "60 rows, 11 columns, 8 features" in out and "semicolons" in out
    assert "positive 'yes' (20) against 'no' (40)" in out
    assert (
        rows["=[bold]after"][-1] == "1.00" and rows["crp"][-2] == "5%" and "identifier" in rows["patient_id"]
    )
    for advice in (
        "away: '=[bold]after'",
        "codes: 'region'",
        "apply: 'finalwgt'",
        "'crp' (1 cell: -99)",
        "--date-order",
    ):
        assert advice in out
    assert "look like codes" not in cli("inspect", path, "--missing", "-99")[1]


@pytest.mark.parametrize("flags", [[], ["--target", "outcome"]])
def test_the_written_codebook_changes_nothing_until_it_is_edited(cli, path, flags):
    book = path.with_name("codebook.csv")
    assert cli("inspect", path, *flags, "--write-codebook", book)[0] == 0
    assert pd.read_csv(book)["name"].iloc[-1] == "'=[bold]after"
    for target in ("outcome", *([] if flags else ["region"])):
        plain, coded = (
            load_dataset(path, DataOptions(target=target, codebook=given)) for given in (None, book)
        )
        assert (plain.schema, plain.task, plain.left_out) == (coded.schema, coded.task, coded.left_out)
        np.testing.assert_array_equal(plain.X, coded.X)
    code, _, error = cli("inspect", path, "--write-codebook", book)
    assert code == 2 and "exists" in error


def test_a_wide_table_shows_its_best_columns(cli, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 300))).add_prefix("g")
    frame.assign(y=frame["g299"] > 0).to_csv(tmp_path / "wide.csv", index=False)
    out = cli("inspect", tmp_path / "wide.csv", "--target", "y")[1]
    assert "\ng299 " in out and len(out.splitlines()) < 100
