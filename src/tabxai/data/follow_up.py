"""Building a time-to-event outcome from event and duration columns, and spotting one that was not declared."""

import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.rounding import roundest
from tabxai.core.wording import Note, counted, time_words
from tabxai.data.codebook import FEATURE_TYPES, Entry
from tabxai.data.dataset import Dataset
from tabxai.data.levels import levels_of
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import words_of
from tabxai.data.target import Target, named_positive, names_an_event
from tabxai.stats.survival import (
    CENSORED,
    COMPETING,
    EVENT,
    FEWEST_FOLLOWED,
    follow_up,
    has_event,
    is_followed,
    is_known,
)
from tabxai.tasks import Classification, Survival

_NOTHING = {"censored", "censor", "alive", "no event", "none", "event-free", "event free"}
_NOTHING |= {"lost", "lost to follow-up", "lost to follow up", "ltfu", "withdrawn"}
_MAY_BE_REVERSED = re.compile("cens|cnsr|alive|surviv")  # in such a column, 1 often means no event
_SPAN = "(time|duration|hours|hrs|days?|weeks?|wks|months?|mos?|years?|yrs)"
# "sbp at follow-up" is a measurement: only these words may stand beside the name of a time.
_FILLER = f"({_SPAN}|length|len|period|total|last|overall|observed|of|in|to|at|until|[dmy])"
_ENDPOINT = "event|death|relapse|recurr|progress|censor|failure"
_UNITS = {
    "hours": ("hour", "hrs"),
    "days": ("day",),
    "weeks": ("week", "wks"),
    "months": ("month", "mos"),
    "years": ("year", "yrs"),
}
_FOLLOW_UP = re.compile(
    rf"({_FILLER} ?)*(follow ?up|fup?|os|rfs|pfs|dfs|efs|tte|(\w+ free )?surv(ival)?|fol)( ?{_FILLER})*"
    rf"|(obs|observation|person) ?{_SPAN}( {_FILLER})*"
    rf"|.*(follow ?up ?{_SPAN}|surv(?!e[yi])\w* ?{_SPAN}|len ?fol|{_SPAN} ?(to|until) ?(first )?({_ENDPOINT})).*"
    rf"|fu ?{_SPAN}.*"
)
_TIME = re.compile(rf"t|(\w?time|duration|days|weeks|months|years)( {_FILLER})*")
_EVENT = re.compile(
    r"(?<!pr)event|death|dead|died|censor|relapse|recurr|progress|mortality|\b(f|fu|p)stat\b"
    r"|(^|\b(vital|life|surv\w*|os|rfs|pfs|dfs|efs|fu|follow ?up|last|final|outcome|patient) ?)status\d*( \d\w*)?$"
)


def survival_target(
    events: pd.Series,
    durations: pd.Series,
    starts: Array | float,
    unit: str,
    is_training: Array,
    options: DataOptions,
    notes: list[str],
) -> Target:
    if options.task == "regression":
        raise InputError("--duration makes the target an event, which is no quantity. Leave --task out.")
    times, (codes, labels) = _times(durations), levels_of(events, sort=True)
    if new := sorted(set(codes[~is_training]) - set(codes[is_training])):
        raise InputError(
            f"In the test table, {str(events.name)!r} holds {listed(labels[at] for at in new)}, which the training table "
            "lacks. Code both alike."
        )
    event_labels, censored_labels = _meanings(str(events.name), labels, options)
    status = [
        EVENT if label in event_labels else CENSORED if label in censored_labels else COMPETING
        for label in labels
    ]
    y, competing = (
        follow_up(times, np.array(status)[codes], starts),
        [label for label in labels if label not in event_labels + censored_labels],
    )
    if not (y["status"][is_training] == EVENT).any():
        raise InputError(
            f"{str(events.name)!r} holds no event, only {listed(labels)}, so there is no risk to predict."
        )
    notes.append(
        f"In {str(events.name)!r}, {listed(event_labels)} is the event"
        + (f", {listed(competing)} a competing event" if competing else "")
        + (f" and {listed(censored_labels)} is censored." if censored_labels else ", and no row is censored.")
    )
    horizon = _horizon(y, is_training, str(durations.name), unit, options, notes)
    if not is_known(y, horizon).all():
        notes.append(
            "The analysis assumes that being censored says nothing about a patient's risk beyond what the features do."
        )
    is_named = len(event_labels) == 1 and isinstance(event_labels[0], str)
    event = event_labels[0] if is_named and fold(event_labels[0]) not in ("yes", "true") else "event"
    name = f"{event} by {time_words(horizon, unit)}"
    return Target(Survival((f"no {name}", name), horizon=horizon, unit=unit), y)


