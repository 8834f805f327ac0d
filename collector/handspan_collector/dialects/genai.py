"""The OpenTelemetry GenAI conventions, old and new, with content in attributes, events or logs."""

from __future__ import annotations

import re
from typing import Any

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content, join_reply, last_text, read_all
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.flattened import entries_in, messages_in, numbered_lists
from handspan_collector.dialects.forms import read_message
from handspan_collector.dialects.hosted import note_hosted_calls
from handspan_collector.dialects.responses import finish_reason
from handspan_collector.dialects.values import amount, count, dig, first, label, parsed, text
from handspan_collector.model.messages import Message
from handspan_collector.model.raw import Attributes, Event, JsonArray, Span
from handspan_collector.model.session import SpanRole

_ROLES = {
    **dict.fromkeys(("chat", "text_completion", "generate_content"), SpanRole.MODEL),
    **dict.fromkeys(("chat.completions", "chat.streaming_completions"), SpanRole.MODEL),
    **dict.fromkeys(("completion", "text.completions", "responses"), SpanRole.MODEL),
    "invoke_agent": SpanRole.AGENT,
    "execute_tool": SpanRole.TOOL,
}
_NO_CALL = re.compile("agent|workflow|step|task|cycle|plan|memory|embed|retriev|rerank|eval")
_MARKS = frozenset(
    f"gen_ai.{name}"
    for name in (
        *("operation.name", "system", "provider.name", "request.model", "tool.name"),
        *("usage.input_tokens", "usage.prompt_tokens"),
    )
)


def _usage_keys(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.usage.{name}" for name in names)


_INPUT = _usage_keys("input_tokens", "prompt_tokens")
_OUTPUT = _usage_keys("output_tokens", "completion_tokens")
_CACHE_READ = _usage_keys(
    *("cache_read.input_tokens", "cache_read_input_tokens", "cache_read_tokens"),
    *("details.cache_read_tokens", "input_tokens.cached", "cached_input_tokens"),
)
_CACHE_WRITE = _usage_keys(
    *("cache_write.input_tokens", "cache_creation.input_tokens", "cache_write_input_tokens"),
    *("cache_creation_input_tokens", "cache_write_tokens", "input_tokens.cache_write"),
)
_REASONING = _usage_keys("reasoning.output_tokens", "reasoning_tokens", "details.reasoning_tokens")
_COST = ("gen_ai.usage.cost", "operation.cost", "gen_ai.cost.total_cost")
_MODEL = ("gen_ai.response.model", "gen_ai.request.model")
_PROVIDER = ("gen_ai.provider.name", "gen_ai.system")
_DETAILS_EVENTS = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)
_MESSAGE_EVENTS = {f"gen_ai.{r}.message": r for r in ("system", "user", "assistant", "tool")}
_PARTIAL_WINDOW = "handspan.window.partial"  # set on spans that are made from a transcript
_LAST_FINISH_REASON = re.compile(r', ?"finish_reason": ?"([\w.-]+)"}$')
_FLATTENED = frozenset(
    f"gen_ai.{name}.0.{field}" for name in ("prompt", "completion") for field in ("role", "content")
)
_CHOICE = "gen_ai.choice"


def _matches(span: Span) -> bool:
    return "gen_ai.operation.name" in span.attributes or not _MARKS.isdisjoint(span.attributes)


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    for event in reading.events:
        if event.name in _DETAILS_EVENTS:
            attributes = {**event.attributes, **attributes}
    reading.agent_name = label(attributes.get("gen_ai.agent.name"))
    role = reading.role = _role(reading.span, attributes)
    if role is SpanRole.MODEL:
        _read_model_call(reading, attributes, content)
    elif role is SpanRole.TOOL:
        _read_tool(reading, attributes, content)
    elif role is SpanRole.AGENT:
        _read_agent(reading, attributes, content)
    else:
        reading.name = label(attributes.get("gen_ai.workflow.name"))


def _role(span: Span, attributes: Attributes) -> SpanRole:
    if operation := label(attributes.get("gen_ai.operation.name")):
        if (role := _ROLES.get(operation)) is not None:
            return role
        # The conventions allow an operation of the sender's own, such as `stream_text`.
        generates = first(attributes, _MODEL) is not None and count(first(attributes, _OUTPUT))
        is_call = generates and not _NO_CALL.search(operation)
        return SpanRole.MODEL if is_call else SpanRole.PLUMBING
    if (role := _ROLES.get(span.name.partition(" ")[0])) is not None:
        return role
    if "gen_ai.tool.name" in attributes:
        return SpanRole.TOOL
    is_call = first(attributes, _MODEL + _INPUT) is not None and "embed" not in span.name.lower()
    return SpanRole.MODEL if is_call else SpanRole.PLUMBING


def _read_model_call(reading: Reading, attributes: Attributes, content: Content) -> None:
    _read_usage(reading, attributes)
    _read_messages(reading, attributes, content)
    reading.tools = content.tools(attributes.get("gen_ai.tool.definitions")) or reading.tools
    reasons = first(attributes, ("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason"))
    reading.finish_reason = finish_reason(reasons) or reading.finish_reason


def _read_usage(reading: Reading, attributes: Attributes) -> None:
    reading.model = label(first(attributes, _MODEL))
    reading.provider = label(first(attributes, _PROVIDER))
    reading.input_tokens = count(first(attributes, _INPUT))
    reading.output_tokens = count(first(attributes, _OUTPUT))
    reading.cache_read_tokens = count(first(attributes, _CACHE_READ))
    reading.cache_write_tokens = count(first(attributes, _CACHE_WRITE))
    reading.reasoning_tokens = count(first(attributes, _REASONING))
    if (cost := first(attributes, _COST)) is not None:
        reading.cost_usd = amount(cost)


