"""Keep a store's derived rows up to date.

All state is in the store's record of pending traces, so a job that is killed resumes where it
stopped, and any number of jobs may run at once.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from handspan_collector.assembly import join_keys
from handspan_collector.errors import StoreUnavailableError
from handspan_collector.model.raw import Batch, Span
from handspan_collector.store.interface import PendingTrace, Progress, Scoring, Shard
from handspan_evals.reading import by_trace, merged, score_batch, stored_settings
from handspan_evals.settings import Settings
from handspan_evals.summary import summarise

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

# A trace has settled once it has its root and has been quiet, or has been silent for long.
QUIET_NS = 10**9
TIMEOUT_NS = 600 * 10**9

_TRACES_AT_ONCE = 64
_POLL_SECONDS = 0.2
_RETRY_SECONDS = 2.0
_ALL = Shard()

_log = logging.getLogger("handspan")


def record_settings(store: Store, settings: Settings, *, force: bool = False) -> None:
    """Make these the store's settings. If they score differently, all is scored again."""
    store.set_scoring(Scoring(version=settings.version, settings=settings.to_json()), force=force)


def catch_up(
    store: Store,
    settings: Settings | None = None,
    on_progress: Callable[[int], None] | None = None,
    *,
    shard: Shard = _ALL,
    everything_settled: bool = False,
) -> int:
    """Score all that is pending, without waiting for quiet; return how many traces that was.

    `settings` become the store's own; with None it keeps those that it has. Pass
    `everything_settled` when no more spans can come, not even for a trace that lacks its root.
    """
    settings = settings or stored_settings(store)
    scoring = store.scoring()
    if (
        scoring is None
        or scoring.settings != settings.to_json()
        or scoring.version != settings.version
    ):
        record_settings(store, settings)
    done = 0
    while due := store.pending(_TRACES_AT_ONCE, time.time_ns() - TIMEOUT_NS, shard):
        if everything_settled:
            due = [replace(trace, has_root=True) for trace in due]
        _score(store, settings, due, live=False)
        done += len(due)
        if on_progress:
            on_progress(len(due))
    return done


def follow(store: Store, settings: Settings, stop: threading.Event, *, shard: Shard = _ALL) -> None:
    """Score traces shortly after they change, until `stop` is set. It outlasts a store's outage."""
    _warm_up(settings)
    follower = _Follower(store, settings, shard)
    while not stop.is_set():
        try:
            began = time.monotonic()
            if not follower.step():
                # Asking a very large store is slow, and should not keep it busy.
                stop.wait(max(_POLL_SECONDS, 3 * (time.monotonic() - began)))
        except StoreUnavailableError as error:
            _log.warning("scoring waits for the store: %s", error)
            stop.wait(_RETRY_SECONDS)


def _warm_up(settings: Settings) -> None:
    """Load the rules, the prices and Arrow now, so that the first session need not wait."""
    from handspan_collector.store.arrow import rows_of, to_arrow

    call = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}
    scored = score_batch(Batch([Span("1" * 32, "1" * 16, None, "chat", 1, 2, call)]), settings)
    to_arrow("sessions", rows_of("sessions", [summarise(each) for each in scored]))


class _Follower:
    def __init__(self, store: Store, settings: Settings, shard: Shard) -> None:
        self._store = store
        self._settings = self._own_settings = settings
        self._shard = shard
        self._started = False
        self._waiting_since: dict[str, int] = {}
        self._patience_ns = 2 * QUIET_NS

    def step(self) -> bool:
        """Score what is ready; say whether there was any."""
        if not self._started:
            record_settings(self._store, self._settings)
            self._started = True
        now = time.time_ns()
        due = self._store.pending(_TRACES_AT_ONCE, now - TIMEOUT_NS, self._shard)
        self._waiting_since = {t.trace_id: self._waiting_since.get(t.trace_id, now) for t in due}
        ready = [trace for trace in due if self._is_ready(trace, now)]
        if not ready:
            return False
        self._adopt_stored_settings()
        _score(self._store, self._settings, ready, live=True)
        for trace in ready:
            del self._waiting_since[trace.trace_id]
        # A huge session that never goes quiet gets at most a third of our time.
        self._patience_ns = 2 * max(QUIET_NS, time.time_ns() - now)
        return True

    def _is_ready(self, trace: PendingTrace, now: int) -> bool:
        waited = now - self._waiting_since[trace.trace_id]
        return now - trace.changed_ns >= QUIET_NS or waited >= self._patience_ns

    def _adopt_stored_settings(self) -> None:
        """`handspan eval` may have changed them while we ran."""
        scoring = self._store.scoring()
        if scoring is not None and scoring.version != self._settings.version:
            self._settings = Settings.from_json(scoring.settings, local=self._own_settings)


def _score(store: Store, settings: Settings, due: Sequence[PendingTrace], *, live: bool) -> None:
    batch = _read_with_relatives(store, {trace.trace_id for trace in due})
    now = time.time_ns()
    unsettled = _unfinished(batch, now)
    if live:
        # Here the time of arrival decides, since a sender's clock may be wrong.
        unsettled -= {trace.trace_id for trace in due}
        unsettled |= {trace.trace_id for trace in due if not _has_settled(trace, now)}
    else:
        unsettled -= {t.trace_id for t in due if t.has_root or _has_settled(t, now)}
    summaries = [summarise(s) for s in score_batch(batch, settings, unsettled=unsettled)]
    progress = [
        Progress(trace_id=t.trace_id, revision=t.revision, settled=t.trace_id not in unsettled)
        for t in due
    ]
    store.save(summaries, progress)


def _has_settled(trace: PendingTrace, now: int) -> bool:
    return now - trace.changed_ns >= (QUIET_NS if trace.has_root else TIMEOUT_NS)


def _unfinished(batch: Batch, now: int) -> set[str]:
    """Traces with no root yet, and a record recent enough that one may still come."""
    recent = {span.trace_id for span in batch.spans if now - span.end_ns < TIMEOUT_NS}
    recent |= {log.trace_id for log in batch.logs if now - log.time_ns < TIMEOUT_NS}
    return recent - {span.trace_id for span in batch.spans if span.parent_id is None}


def _read_with_relatives(store: Store, trace_ids: Collection[str]) -> Batch:
    """These traces, and all that may share a session with them."""
    batches: list[Batch] = []
    seen: set[str] = set()
    wanted = set(trace_ids)
    while wanted:
        seen |= wanted
        batches.append(store.read(wanted))
        wanted = store.link(_join_keys(batches[-1])) - seen
    return merged(batches)


def _join_keys(batch: Batch) -> dict[str, set[int]]:
    try:
        return join_keys(batch)
    except Exception:
        # One bad trace must not stop the queue. Scoring meets the same fault, and names it.
        alone = by_trace(batch)
        if len(alone) <= 1:
            return {}
        return {id: keys for one in alone for id, keys in _join_keys(one).items()}
