"""Recording into memory, for tests."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from handspan._recording.configure import describe_process
from handspan._recording.recorder import Recorder, private_tracer, process, recording_with
from handspan._recording.records import Record


class Capture:
    """The spans that ended, and the events that happened, inside a `capture` block."""

    def __init__(self) -> None:
        self._records: list[Record] = []

    def to_json_lines(self) -> bytes:
        """OTLP/JSON, as `handspan show` reads it. Secrets are not yet redacted."""
        from handspan._export.items import finish
        from handspan._export.otlp_json import to_json_lines

        return to_json_lines([finish(record) for record in tuple(self._records)])


class MemorySink:
    def __init__(self) -> None:
        self.captured = Capture()

    def put(self, record: Record) -> None:
        self.captured._records.append(record)

    def flush(self, timeout: float) -> bool:
        return True

    def checkpoint(self) -> None:
        pass


@contextmanager
def capture(*, case: str | None = None) -> Iterator[Capture]:
    """Keeps what every thread and instrumentor records in memory, and sends none of it.

    It needs no `configure`, and outlasts one. Root spans with no case of their own get `case`.
    """
    from handspan._recording.foreign import watch_application

    resource = process.configured.resource if process.configured else describe_process()
    watch_application(resource)
    sink = MemorySink()
    tracer = private_tracer(resource)
    with recording_with(Recorder(sink=sink, tracer=tracer, resource=resource, case=case)):
        yield sink.captured
