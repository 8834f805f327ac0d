"""Spans and log records as they were sent, less their secrets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

STATUS_ERROR = 2
TRANSCRIPT_SCOPE = "handspan.transcripts"  # of the spans that are made from a transcript


@dataclass(frozen=True, slots=True)
class JsonArray:
    """A string attribute that holds a JSON array, kept as the text of each element.

    A model call repeats its whole history, so sharing the elements between spans keeps a run
    linear in size. `str()` gives back the original string, to the byte.
    """

    items: tuple[str, ...]
    separator: str = ","

    def __str__(self) -> str:
        return f"[{self.separator.join(self.items)}]"


Value: TypeAlias = (
    "str | bool | int | float | bytes | JsonArray | list[Value] | dict[str, Value] | None"
)
Attributes: TypeAlias = Mapping[str, Value]
SpanKey: TypeAlias = tuple[str, str]  # trace id, span id


@dataclass(frozen=True, slots=True)
class Source:
    """The resource and instrumentation scope that sent a record. Records share one instance."""

    resource: Attributes = field(default_factory=dict)
    scope_name: str = ""
    scope_version: str = ""
    scope_attributes: Attributes = field(default_factory=dict)
    resource_schema_url: str = ""
    scope_schema_url: str = ""


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    time_ns: int
    attributes: Attributes = field(default_factory=dict)
    dropped_attributes: int = 0


@dataclass(frozen=True, slots=True)
class Link:
    trace_id: str
    span_id: str
    attributes: Attributes = field(default_factory=dict)
    trace_state: str = ""
    flags: int = 0
    dropped_attributes: int = 0


@dataclass(frozen=True, slots=True)
class Span:
    """Ids are lower-case hex. A root's `parent_id` is None."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: Attributes = field(default_factory=dict)
    source: Source = field(default_factory=Source)
    kind: int = 0
    status_code: int = 0
    status_message: str = ""
    events: Sequence[Event] = ()
    links: Sequence[Link] = ()
    dropped_attributes: int = 0
    dropped_events: int = 0
    dropped_links: int = 0
    trace_state: str = ""
    flags: int = 0


@dataclass(frozen=True, slots=True)
class LogRecord:
    """A record that belongs to no trace has an empty `trace_id`."""

    trace_id: str
    span_id: str
    time_ns: int
    event_name: str = ""
    body: Value = None
    attributes: Attributes = field(default_factory=dict)
    source: Source = field(default_factory=Source)
    observed_ns: int = 0
    severity_number: int = 0
    severity_text: str = ""
    dropped_attributes: int = 0
    flags: int = 0


@dataclass(frozen=True, slots=True)
class Batch:
    """Records of any number of traces, in order of arrival. It may hold duplicates."""

    spans: Sequence[Span] = ()
    logs: Sequence[LogRecord] = ()
    # (trace id, span id) of spans that arrived again with other content, and were not kept.
    conflicts: Sequence[tuple[str, str]] = ()


def session_id_on(span: Span) -> str | None:
    """The session or conversation id that this span itself carries."""
    for key in ("gen_ai.conversation.id", "session.id"):
        if isinstance(value := span.attributes.get(key), str | int) and value != "":
            return str(value)
    return None
