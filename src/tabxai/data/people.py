"""Finding the column that numbers the people in a table with several rows for each."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2

from tabxai.core.arrays import Array
from tabxai.core.streams import generator
from tabxai.data.kinds import is_evenly_spread
from tabxai.data.reading.words import names_a_person, words_of

_FEWEST_PEOPLE, _FEWEST_NAMED = 15, 5
_MOST_ROWS_EACH, _USUAL_ROWS_EACH = 200, 10
_MOST_CANDIDATES, _MOST_OTHERS, _MOST_PAIRS = 100, 40, 2000
# How much a column differs between two rows, as a share of what it does between any two.
_ALIKE, _NEARLY_ALIKE, _ALIKE_IN_OUTCOME, _UNRELATED = 0.05, 0.25, 0.5, 0.6
_STANDARD_ERRORS = 4
_MOST_UNNAMED_SITES = 20
_SITE = re.compile(
    r"\b(site|cent(re|er|ro)|ctr|zentrum|hosp\w*|[ck]lini[ck]|ward|station|unit|dep(t|artment)|inst(itution)?|facility"
    r"|practice|doctor|physician|surgeon|clinician|provider|nurse|therapist|rater|reader|operator|arzt|country|region"
    r"|county|district|city|village|school|cluster|trial|study|lab|batch|scanner"
    r"|consultant|attending|gp|midwife|physio\w*|behandler|zip|post ?code|postal|plz|town"
    r"|province)(id|no|nr|num)?\d*\b"
)
_SERIAL = re.compile(r"(\b(no|nr)|num|number|#)$")
_OF_PATIENT = re.compile(r"\b(patient|pat|pt|u?subj(ect)?|participant|person) ?(id|no|nr|nbr|num|number|#)$")
_OF_ENCOUNTER = re.compile(r"case|record|sample|encounter|stay|adm|^id$")
_CLINICAL = re.compile(r"\b(diag\w*|dx|icd|drg|procedure|operation|drug|medication|treatment|regimen)\d*\b")
_PERSONAL = re.compile(r"\b(age|sex|gender|male|female|dob|birth\w*|alter|geschlecht|edad|sex[eo])\b")


class Person(NamedTuple):
    key: Any
    witness: str = ""  # a column in which a person's rows agree, unless the name is evidence enough
    is_label: bool = True  # else it may be a measurement that each person has once, such as a height
    encounter: Any = None  # the key of a finer number that repeats too, such as a sample's
    is_reused: bool = False  # the same number stands for different people


def find_person(frame: pd.DataFrame, target: Any, is_test: Array) -> Person | None:
    """The column that numbers the people, by its name or else by its behaviour, if some have several rows."""
    named = _named_person(frame, target)
    is_common = named is not None and (frame[named].value_counts() > 1).sum() >= _FEWEST_PEOPLE
    if is_common and not _OF_ENCOUNTER.search(words_of(str(named))):
        return Person(named)
    others = frame if named is None else frame.drop(columns=[named])
    key_and_witness = person_column(others[~is_test], target) or (
        is_test.any() and person_column(others, target)
    )
    if key_and_witness:
        key = next(key for key in frame.columns if str(key) == key_and_witness[0])
        person = Person(key, key_and_witness[1], _is_label(frame[key]), named)
        is_coarser = named is None or frame[key].nunique() < frame[named].nunique()
        if is_coarser and (person.is_label or not is_common):
            return person
    return None if named is None else Person(named)


def _named_person(frame: pd.DataFrame, target: Any) -> Any:
    counts = {
        key: count
        for key in frame.columns
        if key != target
        and (names_a_person(str(key)) or _OF_PATIENT.search(words_of(str(key))))
        and _FEWEST_NAMED <= (count := frame[key].nunique()) < frame[key].count()
    }
    # A study's id numbers its patients, or else the trials that were pooled.
    named = [
        key for key, count in counts.items() if not _names_a_site(key) or _is_like_a_person(frame, key, count)
    ]
    return min(named, key=counts.__getitem__, default=None)  # patients hold encounters


def _names_a_site(key: Any) -> bool:
    return bool(_SITE.search(words_of(str(key))))


def is_plainly_sites(frame: pd.DataFrame, key: Any) -> bool:
    """For a column of large groups: whether they are sites, and not patients with many rows."""
    count, is_named = frame[key].nunique(), _names_a_site(key)
    is_a_person = names_a_person(str(key)) or _OF_PATIENT.search(words_of(str(key)))
    return (is_named or (count <= _MOST_UNNAMED_SITES and not is_a_person)) and not _is_like_a_person(
        frame, key, count
    )


def is_reused(frame: pd.DataFrame, key: Any, is_later: Array) -> bool:
    """Whether the later rows clearly give earlier numbers to other people, as when each site or year counts from 1."""
    n_shared = frame[key][is_later].isin(frame[key][~is_later].dropna()).sum()
    return bool(n_shared >= _FEWEST_PEOPLE and not are_same_people(frame, key, is_later))


def are_same_people(frame: pd.DataFrame, key: Any, is_test: Array) -> bool:
    """Whether the numbers that both tables have mean the same people. Each may count its own from 1."""
    numbers, others = _ranks(frame[key]), frame.drop(columns=[key]).iloc[:, :_MOST_OTHERS]
    if _resemble(others, numbers, is_test):
        return True
    # Where each site counts from 1, a person is known by the site and the number together.
    for sites in (_ranks(frame[site]) for site in frame.columns if site != key and _names_a_site(site)):
        varying = others.loc[:, others.groupby(sites).nunique().max() > 1]
        if _resemble(varying, 4 * len(frame) * sites + numbers, is_test):
            return True
    return False


def _resemble(frame: pd.DataFrame, numbers: Array, is_test: Array) -> bool:
    sides = [np.flatnonzero(side & ~np.isnan(numbers)) for side in (~is_test, is_test)]
    _, *places = np.intersect1d(numbers[sides[0]], numbers[sides[1]], return_indices=True)
    ours, theirs = (rows[at] for rows, at in zip(sides, places, strict=True))
    for ranks in (_ranks(values) for _, values in frame.items()):
        known = np.sort(ranks[sides[0]][~np.isnan(ranks[sides[0]])])
        is_known = ~np.isnan(ranks[ours] - ranks[theirs])
        first, second = ranks[ours][is_known], ranks[theirs][is_known]
        if not len(first):
            continue
        gaps = np.abs(first - second)
        # For each pair, the chance that a training row at random lies as close. Fisher's method combines them.
        chances = (
            np.searchsorted(known, second + gaps, "right") - np.searchsorted(known, second - gaps)
        ) / len(known)
        is_rare = chi2.sf(-2 * np.log(chances).sum(), 2 * len(gaps)) < 0.001 / frame.shape[1]
        # Two tables in the same order, say of dates, agree as well in the rows beside each other.
        beside = np.abs(np.roll(first, 1) - second)
        is_steady = (beside - gaps).mean() > _STANDARD_ERRORS * beside.std() / np.sqrt(len(gaps))
        if gaps.sum() <= beside.sum() / 2 and (is_rare or (is_steady and len(gaps) >= _FEWEST_PEOPLE)):
            return True
    return False


def person_column(frame: pd.DataFrame, target: Any) -> tuple[str, str] | None:
    """A column that behaves like a person's number, and a column that shows it.

    Rows that share a person's number agree in what belongs to the person, and the next number says nothing of it.
    A measurement differs: what goes with one value also goes with the values beside it.
    """
    keys = [key for key in frame.columns[:_MOST_CANDIDATES] if key != target]
    candidates = [key for key in keys if not _CLINICAL.search(words_of(str(key))) and _repeats(frame[key])]
    if not candidates:
        return None
    personal = _personal(frame)
    others = list(dict.fromkeys([*([] if target is None else [target]), *personal, *keys[:_MOST_OTHERS]]))
    # Copies of whole rows would make any column look like one.
    frame = frame[list(dict.fromkeys([*others, *candidates]))].drop_duplicates()
    ranks = {key: _ranks(frame[key]) for key in frame.columns}
    ranked = []
    for key in candidates:
        pairs = _pairs(ranks[key])
        limits = dict.fromkeys(personal, _NEARLY_ALIKE) | {target: _ALIKE_IN_OUTCOME}
        agreeing = [
            other
            for other in others
            if other != key and _follows(ranks[other], pairs, limits.get(other, _ALIKE))
        ]
        if key in personal or not agreeing:
            continue
        # A site has things in common too, such as its country, but its patients differ in age and sex.
        shared = [other for other in personal if _agrees(ranks[other], pairs)]
        is_site = _names_a_site(key)
        is_telling = target is not None and _follows(
            ranks[target], pairs, _NEARLY_ALIKE if shared else _ALIKE
        )
        is_small = len(frame) <= _USUAL_ROWS_EACH * frame[key].nunique()
        if len(shared) < len(personal):
            is_person = bool(shared) and is_telling and not is_site and _is_label(frame[key])
        elif any(frame[other].nunique() > _FEWEST_PEOPLE for other in shared):
            is_person = True
        elif is_site:
            # A "hospital number" is often the patient's. Without an age to show it, the outcome must.
            is_person = is_small and (
                is_telling or (bool(shared) and bool(_SERIAL.search(words_of(str(key)))))
            )
        elif target in agreeing:
            is_person = True
        else:
            # One column that follows another may be derived from it, as a chapter is from a diagnosis. And the size
            # of a doctor's hospital never changes either, but only one patient's measurements stay close.
            is_person = (
                (is_small or bool(personal))
                and (len(agreeing) > 1 or _is_in_runs(ranks[key]))
                and (
                    bool(shared) or any(_stays_close(ranks[other], pairs) for other in others if other != key)
                )
            )
        if is_person:
            ranked.append(
                (_is_label(frame[key]), len(agreeing), frame[key].nunique(), str(key), str(agreeing[0]))
            )
    return max(ranked, key=lambda entry: entry[:3])[3:] if ranked else None


def _personal(frame: pd.DataFrame) -> list[Any]:
    named = [key for key in frame.columns if _PERSONAL.search(words_of(str(key)))]
    return [key for key in named[:_MOST_OTHERS] if frame[key].nunique() > 1]


def _is_like_a_person(frame: pd.DataFrame, key: Any, count: int) -> bool:
    if frame[key].count() <= _USUAL_ROWS_EACH * count:
        return True
    pairs = _pairs(_ranks(frame[key]))
    return any(_agrees(_ranks(frame[other]), pairs) for other in _personal(frame))


def _is_label(values: pd.Series) -> bool:
    """Whether the values look like IDs: text, or whole numbers that are consecutive or drawn from a wide range."""
    if values.dtype.kind not in "fiu":
        return True
    distinct = np.unique(values.dropna().to_numpy(dtype=np.float64))
    filled = len(distinct) / (np.ptp(distinct) + 1)
    is_drawn = filled < 0.1 and (distinct[0] >= 100_000 or is_evenly_spread(distinct))
    return bool((distinct % 1 == 0).all() and (filled > 0.9 or is_drawn))


def _repeats(values: pd.Series) -> bool:
    counts = values.value_counts()
    return bool(
        (counts > 1).sum() >= _FEWEST_PEOPLE and counts.max() <= min(_MOST_ROWS_EACH, len(values) / 8)
    )


def _is_in_runs(ranks: Array) -> bool:
    return bool((np.diff(ranks) != 0).sum() < len(np.unique(ranks)))


def _ranks(values: pd.Series) -> Array:
    """The mid-rank of each value, with NaN for a missing one."""
    codes = pd.factorize(values if values.dtype.kind in "fiuM" else values.astype("str"), sort=True)[0]
    return pd.Series(codes).where(codes >= 0).rank().to_numpy()


def _pairs(ranks: Array) -> list[Array]:
    """Pairs of rows: with the same value, with neighbouring values, and at random."""
    random = generator("people")
    shuffled = random.permutation(np.flatnonzero(~np.isnan(ranks)))
    order = shuffled[np.argsort(ranks[shuffled], kind="stable")]
    adjacent, at_random = (np.column_stack([rows[:-1], rows[1:]]) for rows in (order, shuffled))
    is_same = np.diff(ranks[order]) == 0
    return [
        random.permutation(pairs)[:_MOST_PAIRS]
        for pairs in (adjacent[is_same], adjacent[~is_same], at_random)
    ]


def _gaps(ranks: Array, pairs: list[Array]) -> list[Array]:
    gaps = [np.abs(ranks[rows[:, 0]] - ranks[rows[:, 1]]) for rows in pairs]
    return [gap[~np.isnan(gap)] for gap in gaps]


def _agrees(ranks: Array, pairs: list[Array]) -> bool:
    """Whether the column barely changes between rows with the same value, as a person's sex and age do."""
    same, _, at_random = _gaps(ranks, pairs)
    alike = _ALIKE if pd.Series(ranks).nunique() <= 2 else _NEARLY_ALIKE
    return bool(len(same) and len(at_random) and same.mean() <= alike * at_random.mean())


def _stays_close(ranks: Array, pairs: list[Array]) -> bool:
    """Whether the column changes among rows with the same value, but clearly less than among any rows."""
    same, _, at_random = _gaps(ranks, pairs)
    changes = len(same) and (same > 0).mean() > (at_random > 0).mean() / 4
    return bool(changes and at_random.mean() - same.mean() > 3 * at_random.std() / np.sqrt(len(same)))


def _follows(ranks: Array, pairs: list[Array], alike: float) -> bool:
    same, beside, at_random = _gaps(ranks, pairs)
    if min(len(same), len(beside)) < _FEWEST_PEOPLE - 1 or not at_random.any():
        return False
    is_clear = at_random.mean() - same.mean() > _STANDARD_ERRORS * at_random.std() / np.sqrt(len(same))
    return bool(
        is_clear and same.mean() <= alike * beside.mean() and beside.mean() >= _UNRELATED * at_random.mean()
    )
