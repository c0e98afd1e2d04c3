"""The one door through which tables come in."""

import pandas as pd

from tabxai.data.reading.table import ReadOptions, Table


def read_source(source, options):
    if isinstance(source, pd.DataFrame):
        return Table(source.reset_index(drop=True))
    if str(source).endswith("arff"):
        from tabxai.data.reading.arff import read_arff

        return read_arff(open(source).read(), str(source))
    return Table(
        pd.read_excel(source, engine="calamine") if str(source).endswith("xlsx") else pd.read_csv(source)
    )


def read_table(source):
    return read_source(source, ReadOptions()).frame
