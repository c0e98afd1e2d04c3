"""The paper's nine data sets: finding and loading them."""

from pathlib import Path

from tabxai.data.dataset import Dataset
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.reading import read_table
from tabxai.selection.sample import Sample

OPENML_IDS = {
    "arcene": 1458,
    "arrhythmia": 5,
    "dexter": 4136,
    "lsvt-voice": 1484,
    "madelon": 1485,
    "micro-mass": 1515,
    "ovarian": 45098,
    "semeion": 1501,
    "sonar": 40,
}
_SUFFIXES = (".arff", ".arff.gz", ".csv", ".csv.gz")


def find(folder: Path, name: str) -> Path | None:
    """The data set's file in the folder or in its subfolder `selection`, whatever the case of its name."""
    wanted = {name + suffix for suffix in _SUFFIXES}
    files = (file for place in (folder, folder / "selection") for file in sorted(place.glob("*")))
    return next((file for file in files if file.name.lower() in wanted), None)


def load(file: Path) -> Sample:
    """The target is the last column."""
    table = read_table(file)
    return _sample(
        load_dataset(table, DataOptions(target=table.columns[-1], task="classification", safeguards=False))
    )


def download(name: str) -> Sample:
    return _sample(
        load_dataset(f"openml:{OPENML_IDS[name]}", DataOptions(task="classification", safeguards=False))
    )


def _sample(data: Dataset) -> Sample:
    return Sample.of(data.schema, data.X, data.y, data.task, data.groups)
