"""Data sets from OpenML, through scikit-learn's fetcher and its cache."""

from http.client import HTTPException

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError
from tabxai.data.reading.table import Table, check_size

PREFIX = "openml:"


def read_openml(source: str) -> Table:
    from sklearn import datasets

    number = source.removeprefix(PREFIX)
    if not number.isdecimal():
        raise InputError(f"Expected the number of a data set, as in openml:40; got {source!r}.")
    try:
        bunch = datasets.fetch_openml(data_id=int(number), as_frame="auto", parser="auto", n_retries=1)
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(
            f"Cannot fetch {source} ({' '.join(str(error).split())[:120]}). Check the number and the connection, "
            "or download the ARFF file from openml.org and name that."
        ) from error
    frame = bunch.frame
    if frame is None:
        # Sparse data sets come as a matrix.
        check_size(source, *bunch.data.shape)
        frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names, copy=False)
        if bunch.target_names:
            targets = pd.DataFrame(np.reshape(bunch.target, (len(frame), -1)), columns=bunch.target_names)
            frame = pd.concat([frame, targets], axis=1)
    target = bunch.target_names[0] if len(bunch.target_names) == 1 else None
    return Table(frame, how=[f"OpenML data set {bunch.details.get('name', number)!r}"], target=target)
