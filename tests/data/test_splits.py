import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabxai import InputError
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.sampling import sample_rows
from tests.data.tables import patients
from tests.support import splits_of


def visits(seed=0, **options):
    rng = np.random.default_rng(seed)
    days = pd.to_timedelta(rng.integers(0, 50, 120), "D")
    frame = patients(120, seed).assign(who=rng.integers(0, 40, 120), day=pd.Timestamp("2024-01-01") + days)
    return frame, load_dataset(frame, DataOptions(target="outcome", **options))


def test_a_stratified_split_keeps_the_shares_and_follows_the_seed():
    _, dataset = visits()
    first, again, other = (splits_of(dataset, seed=seed)[0][0] for seed in (1, 1, 2))
    assert np.bincount(dataset.y[first.test]).tolist() == [24, 12]
    assert sorted([*first.train, *first.test]) == list(range(120))
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()


@given(seed=st.integers(0, 1000), folds=st.sampled_from([None, 2, 5]), stratify=st.booleans())
def test_no_patient_is_on_both_sides(seed, folds, stratify):
    frame, dataset = visits(seed, group="who")
    splits, _ = splits_of(dataset, seed=seed, folds=folds, repeats=2, stratify=stratify)
    assert len(splits) == 2 * (folds or 1)
    for split in splits:
        assert not set(frame["who"][split.train]) & set(frame["who"][split.test])
        assert len(split.train) + len(split.test) == 120
        assert len(split.test) == pytest.approx(120 / folds if folds else 36, abs=12)
    if folds:
        assert sorted(np.concatenate([split.test for split in splits[:folds]])) == list(range(120))


@given(seed=st.integers(0, 1000), group=st.sampled_from([None, "who"]))
def test_every_test_row_is_later_than_every_training_row(seed, group):
    frame, dataset = visits(seed, time="day", group=group)
    (split,), notes = splits_of(dataset)
    assert frame["day"][split.train].max() < frame["day"][split.test].min()
    if group:
        assert not set(frame["who"][split.train]) & set(frame["who"][split.test])
    unused = 120 - len(split.train) - len(split.test)
    assert (f"{unused} of the later rows" in " ".join(notes)) == bool(unused)


def test_dates_as_text_are_ordered_as_dates():
    frame = patients(30).assign(day=pd.date_range("2023-12-20", periods=30).strftime("%d/%m/%Y"))
    for verbatim in (False, True):
        dataset = load_dataset(frame, DataOptions(target="outcome", time="day", verbatim=verbatim))
        assert splits_of(dataset)[0][0].test.tolist() == list(range(21, 30))


@pytest.mark.parametrize("verbatim", [False, True])
def test_open_dates_need_their_order(verbatim):
    frame = patients(12).assign(day=[f"01/{month:02}/2024" for month in range(12, 0, -1)])
    options = {"target": "outcome", "time": "day", "verbatim": verbatim}
    with pytest.raises(InputError, match="--date-order"):
        load_dataset(frame, DataOptions(**options))
    dataset = load_dataset(frame, DataOptions(**options, reading={"date_order": "dmy"}))
    assert dataset.times[0] - dataset.times[1] == 30


def test_patients_in_both_tables_are_said():
    frame, _ = visits()
    options = DataOptions(target="outcome", group="who")
    strangers = load_dataset(frame[:80], options, test=frame[80:])
    assert not splits_of(strangers)[1] and "count as different patients" in strangers.notes[-1]
    frame["age"] = frame.groupby("who")["age"].transform("first")
    both = len(set(frame["who"][:80]) & set(frame["who"][80:]))
    assert splits_of(load_dataset(frame[:80], options, test=frame[80:]))[1][0].startswith(
        f"{both} of the groups"
    )


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [({"time": "day"}, {"folds": 3}, "--time fixes"), ({"group": "sex"}, {"folds": 3}, "at least 3 groups")],
)
def test_impossible_splits(options, settings, message):
    with pytest.raises(InputError, match=message):
        splits_of(visits(**options)[1], **settings)


def test_a_sample_keeps_the_shares_and_the_rare_class():
    y = np.repeat([0, 1, 2], [700, 298, 2])
    rows = sample_rows(len(y), 50, 0, y)
    assert np.bincount(y[rows]).tolist() in ([34, 15, 1], [35, 14, 1]) and (np.diff(rows) > 0).all()
