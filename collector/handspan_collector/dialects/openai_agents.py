"""The OpenAI Agents SDK, through OpenInference or the GenAI instrumentor."""

from __future__ import annotations

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

_TRANSFER = "handoff to "


def _matches(span: Span) -> bool:
    return span.source.scope_name.endswith(("openai_agents", "openai-agents", "openai.agents"))


def _read(reading: Reading, content: Content) -> None:
    name = reading.span.name
    if reading.role is SpanRole.TOOL and name.startswith(_TRANSFER):
        reading.transfers_to = name.removeprefix(_TRANSFER)
        reading.name = f"transfer_to_{reading.transfers_to}"
        reading.input = reading.output = None  # they hold only the two agents' names


DIALECT = Dialect(
    name="openai-agents",
    matches=_matches,
    read=_read,
    advice={
        "no-content": "Leave RunConfig.trace_include_sensitive_data on, and with the GenAI "
        "instrumentors set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY.",
        "no-usage": "Pass ModelSettings(include_usage=True) when you stream.",
        "no-model-calls": "Add opentelemetry-instrumentation-genai-openai, which records them.",
    },
)