def time_unit(text: str) -> str:
    """The one unit of time that a column's name or stated unit holds as a word, such as "os_months". Otherwise empty."""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()))
    units = [unit for unit, spellings in _UNITS.items() if words & {unit, *spellings}]
    return units[0] if len(units) == 1 else ""


def _times(durations: pd.Series) -> Array:
    name = str(durations.name)
    if durations.dtype.kind not in "fiu":
        raise InputError(
            f"The duration {name!r} holds {listed(durations.dropna().unique()[:3])}. "
            "Give the time from the start to the event or the last visit, as a number, or the date of that start as --start."
        )
    times = durations.to_numpy(dtype=np.float64, na_value=np.nan)
    for fault, is_bad in (("missing or infinite", ~np.isfinite(times)), ("negative", times < 0)):
        if is_bad.any():
            raise InputError(
                f"The duration {name!r} is {fault} in {counted(is_bad.sum(), 'row')}. Mend those rows, or remove them."
            )
    return times


def _meanings(name: str, labels: list[Any], options: DataOptions) -> tuple[list[Any], list[Any]]:
    """The values that are the event, and those that are censored. The rarer value is never guessed to be the event."""
    finder = Finder(labels, f"the target {name!r}")
    event_labels, censored_labels = (
        finder.several("event", options.positive),
        finder.several("censored value", options.censored),
    )
    if both := [label for label in event_labels if label in censored_labels]:
        raise InputError(
            f"--positive and --censored both name {listed(both)}. It can be only one of the two."
        )
    if not (
        event_labels or censored_labels or any(fold(label) in _NOTHING for label in labels)
    ) and _MAY_BE_REVERSED.search(fold(name)):
        raise InputError(
            f"{name!r} holds {listed(labels)}, and by its name either could be the event. Name that with --positive."
        )
    if not censored_labels:
        words = [label for label in labels if fold(label) in _NOTHING] or [
            label for label in labels if label == 0
        ]
        censored_labels = [label for label in words if label not in event_labels]
    rest = [label for label in labels if label not in event_labels + censored_labels]
    # A death is never taken for censoring.
    if not censored_labels and len(rest) == 1 and names_an_event(rest[0]):
        return event_labels or rest, []
    if not event_labels and not censored_labels and len(labels) <= 2:
        event = (
            labels[-1] if labels in ([1], [1, 2]) else named_positive(labels) if len(labels) == 2 else None
        )
        if event is not None:
            return [event], [label for label in labels if label != event]
    elif (
        not event_labels
        and len(rest) <= 1
        and (options.censored or rest in ([], [1]) or isinstance(rest[0], str))
    ):
        return rest, censored_labels
    elif event_labels and (censored_labels or len(rest) <= 1):
        return event_labels, censored_labels or rest
    raise InputError(
        f"{name!r} holds {listed(labels)}, and it is not clear which is the event and which is censored. "
        "Name them with --positive and --censored; any other value is then a competing event."
    )


def horizons_of(options: DataOptions) -> list[float]:
    parts = [part for item in options.horizon for part in str(item).split(",")]
    horizons = pd.to_numeric(pd.Series(parts, dtype=object), errors="coerce").astype(float)
    if not (horizons.between(0, np.inf, inclusive="neither")).all():
        raise InputError(
            f"horizon must be times above 0 in the unit of the duration, such as 365; got {listed(parts)}."
        )
    return sorted(set(horizons))


def _horizon(
    y: Array, is_training: Array, name: str, unit: str, options: DataOptions, notes: list[str]
) -> float:
    if len(horizons := horizons_of(options)) > 1:
        raise InputError(f"Only `tabxai run` takes several horizons; got {listed(horizons)}. Give one.")
    middle = np.median(y["time"][is_training], keepdims=True)
    horizon = horizons[0] if horizons else float(roundest(0.8 * middle, 1.1 * middle)[0])
    if not horizons:
        notes.append(
            Note(
                f"The horizon is {time_words(horizon, unit)}, near the median of {name!r}.",
                "Use --horizon to change it.",
            )
        )
    check_followed(y[is_training], horizon, unit, "rows")
    check_followed(y[~is_training], horizon, unit, "rows of the test table")
    if not has_event(y[is_training], horizon).any():
        raise InputError(
            f"No event happens by the horizon {time_words(horizon, unit)}. "
            f"Give a later --horizon, in {unit or 'the unit of ' + repr(name)}."
        )
    return horizon


