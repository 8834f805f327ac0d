"""Sends to a collector on a thread of its own, by way of the spool when it is down or slow."""

from __future__ import annotations

import shlex
import threading
import time
from collections import deque
from collections.abc import Sequence
from urllib.parse import urlsplit

from opentelemetry import context as otel_context

from handspan._export.exporters import SENDER_THREAD, TOO_LARGE, Exporters
from handspan._export.items import Item, SpanItem, loss_notices, size_of, without_content
from handspan._export.pipeline import batches
from handspan._export.spool import Spool
from handspan._guard import guard, warn_once

MAX_WAITING_BYTES = 32_000_000
_FIRST_RETRY_SECONDS = 0.5
_IDLE_SECONDS = 15.0  # the longest wait between retries, and between looks at the spool


class Outbox:
    _sending: list[Item]

    def __init__(self, endpoint: str | None) -> None:
        self._endpoint = endpoint
        self._retired = False
        self._exporters: Exporters | None = Exporters(endpoint)
        self._address = self._exporters.address
        # For warnings, which must not show a password in the address.
        self._host = urlsplit(self._address).netloc.rpartition("@")[2] or self._address
        self._reset()
        if self._spool.files():
            self._start()

    def accept(self, items: Sequence[Item]) -> None:
        size = sum(map(size_of, items))
        with self._changed:
            has_room = not self._waiting or self._waiting_bytes + size <= MAX_WAITING_BYTES
            if has_room and not self._down and self._start():
                self._waiting.append(items)
                self._waiting_bytes += size
                self._changed.notify_all()
                return
        self._spool.write(items)
        self._wake_for_spool()

    def flush(self, timeout: float, *, retry: bool) -> bool:
        spooled = retry and bool(self._spool.files())
        with self._changed:
            if spooled and self._start():
                self._spool_due = 0.0
                self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_settled(spooled), timeout)
            # A batch in flight may yet arrive. The collector ignores the second copy.
            unsent = [*self._sending, *self._take_waiting()]
            self._sending = []
        for batch in batches(unsent):
            self._spool.write(batch)
        if unsent:
            self._wake_for_spool()
            if retry:
                self._warn_of_spooling("is slow to answer")
        return not (unsent or self._spool.has_failed or self._spool.files())

    def after_fork(self) -> None:
        self._exporters = None  # their connections are the parent's
        self._reset()

    def retire(self) -> None:
        with self._changed:
            self._retired = True
            self._changed.notify_all()

    def _reset(self) -> None:
        self._spool = Spool(self._address)
        self._changed = threading.Condition()
        self._waiting: deque[Sequence[Item]] = deque()
        self._waiting_bytes = 0
        self._sending = []
        self._running = self._down = self._draining = False
        self._spool_due = 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def _start(self) -> bool:
        with self._changed:
            if not self._running:
                try:
                    threading.Thread(target=self._run, name=SENDER_THREAD, daemon=True).start()
                except RuntimeError:  # the interpreter is shutting down
                    return False
                self._running = True
        return True

    def _wake_for_spool(self) -> None:
        with self._changed:
            if self._start() and not self._down:
                self._spool_due = 0.0
                self._changed.notify_all()

    def _is_settled(self, with_spool: bool) -> bool:
        spool_pending = with_spool and self._running and (self._draining or not self._spool_due)
        return not (self._waiting or self._sending or spool_pending)

    def _take_waiting(self) -> list[Item]:
        items = [item for batch in self._waiting for item in batch]
        self._waiting.clear()
        self._waiting_bytes = 0
        return items

    def _run(self) -> None:
        # Else an instrumented HTTP client would trace each export, and so on without end.
        suppress = otel_context._SUPPRESS_INSTRUMENTATION_KEY
        otel_context.attach(otel_context.set_value(suppress, True, otel_context.Context()))
        while True:
            with self._changed:
                self._sending, self._draining = [], False
                self._changed.notify_all()
                while not self._waiting and (wait := self._spool_due - time.monotonic()) > 0:
                    if self._retired:
                        self._running = False
                        return
                    self._changed.wait(wait)
                items = self._sending = self._take_waiting()
                if draining := time.monotonic() >= self._spool_due:
                    self._draining, self._spool_due = True, time.monotonic() + _IDLE_SECONDS
            with guard:
                unsent = self._send(items)
                for batch in batches(unsent):
                    self._spool.write(batch)
                if draining and not unsent:
                    self._send_oldest_file()

    def _send_oldest_file(self) -> None:
        """One at a time, so that new records need not wait for a long backlog."""
        files = self._spool.files()
        if not files:
            self._down = False
            return
        path, items = self._spool.take(files[0])
        if not self._send(items):
            path.unlink(missing_ok=True)
            self._spool_due = 0.0

    def _send(self, items: Sequence[Item]) -> list[Item]:
        """Returns those to try again later."""
        logs = [item for item in items if not isinstance(item, SpanItem)]
        spans = [item for item in items if isinstance(item, SpanItem)]
        pending = deque([*batches(logs), *batches(spans)])
        while pending:
            if not self._send_batch(pending[0]):
                self._down = True
                self._spool_due = time.monotonic() + self._retry_seconds
                self._retry_seconds = min(2 * self._retry_seconds, _IDLE_SECONDS)
                return [item for batch in pending for item in batch]
            self._down, self._retry_seconds = False, _FIRST_RETRY_SECONDS
            pending.popleft()
        return []

    def _send_batch(self, items: Sequence[Item], *, shrunk: bool = False) -> bool:
        """False if a later attempt may work."""
        self._exporters = self._exporters or Exporters(self._endpoint)
        status = self._exporters.export(items)
        of_spans = isinstance(items[0], SpanItem)
        if status == 200:
            return True
        if status == TOO_LARGE and len(items) > 1:
            half = len(items) // 2
            return self._send_batch(items[:half]) and self._send_batch(items[half:])
        if status == TOO_LARGE and not shrunk:
            warn_once("a span is too large for %s, and is sent without its content", self._host)
            return self._send_batch([without_content(items[0])], shrunk=True)
        if of_spans and status in (400, TOO_LARGE, 422):
            warn_once("%s refused spans with HTTP %d, and they are dropped", self._host, status)
            reason = f"the collector answered {status}"
            return self._send_batch(loss_notices(items, reason, time.time_ns()))
        if not of_spans and status in (400, 404, 405, TOO_LARGE, 422, 501):
            warn_once("%s refused events with HTTP %d, and they are dropped", self._host, status)
            return True
        self._warn_of_spooling(_trouble(status))
        return False

    def _warn_of_spooling(self, trouble: str) -> None:
        warn_once(
            "%s %s. Spans are kept on disk, and sent only while this or a later run is going. "
            "To bring them in yourself: handspan import %s",
            self._host,
            trouble,
            shlex.quote(str(self._spool.folder)),
        )


def _trouble(status: int | None) -> str:
    if status is None:
        return "does not answer (is `handspan serve` running?)"
    if status in (401, 403):
        return f"answers HTTP {status} (set HANDSPAN_TOKEN)"
    if status in (404, 405):
        return (
            f"answers HTTP {status} (is that the OTLP/HTTP address that `handspan serve` prints?)"
        )
    return f"answers HTTP {status}"
