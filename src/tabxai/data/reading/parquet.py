"""Parquet files."""

from json import JSONDecodeError

import pyarrow as pa
import pyarrow.parquet as pq

from tabxai.data.reading.table import Table, check_bytes, check_size, damaged


def read_parquet(content: bytes, name: str, room: int) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        meta = file.metadata
        check_size(name, meta.num_rows, meta.num_columns, room)
        check_bytes(name, sum(meta.row_group(at).total_byte_size for at in range(meta.num_row_groups)), room)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError, UnicodeError, JSONDecodeError) as error:
        raise damaged(name, "Parquet", error) from error
    # pandas may have stored a column, such as the patient's number, as the index.
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return Table(frame.reset_index(levels) if levels else frame, how=["Parquet"])
