"""A copy of a ClickHouse store as a DuckDB file. Large stores want ClickHouse's own BACKUP."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import ROW_TYPES, Selection, Summary

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

_TRACES_AT_ONCE = 64


def copy_to_file(store: Store, path: str) -> None:
    """Every record stored before the call, with the scores, the reviews and the settings."""
    from handspan_collector.store.duckdb.store import DuckDBStore

    target = Path(path).absolute()
    if os.path.lexists(target):
        raise HandspanError(f"{target} exists already; name a new file")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        unfinished = Path(folder, "backup.duckdb")
        with DuckDBStore(unfinished) as copy:
            trace_ids = store.trace_ids()
            starts = range(0, len(trace_ids), _TRACES_AT_ONCE)
            chunks = [tuple(trace_ids[start : start + _TRACES_AT_ONCE]) for start in starts]
            for chunk in chunks:
                copy.write(store.read(chunk))
            for chunk in chunks:
                # With no progress, so the copy scores again what changed while it was made.
                copy.save(_summaries(store, chunk), [])
            copy.add_reviews(store.reviews())
            if scoring := store.scoring():
                copy.set_scoring(scoring)
        unfinished.rename(target)


def _summaries(store: Store, first_traces: tuple[str, ...]) -> list[Summary]:
    rows: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for name, row_type in ROW_TYPES.items():
        for row in store.table(name, Selection(trace_ids=first_traces)).to_pylist():
            rows[row["trace_id"]][name].append(row_type(**row))
    scored = (own for own in rows.values() if "sessions" in own)
    return [Summary(session=own.pop("sessions")[0], **own) for own in scored]
