"""OpenLLMetry: the GenAI conventions, with `traceloop.*` attributes for its decorators."""

from __future__ import annotations

from typing import Any

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.values import dig, label, parsed, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

PROPERTIES = "traceloop.association.properties."


def _matches(span: Span) -> bool:
    return "traceloop.span.kind" in span.attributes or "traceloop.workflow.name" in span.attributes


def entity_input(span: Span) -> Any:
    """What the function was called with."""
    given = parsed(span.attributes.get("traceloop.entity.input"))
    if not isinstance(given, dict):
        return given
    if "args" in given:
        return given.get("kwargs") or dig(given, "args", 0)
    return given.get("inputs") or given.get("input_str", given)


def entity_output(span: Span) -> Any:
    made = span.attributes.get("traceloop.entity.output")
    found = parsed(made)
    if isinstance(found, dict) and "kwargs" in found:
        return found.get("outputs", found.get("output"))
    return made


def _read(reading: Reading, content: Content) -> None:
    span = reading.span
    kind = span.attributes.get("traceloop.span.kind")
    name = label(span.attributes.get("traceloop.entity.name"))
    if kind == "agent":
        reading.role, reading.name = SpanRole.AGENT, reading.name or name
        reading.input = reading.input or content.task(entity_input(span))
        reading.output = reading.output or content.answer(entity_output(span))
    elif kind == "tool":
        reading.role, reading.name = SpanRole.TOOL, name or reading.name
        reading.input = text(entity_input(span)) or reading.input
        reading.output = result_text(entity_output(span)) or reading.output


DIALECT = Dialect(
    name="openllmetry",
    matches=_matches,
    read=_read,
    session_keys=(f"{PROPERTIES}session_id", f"{PROPERTIES}thread_id"),
    advice={"no-content": "Set TRACELOOP_TRACE_CONTENT=true."},
)
