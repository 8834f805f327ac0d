"""The Vercel AI SDK: the GenAI conventions from version 7, and its older `ai.*` spans."""

from __future__ import annotations

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.responses import finish_reason
from handspan_collector.dialects.values import count, first, label, parsed, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

_AGENTS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")
_ANSWER = ("ai.response.text", "ai.response.object")
_CACHE_READ = ("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens")


def _matches(span: Span) -> bool:
    return "ai.operationId" in span.attributes or span.source.scope_name == "gen_ai"


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    operation = label(attributes.get("ai.operationId")) or ""
    if operation in _AGENTS:
        reading.role = SpanRole.AGENT
        reading.name = label(attributes.get("ai.telemetry.functionId"))
        reading.input = content.task(attributes.get("ai.prompt"))
        reading.output = text(first(attributes, _ANSWER))
    elif operation == "ai.toolCall":
        reading.role = SpanRole.TOOL
        reading.name = label(attributes.get("ai.toolCall.name"))
        reading.call_id = label(attributes.get("ai.toolCall.id"))
        reading.input = text(first(attributes, ("ai.toolCall.args", "ai.toolCall.input")))
        reading.output = result_text(
            first(attributes, ("ai.toolCall.result", "ai.toolCall.output"))
        )
    elif operation.endswith((".doGenerate", ".doStream")):
        _read_model_call(reading, content)


def _read_model_call(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    reading.role = SpanRole.MODEL
    reading.model = reading.model or label(attributes.get("ai.model.id"))
    reading.window = content.messages(attributes.get("ai.prompt.messages"))
    reading.tools = content.tools(attributes.get("ai.prompt.tools"))
    said, calls = text(first(attributes, _ANSWER)), parsed(attributes.get("ai.response.toolCalls"))
    if said is not None or calls:
        reading.reply = content.reply({"role": "assistant", "content": said, "tool_calls": calls})
    reading.finish_reason = finish_reason(attributes.get("ai.response.finishReason"))
    if reading.input_tokens is None:
        reading.input_tokens = count(
            first(attributes, ("ai.usage.inputTokens", "ai.usage.promptTokens"))
        )
        reading.output_tokens = count(
            first(attributes, ("ai.usage.outputTokens", "ai.usage.completionTokens"))
        )
    reading.cache_read_tokens = count(first(attributes, _CACHE_READ))
    reading.cache_write_tokens = count(
        attributes.get("ai.usage.inputTokenDetails.cacheWriteTokens")
    )
    reading.reasoning_tokens = count(attributes.get("ai.usage.reasoningTokens"))


DIALECT = Dialect(
    name="vercel-ai",
    matches=_matches,
    read=_read,
    session_keys=("ai.telemetry.metadata.sessionId",),
    advice={"no-content": "Leave recordInputs and recordOutputs on in the telemetry options."},
)
