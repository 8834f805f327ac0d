"""Decode, redact and store export requests, whichever transport brought them."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from http import HTTPStatus
from queue import SimpleQueue
from typing import TypeAlias

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.protobuf import ProtobufDecoder
from handspan_collector.otlp.records import Decoded, MalformedError, Signal
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.server.budget import Budget
from handspan_collector.server.compression import decompress
from handspan_collector.server.parts import check_parts
from handspan_collector.server.refusals import RefusedError, try_again

Sink: TypeAlias = Callable[[Batch], object]
OnRejected: TypeAlias = Callable[[str, int], object]

_COMMIT_BYTES = 16 * 2**20

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Export:
    signal: Signal
    body: bytes
    is_json: bool = False
    encoding: str = ""


@dataclass(slots=True)
class Totals:
    """Since the start of this process."""

    spans: int = 0
    logs: int = 0
    bytes: int = 0
    rejected: Counter[str] = field(default_factory=Counter)  # records, by reason
    requests: Counter[tuple[str, int]] = field(default_factory=Counter)  # by transport and status


_Reply: TypeAlias = "Future[Message]"


class Ingest:
    """One thread does the work, so memory is bounded and the sink is never called twice at once.

    Requests that are waiting together share one commit.
    """

    def __init__(self, sink: Sink, redactor: Redactor, on_rejected: OnRejected | None) -> None:
        self.budget = Budget()
        self.totals = Totals()
        self.fault: str | None = None  # why the last write failed
        self._sink = sink
        self._on_rejected = on_rejected
        self._json, self._protobuf = JsonDecoder(redactor), ProtobufDecoder(redactor)
        self._queue: SimpleQueue[tuple[Export, _Reply] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="ingest", daemon=True)
        self._thread.start()

    async def accept(self, export: Export) -> Message:
        """Return the OTLP response once the sink has, or raise `RefusedError`."""
        reply: _Reply = Future()
        self._queue.put((export, reply))
        return await asyncio.wrap_future(reply)

    def note_request(self, transport: str, refusal: RefusedError | None) -> None:
        """Count a request. Few senders show why they were refused, so the first is logged."""
        key = transport, refusal.status if refusal else HTTPStatus.OK
        self.totals.requests[key] += 1
        if refusal and (count := self.totals.requests[key]) in (1, 10, 100, 1000, 10_000):
            times = f" ({count:,} times so far)" if count > 1 else ""
            _log.warning("refused an export with status %d%s: %s", refusal.status, times, refusal)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        waiting: list[tuple[Export, _Reply, Decoded]] = []
        size = 0
        while job := self._queue.get():
            export, reply = job
            if reply.set_running_or_notify_cancel():
                try:
                    body = decompress(export.body, export.encoding)
                    size += len(body)
                    waiting.append((export, reply, self._decode(export, body)))
                except Exception as error:
                    reply.set_exception(_refusal(error))
            if size >= _COMMIT_BYTES or self._queue.empty():
                self._commit(waiting)
                self.totals.bytes += size
                waiting, size = [], 0
        self._commit(waiting)

    def _decode(self, export: Export, body: bytes) -> Decoded:
        check_parts(body, export.signal, is_json=export.is_json)
        return (self._json if export.is_json else self._protobuf).decode(body, export.signal)

    def _commit(self, waiting: list[tuple[Export, _Reply, Decoded]]) -> None:
        batch = Batch(
            [span for *_, decoded in waiting for span in decoded.spans],
            [log for *_, decoded in waiting for log in decoded.logs],
        )
        try:
            if batch.spans or batch.logs:
                self._sink(batch)
                self.fault = None
        except Exception as error:
            if len(waiting) == 1:
                refusal = _refusal(error)
                self.fault = str(refusal)
                waiting[0][1].set_exception(refusal)
                return
            for each in waiting:  # so that one request cannot fail the others
                self._commit([each])
            return
        self.totals.spans += len(batch.spans)
        self.totals.logs += len(batch.logs)
        for export, reply, decoded in waiting:
            self._count_rejected(decoded)
            reply.set_result(_response(export.signal, decoded))

    def _count_rejected(self, decoded: Decoded) -> None:
        for reason, count in decoded.rejected.items():
            if reason not in self.totals.rejected:
                _log.warning("leaving out records where %s", reason)
            self.totals.rejected[reason] += count
            try:
                if self._on_rejected:
                    self._on_rejected(reason, count)
            except Exception as error:
                _log.warning("could not count rejected records: %s", error)


def _refusal(error: Exception) -> RefusedError:
    if isinstance(error, RefusedError):
        return RefusedError(error.status, str(error))
    if isinstance(error, MalformedError):
        return RefusedError(HTTPStatus.BAD_REQUEST, str(error))
    if isinstance(error, HandspanError):
        return try_again(str(error))
    # Never 500: senders drop the batch on it.
    _log.error("could not store a batch", exc_info=error)
    return try_again("the batch could not be stored; see the collector's log")


def _response(signal: Signal, decoded: Decoded) -> Message:
    if not (count := decoded.rejected.total()):
        return ExportTraceServiceResponse()  # every signal's empty response is the same
    causes = decoded.describe_rejected()
    if signal == "logs":
        logs = ExportLogsPartialSuccess(rejected_log_records=count, error_message=causes)
        return ExportLogsServiceResponse(partial_success=logs)
    spans = ExportTracePartialSuccess(rejected_spans=count, error_message=causes)
    return ExportTraceServiceResponse(partial_success=spans)