def check_followed(y: Array, horizon: float, unit: str, rows: str) -> None:
    if len(y) and (count := is_followed(y, horizon).sum()) < FEWEST_FOLLOWED:
        raise InputError(
            f"Only {count} {rows} are followed to the horizon {time_words(horizon, unit)}, and it takes {FEWEST_FOLLOWED}. "
            f"Give a --horizon below {np.sort(y['time'])[-FEWEST_FOLLOWED:][0]:g}, in {unit or 'the unit of the duration'}."
        )


def check_follow_up(data: Dataset, options: DataOptions, entries: Mapping[str, Entry]) -> None:
    """Refuse a follow-up time used as the target, a feature or --time, unless the user has said that it is meant."""
    if not options.safeguards or options.verbatim or options.task is not None or data.table is None:
        return
    finder = Finder(list(data.table.columns), data.name)
    typed = [finder.get(name) for name, entry in entries.items() if entry.type in FEATURE_TYPES]
    meant = set(map(str, [*finder.several("feature", options.features), *typed]))
    if (unheeded := misused_follow_up(data, meant)) is None:
        return
    column, evidence, advice = unheeded
    if column == data.target:
        other = "If no time is censored, say so with --task regression."
    elif column in data.schema.names:
        other = (
            f"Or leave it out with {shlex.join(['--drop', column])}. If it is known at the time of "
            "prediction, name it in --features, or give it the type number in a codebook."
        )
    else:
        other = "If it is a calendar time, give it the type number in a codebook."
    raise InputError(f"{evidence} {advice} {other}")


def unheeded_follow_up(data: Dataset) -> tuple[str, str] | None:
    """If a run without --duration looks as if it needs one, the evidence and the advice."""
    return misused[1:] if (misused := misused_follow_up(data)) else None


def _is_event(name: str, values: pd.Series) -> bool:
    """Whether a column looks like an event indicator. "Status" may be marital, so it needs a prefix or telling values."""
    if _EVENT.search(words := words_of(name)):
        return 2 <= values.nunique() <= 4
    labels = set(map(fold, values.dropna().unique())) if "status" in words else set()
    return 2 <= len(labels) <= 4 and bool(labels & {"alive", "dead", "died", "censored"})


def misused_follow_up(data: Dataset, meant: Collection[str] = ()) -> tuple[str, str, str] | None:
    """A column that looks like the follow-up time but has another role, with the evidence and the advice."""
    if isinstance(data.task, Survival) or data.table is None:
        return None
    table = data.table.rename(columns=str)
    events = [name for name in table if _is_event(name, table[name])]

    def is_follow_up(name: str, has_event: bool) -> bool:
        words = words_of(name)
        return (
            bool(_FOLLOW_UP.fullmatch(words) or (has_event and _TIME.fullmatch(words)))
            and name not in meant
            and table[name].dtype.kind in "fiu"
            and table[name].min() >= 0
            and table[name].nunique() > 10
        )

    ordering = [name for name, why in data.left_out.items() if why == "time"]
    if events and is_follow_up(data.target, True):
        duration, event, fault = (
            data.target,
            events[0],
            "As the target, its censored times count as if they were events",
        )
    elif isinstance(data.task, Classification) and (
        suspects := [
            name
            for name in (*ordering, *data.schema.names)
            if name in table and is_follow_up(name, data.target in events)
        ]
    ):
        duration, event = suspects[0], data.target
        fault = (
            "As --time, it parts the rows by their outcome"
            if ordering == suspects[:1]
            else "As a feature, it gives the outcome away"
        )
    else:
        return None
    flags = shlex.join(["--target", event, "--duration", duration])
    return (
        duration,
        f"{duration!r} looks like the time of follow-up for {event!r}. {fault}.",
        f"For a censored outcome, use {flags}{', without --time' if duration in ordering else ''}, "
        "and give the time of interest as --horizon.",
    )
