"""The store's rows for two periods, as arrays.

Sessions are put in order of trace id and names in order of the alphabet, and sums over a
session's rows are exact, so no figure depends on the order in which a store returns its rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from handspan_collector.model.rows import Selection, TableName
from handspan_collector.store.interface import Store
from handspan_evals.review.periods import Period

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

NO_SERVICE = "(no service)"
_GRAIN = 2.0**32  # multiples of its inverse add up without rounding
_COLUMNS: dict[TableName, str] = {
    "sessions": "started_at project service version seconds input_tokens output_tokens cost_usd",
    "agent_runs": "agent delegated model has_contract seconds input_tokens output_tokens cost_usd "
    "budget_use tokens_seen tokens_handed_up",
    "scores": "agent delegated name value",
    "findings": "agent fingerprint rule severity",
}


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of names: each row's position in `names`. An unknown name is empty."""

    codes: Ints
    names: list[str]

    def at(self, row: int | np.integer[Any]) -> str:
        return self.names[int(self.codes[row])]


class Rows:
    """A table, with the position of each row's session."""

    def __init__(self, table: pa.Table, session: Ints) -> None:
        self.table = table
        self.session = session

    def numbers(self, column: str) -> Floats:
        """Unknown is NaN."""
        values = self.table[column].cast(pa.float64(), safe=False).to_numpy()
        exact: Floats = np.round(values * _GRAIN) / _GRAIN
        return exact

    def flags(self, column: str) -> Flags:
        return np.asarray(self.table[column].to_numpy(), dtype=np.bool_)

    def labels(self, column: str, names: Sequence[str] | None = None) -> Labels:
        """With `names` given, a name that is not among them has the code -1."""
        return _labels(self.table[column], names)

    def tokens(self) -> Floats:
        tokens: Floats = self.numbers("input_tokens") + np.nan_to_num(self.numbers("output_tokens"))
        return tokens


class Columns:
    """Everything from the start of the previous period to the end of this one."""

    def __init__(self, store: Store, selection: Selection, period: Period) -> None:
        both = replace(selection, since=period.shifted(-1).start, until=period.end)

        def read(name: TableName) -> pa.Table:
            return store.table(name, both, columns=["trace_id", *_COLUMNS[name].split()])

        table = read("sessions").sort_by("trace_id")
        self.traces = table["trace_id"].combine_chunks()
        self.size = len(table)
        self.sessions = Rows(table, np.arange(self.size))
        self.runs = self._joined(read("agent_runs"))
        self.scores = self._joined(read("scores"))
        self.findings = self._joined(read("findings"))

        microseconds = table["started_at"].cast(pa.timestamp("us", "UTC")).cast(pa.int64())
        self.started: Floats = microseconds.to_numpy() / 1e6
        days = range(-period.days, period.days)
        midnights = [period.midnight(day).timestamp() for day in days]
        self.day: Ints = np.searchsorted(midnights, self.started, side="right") - 1
        self.current: Flags = self.day >= period.days
        self.service = _services(table)
        self.version = self.sessions.labels("version")
        self.agent = self.runs.labels("agent")

    def trace(self, session: int | np.integer[Any]) -> str:
        return str(self.traces[int(session)].as_py())

    def _joined(self, table: pa.Table) -> Rows:
        """Rows of sessions that were scored between two reads are left for the next review."""
        session = pc.index_in(table["trace_id"], self.traces)
        if session.null_count:
            table, session = table.filter(session.is_valid()), session.drop_null()
        return Rows(table.drop_columns("trace_id"), session.to_numpy().astype(np.int64))


def distinct(values: Ints) -> Ints:
    """Sorted. Asking for counts makes NumPy sort, many times faster here than its hashing."""
    return np.unique(values, return_counts=True)[0]


def _labels(column: pa.ChunkedArray, names: Sequence[str] | None = None) -> Labels:
    texts = column.cast(pa.string()).fill_null("")
    known = sorted(texts.unique().to_pylist()) if names is None else list(names)
    codes = pc.index_in(texts, pa.array(known, pa.string())).fill_null(-1)
    return Labels(codes.to_numpy().astype(np.int64), known)


def _services(sessions: pa.Table) -> Labels:
    """Services of different projects are kept apart, under the project's name."""
    service = sessions["service"].cast(pa.string()).fill_null(NO_SERVICE)
    project = sessions["project"].cast(pa.string())
    if len(project.unique()) > 1:
        service = pc.binary_join_element_wise(project, service, "/")
    return _labels(service)
