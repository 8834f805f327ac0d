"""What every store does. One conformance suite tests each sentence here on each of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, Self

from handspan_collector.model.raw import Batch
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import Selection, Summary, TableName

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, slots=True)
class Written:
    """How many records of a batch were new."""

    spans: int = 0
    logs: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingTrace:
    trace_id: str
    revision: int  # grows whenever the trace gains a record
    changed_ns: int  # when it last did, by the clock of the process that wrote it
    has_root: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """A trace was scored as it stood at `revision`."""

    trace_id: str
    revision: int
    settled: bool


@dataclass(frozen=True, slots=True)
class Shard:
    """One of `count` disjoint shares of the traces, numbered from 1."""

    number: int = 1
    count: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.count < 2**32:
            raise ValueError(f"there is no shard {self.number} of {self.count}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Scoring:
    """The settings that score a store, and the version that they and the code make together."""

    version: str
    settings: str  # JSON


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreStatus:
    engine: str
    format: int
    spans: int
    logs: int
    sessions: int
    pending: int  # traces changed since they were last scored
    size_bytes: int | None
    rejected: Mapping[str, int]  # records refused at the door, by reason


class Store(Protocol):
    """Safe to share between threads. A passing fault raises `StoreUnavailableError`."""

    # Raw records

    def write(self, batch: Batch) -> Written:
        """Store redacted records, and return once they are durable.

        Resending changes nothing. Of two different spans with one id the first is kept, and
        `read` reports the conflict. Each trace that gained a record or a conflict becomes
        pending. Log records of no trace are kept under the id "", which is never pending.
        """

    def read(self, trace_ids: Collection[str]) -> Batch:
        """Every record of these traces, once, equal to what was written, in order of arrival."""

    def trace_ids(self) -> list[str]:
        """Every trace that has a record, in order of first arrival; and last "", if it has any."""

    def count_rejected(self, reason: str, count: int) -> None:
        """Remember that records were refused, so that `status` can show it."""

    # Scoring

    def pending(self, limit: int, stale_before_ns: int, shard: Shard) -> list[PendingTrace]:
        """Traces that are due to be scored, the longest unchanged first.

        A trace is due when it has changed since its last progress, or when that progress was not
        settled and the trace has a root or last changed before `stale_before_ns`. Traces are
        sharded by a hash of their root's session id, else of their own id. Fewer than `limit` may
        come where they are large, so that all can be read at once.
        """

    def link(self, keys: Mapping[str, Collection[int]]) -> set[str]:
        """Record each trace's join keys (unsigned, 64 bits); return all traces that have one."""

    def save(self, summaries: Sequence[Summary], progress: Sequence[Progress]) -> None:
        """Replace the rows of every session that shares a trace with `summaries`; mark progress.

        Saving again changes nothing. A trace that changed after its `revision` stays pending.
        Rows for traces that have been deleted meanwhile are not kept. A trace that is left
        without its session becomes pending.
        """

    def scoring(self) -> Scoring | None:
        """The settings last set."""

    def set_scoring(self, scoring: Scoring, *, force: bool = False) -> None:
        """Record the settings. A new version, or `force`, makes every trace pending."""

    # Derived rows

    def resolve(self, id: str, project: str | None = None) -> tuple[str, ...]:
        """The traces of the session that has or had this id, or that holds this trace.

        Empty if there is none. Where projects share a session id, the newest session wins.
        A trace that is not scored yet is a session of its own, here and in `expire`.
        """

    def table(
        self,
        name: TableName,
        selection: Selection,
        *,
        columns: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        """Rows of the selected sessions. With a limit, the newest; else in no promised order."""

    def choices(self) -> dict[str, list[str]]:
        """The sorted values of project, service, environment, version, agent and rule."""

    def sql(self, query: str, *, max_rows: int = 10_000, seconds: float = 30) -> pa.Table:
        """Run the user's own query: read-only, with no files or URLs, and bounded.

        At most `max_rows` come back. A query that is refused or wrong raises `HandspanError`.
        """

    # Reviews

    def add_reviews(self, entries: Sequence[ReviewEntry]) -> None:
        """An entry whose id is already stored is passed over."""

    def reviews(self) -> list[ReviewEntry]:
        """Every entry, oldest first."""

    # Operations

    def delete(self, trace_ids: Collection[str]) -> int:
        """Remove these traces from every table, with their reviews; return how many existed.

        Other traces of their sessions become pending.
        """

    def older_than(self, before: datetime) -> list[str]:
        """The traces that `expire` would remove, in no promised order."""

    def expire(self, before: datetime) -> int:
        """Remove the sessions that ended before this time, unless pinned; return their traces.

        Verdicts are kept: they hold no trace text, and give each rule's precision.
        """

    def compact(self) -> None:
        """Give back the space of deleted rows, and remove their text from the disk."""

    def backup(self, path: str) -> None:
        """Write a consistent copy that opens as a store. An existing file is not replaced."""

    def is_served(self) -> bool:
        """Whether a server answers for the store. If none does, nobody else is scoring it."""

    def status(self) -> StoreStatus: ...

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *error: object) -> None:
        """Close."""
