import os

import pytest
from opentelemetry.sdk.resources import Resource

from handspan import _guard
from handspan._recording.capture import MemorySink
from handspan._recording.recorder import Recorder, private_tracer, recording_with
from tests.shim.support import Collector, Programs, Recorded


@pytest.fixture(autouse=True)
def strict(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("HANDSPAN_", "OTEL_", "TRACEPARENT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HANDSPAN_STRICT", "1")
    monkeypatch.setenv("HANDSPAN_SPOOL", str(tmp_path / "spool"))
    monkeypatch.setattr(_guard, "_said", set())


@pytest.fixture
def recorded():
    """Like `handspan.capture`, but it leaves this process's global tracer provider alone."""
    sink, resource = MemorySink(), Resource({})
    with recording_with(Recorder(sink=sink, tracer=private_tracer(resource), resource=resource)):
        yield Recorded(sink.captured.to_json_lines)


@pytest.fixture
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture
def programs(tmp_path):
    return Programs(tmp_path)
