"""Pydantic AI's own instrumentation."""

from __future__ import annotations

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.values import label, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole


def _matches(span: Span) -> bool:
    return span.source.scope_name == "pydantic-ai"


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    if reading.role is SpanRole.TOOL:
        if "tool_arguments" in attributes:  # before instrumentation version 3
            reading.input = text(attributes["tool_arguments"])
            reading.output = result_text(attributes.get("tool_response"))
    elif name := label(attributes.get("agent_name")):
        reading.role, reading.name = SpanRole.AGENT, name
        reading.output = text(attributes.get("final_result"))
        reading.output_is_exact = reading.output is not None


DIALECT = Dialect(
    name="pydantic-ai",
    matches=_matches,
    read=_read,
    session_keys=("pydantic_ai.root_conversation_id",),
    advice={"no-content": "Use InstrumentationSettings(include_content=True)."},
)
