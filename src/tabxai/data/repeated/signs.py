"""The signs that a table has a row for each visit, although it was given without --when."""

import re
import shlex

import numpy as np
import pandas as pd

from tabxai.data.dataset import Dataset
from tabxai.data.features import days_of
from tabxai.data.reading.words import words_of

_TIME = re.compile(
    r"((visit|exam\w*|study|lab|sample|measurement|obs\w*|chart|follow ?up) ?)?"
    r"(visit|t|time|time ?point|date|datetime|minutes?|hours?|days?|weeks?|months?|years?)( ?(no|nr|number))?"
)
_MOST = 0.9
_FEWEST_PATIENTS = 10  # with several rows
_GOES_WITH = 0.5  # Spearman's ρ of the span of a patient's times with the duration


def unheeded_visits(data: Dataset) -> str:
    """The evidence and the advice, if each visit would be taken for a patient. Otherwise it is empty."""
    duration, start = (
        next((name for name, why in data.left_out.items() if why == part), "")
        for part in ("duration", "start")
    )
    if (
        not duration
        or data.groups is None
        or data.group_column is None
        or data.table is None
        or data.landmarks
    ):
        return ""
    has_several = np.bincount(data.groups)[data.groups] > 1
    table, patients = data.table.rename(columns=str)[has_several], data.groups[has_several]
    by_patient = table.groupby(patients)
    if (
        by_patient.ngroups < _FEWEST_PATIENTS
        or (by_patient[[duration, data.target]].nunique() <= 1).all(axis=1).mean() < _MOST
    ):
        return ""
    followed = pd.Series(data.y["time"][has_several]).groupby(patients).first()
    scores = {}
    for name, values in table.items():
        if values.dtype.kind in "fiuM":
            times = pd.Series(
                days_of(values) if values.dtype.kind == "M" else values.to_numpy(np.float64, na_value=np.nan)
            )
            times_by_patient = times.groupby(patients)
            spans = times_by_patient.max() - times_by_patient.min()
            if (times_by_patient.nunique() >= _MOST * times_by_patient.size()).mean() >= _MOST:
                together = (
                    spans.corr(followed, method="spearman") if spans.nunique() > 1 < followed.nunique() else 0
                )
                # A few patients show such a correlation by chance.
                is_clear = together > max(_GOES_WITH, 4 / np.sqrt(len(spans)))
                if (is_named := bool(_TIME.fullmatch(words_of(str(name))))) or is_clear:
                    scores[str(name)] = together + is_named
    if not scores:
        return ""
    when, group = max(scores, key=scores.__getitem__), str(data.group_column)
    return (
        f"The rows of each {group!r} share one {duration!r} and one {data.target!r}, and {when!r} behaves like the time "
        "of a visit. Each visit would be taken for a patient, and a late visit would prove survival. Give "
        f"{shlex.join(['--group', group, '--when', when])}, and the times at which to predict as --landmark"
        f"{', in days since the start' if start else ''}. Results that stand in a file of their own go to --measurements."
    )
