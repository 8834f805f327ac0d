"""Where spans and events go, and which recorder is in use."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handspan import conventions as names

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import SpanLimits
    from opentelemetry.sdk.trace.id_generator import IdGenerator
    from opentelemetry.trace import Tracer

    from handspan._recording.records import Sink


@dataclass(frozen=True, kw_only=True)
class Recorder:
    sink: Sink
    tracer: Tracer
    resource: Resource
    content: bool = True
    shared: bool = False  # the tracer is the application's, so its processors see our spans
    case: str | None = None
    standalone: bool = False  # takes no parent and no case from the environment
    clock: Callable[[], int] = time.time_ns


@dataclass
class _Process:
    configured: Recorder | None = None
    override: Recorder | None = None
    enforce: bool = False
    was_configured: bool = False


process = _Process()


def active_recorder() -> Recorder | None:
    """None when nothing is recorded. Policies hold all the same."""
    if not (process.override or process.was_configured) and os.environ.get("HANDSPAN_ENDPOINT"):
        from handspan._recording.configure import configure

        configure()
    return process.override or process.configured


@contextmanager
def recording_with(recorder: Recorder) -> Iterator[None]:
    """For every thread, in place of whatever `configure` set or sets meanwhile."""
    previous, process.override = process.override, recorder
    try:
        yield
    finally:
        process.override = previous


def private_tracer(resource: Resource, ids: IdGenerator | None = None) -> Tracer:
    """Out of reach of the application's sampler, limits and exporters."""
    from opentelemetry.sdk.trace import TracerProvider, sampling

    provider = TracerProvider(
        sampler=sampling.ALWAYS_ON,
        resource=resource,
        shutdown_on_exit=False,
        id_generator=ids,
        span_limits=no_limits(),
    )
    return provider.get_tracer(names.SCOPE)


def no_limits() -> SpanLimits:
    from opentelemetry.sdk.trace import SpanLimits

    return SpanLimits(*[SpanLimits.UNSET] * 8)
