"""What the caller leaves for a sink: cheap to make now, and turned into SDK data later."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.trace import SpanContext

# A value may be a function, which is called off the caller's thread. None is left out.
LateAttributes = Mapping[str, Any | Callable[[], Any]]


class EndedSpan(NamedTuple):
    span: ReadableSpan
    attributes: LateAttributes  # besides the span's own
    resource: Resource
    content: bool


class Event(NamedTuple):
    name: str
    time_ns: int
    context: SpanContext
    attributes: LateAttributes
    resource: Resource
    content: bool


Record = EndedSpan | Event


class Sink(Protocol):
    def put(self, record: Record) -> None:
        """Returns at once. Safe from any thread, and from a finaliser."""

    def flush(self, timeout: float) -> bool:
        """Whether all that was put has reached its destination."""

    def checkpoint(self) -> None:
        """No span is open in this process, which may now be ended without warning."""
