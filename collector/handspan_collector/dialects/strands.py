"""Strands Agents' own instrumentation, which keeps content in span events."""

from __future__ import annotations

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.values import text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole


def _matches(span: Span) -> bool:
    return span.source.scope_name.startswith("strands")


def _read(reading: Reading, content: Content) -> None:
    reading.provider = None  # it names the framework
    if reading.role is SpanRole.AGENT:
        # An agent that is called again reports the total of all its invocations so far.
        reading.input_tokens = reading.output_tokens = None
        reading.cache_read_tokens = reading.cache_write_tokens = None
    elif reading.role is SpanRole.TOOL:
        reading.failed = (
            reading.failed or reading.span.attributes.get("gen_ai.tool.status") == "error"
        )
        for event in reading.events:
            if event.name == "gen_ai.tool.message":
                reading.input = text(event.attributes.get("content"))
            elif event.name == "gen_ai.choice":
                reading.output = result_text(event.attributes.get("message"))


DIALECT = Dialect(
    name="strands",
    matches=_matches,
    read=_read,
    advice={
        "dropped-data": "Strands writes one event for each message. Set "
        "OTEL_SPAN_EVENT_COUNT_LIMIT=10000, or "
        "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental.",
    },
)
