"""Which rows are one patient's, when the user has not said."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.core.wording import Note
from tabxai.data.codebook import FEATURE_TYPES, Entry
from tabxai.data.copies import find_copies, linked
from tabxai.data.dataset import Dataset, Inferred, Split
from tabxai.data.people import Person, are_same_people, find_person, is_reused
from tabxai.data.roles import Roles

_OVERRULE = "--group names another column, and --group none treats every row as a patient."
_SELDOM = 0.8  # numbers for each row
_FEWEST_SHARED = 0.01  # of the test rows


def with_person_found(
    frame: pd.DataFrame, roles: Roles, is_test: Array, *, keep_features: bool
) -> tuple[Roles, Person | None]:
    """Find a patient ID column that repeats. Return the roles without it as a feature, and what was found."""
    person = find_person(frame, roles.target, is_test)
    if person is not None and not person.witness and roles.time is not None and not is_test.any():
        # Only in a split by time does it cost anything to take two patients for one.
        person = person._replace(
            is_reused=is_reused(frame, person.key, frame[person.key].duplicated().to_numpy())
        )
    if person is None or not person.is_label or keep_features or person.key not in roles.candidates:
        return roles, person
    if (name := str(person.key)) in roles.named or roles.entries.get(name, Entry()).type in FEATURE_TYPES:
        return roles, person
    candidates = [key for key in roles.candidates if key != person.key]
    return replace(roles, candidates=candidates, left_out=roles.left_out | {name: "identifier"}), person


def infer_groups(
    frame: pd.DataFrame, X: Rows, person: Person | None, is_test: Array, notes: list[str]
) -> Inferred | None:
    """Group the rows by patient ID and by copies, or else by a measurement that is constant for each patient."""
    by_number = _by_column(frame, person, is_test, notes) if person is not None and person.is_label else None
    groups = np.arange(len(X)) if by_number is None else by_number.groups
    # A number that repeats by a slip, or only now and then, leaves most copies under numbers of their own.
    firsts = np.unique(groups, return_index=True)[1]
    if len(firsts) > _SELDOM * len(X) and (copies := find_copies(X[firsts], int(is_test.sum()) or len(X))):
        groups = copies.groups[groups]
        count, kind = groups.max() + 1, "copies" if copies.are_exact else "near-copies"
        note = Note(
            f"Rows are {kind} of other rows more often than chance explains{{}}. Each set of {kind} counts as one "
            "patient, and stays on one side of every split.",
            _OVERRULE,
        )
        notes.append(note.detailed("", f": {len(X) - count:,} of {len(X):,} repeat an earlier row"))
        return Inferred(groups, None, f"set of {kind}", copies.chance)
    return by_number if person is None or person.is_label else _by_column(frame, person, is_test, notes)


def _by_column(frame: pd.DataFrame, person: Person, is_test: Array, notes: list[str]) -> Inferred | None:
    name, groups = str(person.key), numbered(frame[person.key])
    if person.is_reused:
        notes.append(
            f"Rows with the same {name!r} do not resemble each other, so they count as different patients."
        )
        return None
    if np.isin(groups[is_test], groups[~is_test]).any() and not are_same_people(frame, person.key, is_test):
        notes.append(
            f"Both tables have some of the same values of {name!r}, but those rows do not resemble each other, "
            "so they count as different patients."
        )
        groups = pd.factorize(2 * groups + is_test)[0]
    if person.encounter is not None:
        encounters = 2 * numbered(frame[person.encounter]) + is_test
        groups = pd.factorize(linked(groups, len(groups) + encounters, 3 * len(groups))[groups])[0]
    if groups.max() + 1 == len(groups):
        return None
    why = f" (rows that share a value agree in {person.witness!r})" if person.witness else ""
    notes.append(
        Note(
            f"Took {name!r} to identify the patients{why}. The rows of each of the {groups.max() + 1:,} stay on one "
            "side of every split.",
            _OVERRULE,
        )
    )
    return Inferred(groups, person.key, name)


def numbered(values: pd.Series) -> Array:
    """Each row's group. A row without a value is a group of its own."""
    groups = pd.factorize(values)[0].copy()
    groups[groups < 0] = groups.max() + 1 + np.arange((groups < 0).sum())
    return groups


def check_apart(dataset: Dataset, split: Split) -> None:
    """Refuse a split by --test or --time with inferred patients on both sides. A guess must not remove rows."""
    inferred = dataset.inferred
    if inferred is None or not dataset.has_fixed_test:
        return
    is_shared = np.isin(inferred.groups[split.test], inferred.groups[split.train])
    column = inferred.column
    if is_shared.mean() <= (0 if column is not None else _FEWEST_SHARED + 2 * inferred.chance):
        return
    if column is not None and dataset.is_test is None and dataset.table is not None:
        is_later = np.isin(np.arange(len(dataset.y)), split.test)
        if is_reused(dataset.table, column, is_later):
            return
    how = (
        "are copies of training rows"
        if column is None
        else f"belong to a training patient, by {inferred.unit!r}"
    )
    if dataset.is_test is not None:
        remedy = "Remove those patients from one of the tables"
    elif column is None:
        remedy = "Remove the copies, or name the patients' column with --group"
    else:
        remedy = f"Give --group {inferred.unit!r} to leave their later rows out"
    raise InputError(
        f"{is_shared.sum():,} of the {len(is_shared):,} test rows {how}, so the scores would be too good. "
        f"{remedy}; or give --group none if they are other patients, or if you mean to test on known ones."
    )
