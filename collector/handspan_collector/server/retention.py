"""Remove sessions for good: on request, or as they grow old."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from handspan_collector.display import plural
from handspan_collector.errors import NotFoundError
from handspan_collector.store.interface import Store

_SWEEP_SECONDS = 3600
_COMPACT_SECONDS = 24 * 3600  # it rewrites the whole file

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Pruned:
    traces: int
    bytes_before: int | None
    bytes_after: int | None


def days_ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def prune(
    store: Store,
    *,
    before: datetime | None = None,
    sessions: Sequence[str] = (),
    project: str | None = None,
) -> Pruned:
    """Remove these sessions and the old ones, then compact. An unknown id removes nothing."""
    trace_ids = _traces_of(store, sessions, project)
    start = store.status()
    traces = store.delete(trace_ids) if trace_ids else 0
    traces += store.expire(before) if before else 0
    store.compact()
    end = store.status()
    return Pruned(traces=traces, bytes_before=start.size_bytes, bytes_after=end.size_bytes)


def would_prune(
    store: Store,
    *,
    before: datetime | None = None,
    sessions: Sequence[str] = (),
    project: str | None = None,
) -> set[str]:
    """The traces that `prune` would remove."""
    return _traces_of(store, sessions, project).union(store.older_than(before) if before else ())


def _traces_of(store: Store, sessions: Sequence[str], project: str | None) -> set[str]:
    trace_ids: set[str] = set()
    for session in sessions:
        if not (found := store.resolve(session, project)):
            raise NotFoundError(
                f"no stored session has the full id {session}, so nothing was removed"
            )
        trace_ids.update(found)
    return trace_ids


@contextmanager
def keeping(store: Store, days: float) -> Iterator[None]:
    """Within the block, sessions older than this go at the start and then every hour."""
    stop = threading.Event()
    thread = threading.Thread(target=_sweep, args=(store, days, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _sweep(store: Store, days: float, stop: threading.Event) -> None:
    compaction_owed, next_compaction = False, time.monotonic()
    while True:
        try:
            if traces := store.expire(days_ago(days)):
                _log.info("removed %s older than %g days", plural(traces, "trace"), days)
                compaction_owed = True
            if compaction_owed and time.monotonic() >= next_compaction:
                store.compact()
                compaction_owed, next_compaction = False, time.monotonic() + _COMPACT_SECONDS
        except Exception as error:
            _log.warning("could not remove old sessions, and will try again: %s", error)
        if stop.wait(_SWEEP_SECONDS):
            return
