"""A queue and a thread between the caller and the destinations."""

from __future__ import annotations

import atexit
import os
import queue
import sys
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, Protocol

from handspan import conventions as names
from handspan._export.items import Item, finish, size_of
from handspan._guard import guard, warn_once
from handspan._recording.records import EndedSpan, Event, Record

MAX_QUEUED = 200_000
BATCH_BYTES = 3_000_000  # under gRPC's usual limit of 4 MiB
LINGER_SECONDS = 0.05
EXIT_SECONDS = 2.0  # how long an exit waits for the collector before it spools the rest
CHECKPOINT_SECONDS = 0.25
_ENCODE_SECONDS = 60.0  # local work, with no network in it: only a stuck disk takes this long


class Destination(Protocol):
    def accept(self, items: Sequence[Item]) -> None:
        """Must not wait for the network."""

    def flush(self, timeout: float, *, retry: bool) -> bool:
        """Leaves nothing in memory alone. `retry` tries a collector that was down just now."""

    def after_fork(self) -> None: ...

    def retire(self) -> None: ...


class Pipeline:
    _running: bool

    def __init__(self, destinations: Sequence[Destination]) -> None:
        self._destinations = destinations
        self._forked = self._retired = False
        self._reset()
        _pipelines.add(self)

    def put(self, record: Record) -> None:
        if self._queue.qsize() >= MAX_QUEUED:
            return self._drop(record)
        self._queue.put(record)
        if not self._running:
            self._start()
        return None

    def flush(self, timeout: float, *, retry: bool = True) -> bool:
        deadline = time.monotonic() + timeout
        if self._running:
            encoded = threading.Event()
            self._queue.put(encoded)
            self._hurry.set()
            if not encoded.wait(max(timeout, _ENCODE_SECONDS)):
                return False
        else:  # no thread can be started while the interpreter shuts down
            self._deliver()
        flushed = [
            destination.flush(max(deadline - time.monotonic(), 0), retry=retry)
            for destination in self._destinations
        ]
        return all(flushed)

    def checkpoint(self) -> None:
        """Saves what a worker has, if it is of a kind that may be ended with no exit handler."""
        if threading.current_thread().name.startswith("handspan-"):
            return  # a finaliser has run on a thread that a flush would wait for
        worker = _multiprocessing_worker()
        if self._retired or (worker is not None and worker.daemon):  # a pool ends these by signal
            self.flush(CHECKPOINT_SECONDS, retry=False)
        elif self._forked and worker is None:
            self.flush(0, retry=False)  # it may be a web server's, so only as far as the disk

    def retire(self) -> None:
        """Ends its threads. An agent that is still open delivers its records as it ends."""
        self.flush(EXIT_SECONDS)
        self._retired = True
        if self._running:
            self._queue.put(None)
            self._running = False
        for destination in self._destinations:
            destination.retire()

    def _reset(self) -> None:
        self._queue: queue.SimpleQueue[Record | threading.Event | None] = queue.SimpleQueue()
        self._hurry = threading.Event()
        self._lock = threading.RLock()
        self._running = False
        self._dropped: dict[int, tuple[Event, int]] = {}

    def _start(self) -> None:
        with self._lock:
            if not self._running and not self._retired:
                self._running = True
                if _multiprocessing_worker() is not None:  # a forked one skips `atexit`
                    import_module("multiprocessing.util").Finalize(None, _at_exit, exitpriority=0)
                try:
                    threading.Thread(target=self._run, name="handspan-encode", daemon=True).start()
                except RuntimeError:
                    self._running = False

    def _run(self) -> None:
        while (first := self._queue.get()) is not None:
            self._hurry.wait(LINGER_SECONDS)
            self._hurry.clear()
            self._deliver(first)

    def _deliver(self, *taken: Record | threading.Event) -> None:
        waiting: list[threading.Event] = []
        for batch in batches(self._items(taken, waiting)):
            for destination in self._destinations:
                with guard:
                    destination.accept(batch)
        for flushed in waiting:
            flushed.set()

    def _items(
        self, taken: Sequence[Record | threading.Event], waiting: list[threading.Event]
    ) -> Iterator[Item]:
        """What is queued now, finished one by one so that long windows never pile up."""
        with self._lock:
            dropped, self._dropped = self._dropped, {}
        for notice, count in dropped.values():
            yield finish(
                notice._replace(attributes={**notice.attributes, names.DROPPED_COUNT: count})
            )
        for record in (*taken, *self._take_all()):
            if isinstance(record, threading.Event):
                waiting.append(record)
            else:
                with guard:
                    yield finish(record)

    def _take_all(self) -> Iterator[Record | threading.Event]:
        for _ in range(min(self._queue.qsize(), MAX_QUEUED + 1000)):
            try:
                record = self._queue.get_nowait()
            except queue.Empty:
                return
            if record is None:
                return self._queue.put(None)
            yield record

    def _drop(self, record: Record) -> None:
        warn_once("spans are made faster than they can be encoded, and some are dropped")
        context = record.span.context if isinstance(record, EndedSpan) else record.context
        reason = {names.REASON: "the queue was full"}
        notice = Event(names.DROPPED, time.time_ns(), context, reason, record.resource, True)
        with self._lock:
            if context.trace_id in self._dropped or len(self._dropped) < MAX_QUEUED:
                notice, count = self._dropped.get(context.trace_id, (notice, 0))
                self._dropped[context.trace_id] = (notice, count + 1)


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """By size, which the SDK's own processor ignores. A larger item goes alone."""
    batch: list[Item] = []
    total = 0
    for item in items:
        size = size_of(item)
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


_pipelines: weakref.WeakSet[Pipeline] = weakref.WeakSet()


def _multiprocessing_worker() -> Any:
    module = sys.modules.get("multiprocessing")
    return module.current_process() if module and module.parent_process() else None


def _after_fork() -> None:
    for pipeline in _pipelines:
        pipeline._reset()  # what was queued is the parent's to send
        pipeline._forked = True
        for destination in pipeline._destinations:
            destination.after_fork()


def _at_exit() -> None:
    from handspan._control.run import cut_off_open_agents

    with guard:
        cut_off_open_agents()
        for pipeline in list(_pipelines):
            pipeline.flush(0 if pipeline._retired else EXIT_SECONDS)


atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
