"""The result of a user's query, for a grid and for a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections import Counter

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from handspan_collector.display import cell

_MAX_CELL = 2000


def for_display(rows: pa.Table) -> pd.DataFrame:
    """Long and nested values become short text, and repeated column names get a number."""
    seen: Counter[str] = Counter()
    columns = {}
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        seen[name] += 1
        if pa.types.is_nested(column.type) or pa.types.is_interval(column.type):
            texts = [None if value is None else str(value) for value in column.to_pylist()]
            column = pa.array(texts, pa.large_string())
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = pc.utf8_slice_codeunits(column, 0, _MAX_CELL)
        columns[name if seen[name] == 1 else f"{name} ({seen[name]})"] = column
    frame: pd.DataFrame = pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def as_csv(rows: pa.Table) -> str:
    """Whole values, none of which a spreadsheet reads as a formula."""
    out = io.StringIO()
    values = zip(*(column.to_pylist() for column in rows.columns), strict=True)
    for row in (rows.column_names, *values):
        csv.writer(out).writerow(cell(v) if isinstance(v, str) else v for v in row)
    return out.getvalue()
