"""Google's Agent Development Kit, in its current schema and its legacy one."""

from __future__ import annotations

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.responses import finish_reason, read_usage
from handspan_collector.dialects.values import dig, mapping, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

_PREFIX = "gcp.vertex.agent."
_SWITCHED_OFF = (None, "{}")


def _matches(span: Span) -> bool:
    return span.source.scope_name == "gcp.vertex.agent"


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    if reading.role is SpanRole.TOOL:
        if reading.name == "(merged tools)":  # it follows each parallel batch, and is no call
            reading.role = SpanRole.PLUMBING
        if (given := attributes.get(_PREFIX + "tool_call_args")) not in _SWITCHED_OFF:
            reading.input = text(given)
        if (made := attributes.get(_PREFIX + "tool_response")) not in _SWITCHED_OFF:
            reading.output = result_text(made)
    elif reading.role is SpanRole.MODEL:
        request = mapping(attributes.get(_PREFIX + "llm_request"))
        if window := content.messages(request.get("contents")):
            reading.window = content.system(dig(request, "config", "system_instruction")) + window
            reading.tools = content.tools(dig(request, "config", "tools"))
        if response := mapping(attributes.get(_PREFIX + "llm_response")):
            reading.reply = content.reply(response.get("content"))
            reading.finish_reason = finish_reason(response.get("finish_reason"))
            read_usage(reading, response.get("usage_metadata"))


DIALECT = Dialect(
    name="google-adk",
    matches=_matches,
    read=_read,
    session_keys=(_PREFIX + "session_id",),
    advice={
        "no-content": "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY; with the "
        "legacy schema, leave ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS on.",
    },
)
