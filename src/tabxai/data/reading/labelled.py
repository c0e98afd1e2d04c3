"""SPSS, Stata and SAS files, with their value labels and missing codes."""

import io
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError, listed
from tabxai.core.wording import Note, counted
from tabxai.data.reading.grid import text_of
from tabxai.data.reading.spellings import tidy
from tabxai.data.reading.table import Blanking, Changes, ReadOptions, Table, check_size, damaged, fold

_SAS = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
_READERS = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}
_CODED = Blanking("Took the codes that the file declares missing for missing in {}.")
_PARTLY = Note(
    "Kept the numbers, as only some have a label, in {}.",
    "If a label means missing, give its code to --missing.",
)


def labelled_format(content: bytes) -> str | None:
    if content.startswith((b"$FL2", b"$FL3")):
        return "SPSS"
    is_old_stata = len(content) > 3 and 104 <= content[0] <= 115 and content[1] in (1, 2) and content[2] == 1
    if is_old_stata or content.startswith(b"<stata_dta>"):
        return "Stata"
    if content.startswith(_SAS):
        return "SAS"
    return "SAS transport" if content.startswith(b"HEADER RECORD*******LIB") else None


def read_labelled(content: bytes, kind: str, path: Path, options: ReadOptions) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, _READERS[kind])
    notes: list[str] = []
    try:
        frame, meta = _read(read, content, kind, path.name, options.encoding)
        value_labels = dict(meta.variable_value_labels)
        if kind.startswith("SAS") and (catalog := _catalog_beside(path)):
            formats = pyreadstat.read_sas7bcat(str(catalog), encoding=options.encoding)[1].value_labels
            value_labels |= {
                key: formats[name] for key, name in meta.variable_to_label.items() if name in formats
            }
            notes.append(f"Took the value labels from {catalog.name}.")
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} does not say how its text is encoded. Give --encoding, such as cp1252."
        ) from None
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise damaged(path.name, f"a {kind} file", error) from error

    changes = Changes()
    codes = set(map(fold, options.missing))
    for key in frame.columns:
        values = frame[key]
        if letters := meta.missing_user_values.get(key):  # Stata's and SAS's .a to .z
            is_code = values.isin(letters)
            changes.add(_CODED, key, counted(int(is_code.sum()), "cell"))
            frame[key] = values = values.mask(is_code).infer_objects()
        if spans := meta.missing_ranges.get(key):
            is_code = pd.concat([values.between(span["lo"], span["hi"]) for span in spans], axis=1).any(
                axis=1
            )
            if is_code.any():
                changes.add(_CODED, key, counted(int(is_code.sum()), "cell"))
                frame[key] = values = values.mask(is_code)
        if key in value_labels:
            frame[key] = _with_labels(key, values, value_labels[key], codes, changes)
    labels = {key: tidy(label) for key, label in meta.column_names_to_labels.items() if label}
    return Table(frame, notes + changes.notes(), [kind], labels)


def _read(read: Any, content: bytes, kind: str, name: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    meta = read(io.BytesIO(content), metadataonly=True, encoding=encoding)[1]
    check_size(name, meta.number_rows or 0, meta.number_columns)
    # Codes for missing are read as they stand, so that they can be counted.
    return read(
        io.BytesIO(content), encoding=encoding, **({} if kind == "SAS transport" else {"user_missing": True})
    )


def _catalog_beside(path: Path) -> Path | None:
    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _with_labels(
    name: str, values: pd.Series, labels: dict[Any, str], codes: set[str], changes: Changes
) -> Any:
    """A quantity may have a label or two, such as 99 for "refused"; only a full set makes categories."""
    present = sorted(value for value in values.dropna().unique().tolist() if value != "")
    if not all(isinstance(value, str | int | float) for value in present):
        return values
    # The user's own missing codes keep their spelling, so that they are found later.
    coded = {value: text_of(value) for value in present if fold(text_of(value)) in codes}
    named = {value: tidy(labels[value]) for value in present if labels.get(value) and value not in coded}
    if not named:
        return values
    if len(named) + len(coded) < len(present) and not isinstance(present[0], str):
        changes.add(
            _PARTLY, name, listed((f"{text_of(value)} = {label}" for value, label in named.items()), 3)
        )
        return values
    uses = Counter(map(fold, named.values()))
    named = {
        value: label if uses[fold(label)] == 1 else f"{label} ({text_of(value)})"
        for value, label in named.items()
    }
    texts = {value: named.get(value, text_of(value)) for value in present}
    return pd.Categorical(values.map(texts), categories=list(dict.fromkeys(texts.values())))
