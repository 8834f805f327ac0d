"""Mastra's OpenTelemetry exporter: the GenAI conventions, with the replies on spans of its own."""

from __future__ import annotations

from collections.abc import Sequence

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.values import mapping, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole


def _matches(span: Span) -> bool:
    return "mastra.span.type" in span.attributes


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    if reading.role is SpanRole.AGENT:
        outcome = mapping(attributes.get("mastra.agent_run.output"))
        reading.input = content.task(attributes.get("mastra.agent_run.input")) or reading.input
        reading.output = text(outcome.get("object") or outcome.get("text")) or reading.output
    elif reading.role is SpanRole.TOOL and "subAgentThreadId" in (
        result := mapping(reading.output)
    ):
        reading.output = text(result.get("text"))


def _arrange(readings: Sequence[Reading], content: Content) -> None:
    for call in readings:
        if call.role is SpanRole.MODEL and call.reply is None and call.parent:
            step = mapping(call.parent.span.attributes.get("mastra.model_step.output"))
            entry = {"content": step.get("text"), "tool_calls": step.get("toolCalls")}
            call.reply = content.reply({"role": "assistant", **entry}) if step else None
            # It records a preview, in which tool calls and their results are elided.
            call.window_is_cut = any(message.role == "tool" for message in call.window or ())


DIALECT = Dialect(name="mastra", matches=_matches, read=_read, arrange=_arrange)
