"""The options that were ticked in one cell, such as 1,3,4, as a yes/no column each."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from tabxai.core.errors import InputError, listed
from tabxai.core.wording import Note
from tabxai.data.compound import columns_to_split, inserted_after
from tabxai.data.levels import MAX_LEVELS
from tabxai.data.names import in_order, match_key
from tabxai.data.reading.table import Table, fold
from tabxai.data.reading.words import names_a_person

_SEPARATOR = re.compile(r"\s*[,;|]\s*(?![^(]*\))")  # but not inside brackets
_SEVERAL = 0.05  # of the cells hold more than one option
_PROBE = 1000
# A feature's name stands in every report, so it must not point at a patient.
_FEWEST, _RARE = 5, "a rare option"


def with_options_split(table: Table, whole: Collection[str], training: Table | None = None) -> Table:
    """Insert a yes/no column per option after each column of lists. A test table is split as its `training` table was.

    The columns in `whole`, by folded name, are left alone.
    """
    frame, notes, ticked = table.frame, list(table.notes), {}
    trained = None if training is None else training.ticked
    for name, parts in columns_to_split(table.frame, whole, trained, _parts):
        if frame.columns.isin(list(parts.values())).any():
            continue
        cells = {cell: set(map(fold, _options(cell))) for cell in frame[name].dropna().unique()}
        if unseen := sorted(set().union(*cells.values()) - set(parts)):
            raise InputError(
                f"Column {name!r} holds the options {listed(unseen, 3)}, which the training rows never had; they had "
                f"{listed(parts)}. Take those out of the cells."
            )
        members = {part: {option for option in parts if parts[option] == part} for part in parts.values()}
        boxes = pd.DataFrame(
            {
                part: frame[name]
                .map({cell: float(bool(options & cell_options)) for cell, cell_options in cells.items()})
                .astype(float)
                for part, options in members.items()
            }
        )
        fact = f"Split {name!r} into {len(members)} yes/no features, one for each option that its cells list."
        if f"{name}: {_RARE}" in members:
            fact += f" Options in fewer than {_FEWEST} rows share one."
        empty = " Where its cell is empty, they are missing." if frame[name].isna().any() else ""
        notes.append(Note(fact + empty, "The codebook type category keeps it whole."))
        frame, ticked[name] = inserted_after(frame, name, boxes), parts
    return replace(table, frame=frame, notes=notes, ticked=ticked)


def _options(cell: object) -> list[str]:
    return [option for option in _SEPARATOR.split(str(cell).strip()) if option]


def _parts(name: str, known: pd.Series) -> dict[str, str] | None:
    """Each folded option's column name; None if the parts do not recombine, as in "Yes, mild" or "Smith, Ann"."""
    if (
        names_a_person(name)
        or not known.iloc[:_PROBE].astype("str").str.contains(_SEPARATOR).mean() >= _SEVERAL
    ):
        return None
    lists = [_options(cell) for cell in known.unique()]
    spelling = {fold(option): option for options in lists for option in options}
    combinations = {frozenset(map(fold, options)) for options in lists}
    uses = Counter(option for combination in combinations for option in combination)
    n_alone = sum(len(combination) == 1 for combination in combinations)
    are_mixed = 2 * n_alone > len(uses) or len({len(combination) for combination in combinations}) > 2
    is_repeated = any(len(set(options)) < len(options) for options in lists)
    if len(uses) > MAX_LEVELS or len(combinations) <= len(uses) or is_repeated or not are_mixed:
        return None
    keys = {option: match_key(option) for option in uses}
    order = in_order(set(keys.values()))
    n_rows = Counter(fold(option) for cell in known for option in _options(cell))
    return {
        option: f"{name}: {spelling[option] if n_rows[option] >= _FEWEST else _RARE}"
        for option in sorted(uses, key=lambda o: (order.index(keys[o]), o))
    }
