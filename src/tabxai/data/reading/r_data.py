"""R's .rds and .rda files."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError, listed, unknown
from tabxai.data.reading.table import ReadOptions, Table, damaged, fold

_START = re.compile(rb"RD[XBA][23]\n|X\n\0\0\0[\2\3]")


def is_r_data(content: bytes) -> bool:
    return bool(_START.match(content))


def read_r_data(content: bytes, name: str, options: ReadOptions) -> Table:
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": _data_frame,
        "factor": _factor,
        "ordered": _factor,
        "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(_floats(seconds), unit="s"),
        "integer64": _long_integers,
    }
    try:
        with warnings.catch_warnings():
            # rdata warns of every class that only decorates a vector, and of text that it leaves as bytes.
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Exception while decoding")
            stored = rdata.conversion.convert(
                rdata.parser.parse_data(content), classes, default_encoding=options.encoding
            )
    except InputError:
        raise
    except UserWarning:
        raise InputError(
            f"{name} does not say how its text is encoded. Give --encoding, such as cp1252."
        ) from None
    except Exception as error:  # the parser has no error class of its own
        raise damaged(name, "an R file", error) from error
    objects = stored if isinstance(stored, dict) else {"": stored}
    frames = {str(key): value for key, value in objects.items() if isinstance(value, pd.DataFrame)}
    chosen = _chosen(frames, name, options)
    frame = frames[chosen]
    if frame.index.inferred_type == "string" and "row names" not in frame:
        frame = frame.rename_axis("row names").reset_index()
    return Table(frame, how=[f"R's data frame {chosen!r}" if chosen else "R's data frame"])


def _chosen(frames: Mapping[str, pd.DataFrame], name: str, options: ReadOptions) -> str:
    if not frames:
        raise InputError(f"{name} holds no data frame. In R, save one with saveRDS(as.data.frame(x), file).")
    if options.sheet is not None and len(frames) > 1:
        if options.sheet not in frames:
            raise unknown("data frame", options.sheet, frames, where=name)
        return str(options.sheet)
    needed = set(map(fold, options.needed))
    fitting = [key for key, frame in frames.items() if needed <= set(map(fold, frame.columns))] or list(
        frames
    )
    if len(fitting) > 1:
        raise InputError(f"{name} holds the data frames {listed(fitting)}. Choose one with --sheet.")
    return fitting[0]


def _data_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    from rdata.conversion import dataframe_constructor

    names = pd.Index(attributes.get("names", ()))
    if names.has_duplicates:  # rdata would keep only the last
        repeated = listed(map(str, names[names.duplicated()].unique()))
        raise InputError(f"The column names {repeated} are repeated. Give each column its own name.")
    return dataframe_constructor(columns, attributes)


def _factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """Convert a factor, whose codes count from 1. rdata would read its own 0 for a missing cell as the last level."""
    levels = np.array([None, *attributes["levels"]], dtype=object)
    return pd.Categorical(
        levels[np.ma.filled(codes, 0)],
        [str(level) for level in levels if level is not None],
        ordered="ordered" in attributes["class"],
    )


def _floats(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)


def _long_integers(doubles: Any, _: Any) -> Any:
    """Decode 64-bit integers, which the package bit64 stores in the bits of doubles."""
    integers = np.asarray(doubles, dtype=np.float64).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)