def _read_messages(reading: Reading, attributes: Attributes, content: Content) -> None:
    given = first(attributes, ("gen_ai.input.messages", "gen_ai.prompt"))
    made = first(attributes, ("gen_ai.output.messages", "gen_ai.completion"))
    if (count(attributes.get("gen_ai.request.choice.count")) or 1) > 1:
        choices = parsed(made)
        made = choices[:1] if isinstance(choices, list) else made
    window = content.messages(given)
    output, reading.finish_reason = _read_output(made, content)
    reply = join_reply(output)
    if output and output[0].role == "tool":
        note_hosted_calls(reading, output)
    reading.is_damaged = _is_cut_json(given, window) or _is_cut_json(made, reply)
    if window is None and reading.events:
        window, reply = _read_events(reading, content, reply)
    if window is None and reply is None and not _FLATTENED.isdisjoint(attributes):
        lists = numbered_lists(attributes)
        window = messages_in(lists, "gen_ai.prompt", content)
        reply = join_reply(messages_in(lists, "gen_ai.completion", content) or ())
        reading.tools = content.tools(entries_in(lists, "llm.request.functions"))
        reading.finish_reason = finish_reason(attributes.get("gen_ai.completion.0.finish_reason"))
        reading.window_is_cut = bool(window and reading.span.dropped_attributes)
    if window is not None and window[0].role != "system":
        window = content.system(attributes.get("gen_ai.system_instructions")) + window
    reading.window, reading.reply = window, reply
    reading.window_is_partial = _PARTIAL_WINDOW in attributes and bool(attributes[_PARTIAL_WINDOW])


def _is_cut_json(value: Any, read: object) -> bool:
    return read is None and isinstance(value, str) and value[:2] == "[{" and parsed(value) is value


def _read_output(made: Any, content: Content) -> tuple[tuple[Message, ...], str | None]:
    if isinstance(made, JsonArray) and len(made.items) == 1:
        # Without its finish reason it is the entry that later windows repeat, and is parsed once.
        (entry,) = made.items
        if found := _LAST_FINISH_REASON.search(entry, max(0, len(entry) - 60)):
            echoed = JsonArray((entry[: found.start()] + "}",))
            return content.messages(echoed) or (), finish_reason(found[1])
    return content.messages(made) or (), finish_reason(dig(parsed(made), -1, "finish_reason"))


def _read_events(
    reading: Reading, content: Content, reply: Message | None
) -> tuple[tuple[Message, ...] | None, Message | None]:
    read = content.once(_read_event)
    said = [_event_key(event) for event in reading.events if event.name in _MESSAGE_EVENTS]
    if choice := next((event for event in reading.events if event.name == _CHOICE), None):
        reply = join_reply(read_all(read, [_event_key(choice)]) or ()) or reply
        reading.finish_reason = finish_reason(_event_fields(choice).get("finish_reason"))
    reading.window_is_cut = bool(said and reading.span.dropped_events)
    return read_all(read, said), reply


def _event_fields(event: Event) -> Attributes:
    packed = parsed(event.attributes.get("gen_ai.event.content"))
    return packed if isinstance(packed, dict) else event.attributes


def _event_key(event: Event) -> tuple[str, Any, str | None, str | None]:
    fields = _event_fields(event)
    if isinstance(message := fields.get("message"), dict):
        fields = message
    said = first(fields, ("content", "message"))
    return (
        _MESSAGE_EVENTS.get(event.name, "assistant"),
        said if isinstance(said, str | JsonArray) else text(said),
        text(fields.get("tool_calls")),
        label(first(fields, ("id", "tool_call_id"))),
    )


def _read_event(key: tuple[str, Any, str | None, str | None]) -> tuple[Message, ...]:
    role, said, calls, call_id = key
    if said is None and calls is None:
        return ()
    found = parsed(said)
    if isinstance(found, dict) and "parts" in found:
        found = found["parts"]
    is_parts = isinstance(found, list) and all(isinstance(part, dict) for part in found)
    entry = {"role": role, "tool_calls": calls, "tool_call_id": call_id}
    return read_message({**entry, "content": found if is_parts else said and str(said)})


def _read_agent(reading: Reading, attributes: Attributes, content: Content) -> None:
    operation, _, rest = reading.span.name.partition(" ")
    reading.name = reading.agent_name or (rest if operation == "invoke_agent" and rest else None)
    _read_model_call(reading, attributes, content)
    reading.input = last_text(reading.window or (), "user")
    made = attributes.get("gen_ai.output.messages")
    if made is not None:
        reading.output = content.answer(made)
    elif reading.reply is not None:
        reading.output = reading.reply.text
    reading.window = reading.reply = None


def _read_tool(reading: Reading, attributes: Attributes, content: Content) -> None:
    name = label(attributes.get("gen_ai.tool.name"))
    reading.name = name or reading.span.name.removeprefix("execute_tool ")
    reading.call_id = label(attributes.get("gen_ai.tool.call.id"))
    reading.input = text(attributes.get("gen_ai.tool.call.arguments"))
    reading.output = result_text(attributes.get("gen_ai.tool.call.result"))
    if attributes.get("gen_ai.transfer.mode") == "pass_control":
        reading.transfers_to = label(attributes.get("gen_ai.transfer.target.name"))


DIALECT = Dialect(
    name="genai",
    matches=_matches,
    read=_read,
    advice={
        "no-content": "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY (`true` "
        "for older instrumentors). With EVENT_ONLY, export logs to Handspan too.",
    },
)
