"""The OpenInference conventions."""

from __future__ import annotations

from typing import Any

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content, join_reply
from handspan_collector.dialects.envelopes import result_text
from handspan_collector.dialects.flattened import messages_in, numbered_lists
from handspan_collector.dialects.forms import is_message
from handspan_collector.dialects.responses import finish_reason, read_usage
from handspan_collector.dialects.values import amount, count, dig, first, label, parsed, text
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

KIND = "openinference.span.kind"
_ROLES = {
    "AGENT": SpanRole.AGENT,
    "LLM": SpanRole.MODEL,
    "TOOL": SpanRole.TOOL,
}


def _matches(span: Span) -> bool:
    # The kind is among the keys that a full span can lose.
    return KIND in span.attributes or span.source.scope_name.startswith("openinference.")


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    kind = label(attributes.get(KIND))
    if kind is None and reading.span.dropped_attributes:
        kind = "LLM"
    role = _ROLES.get((kind or "").upper())
    if role is None:
        return
    reading.role = role
    given, made = attributes.get("input.value"), attributes.get("output.value")
    if role is SpanRole.MODEL:
        _read_usage(reading)
        # A processor that converts a framework's own GenAI messages can only lose some.
        if reading.window is None or reading.reply is None:
            _read_messages(reading, content)
    elif role is SpanRole.TOOL:
        reading.name = label(attributes.get("tool.name")) or reading.name or reading.span.name
        reading.call_id = label(first(attributes, ("tool.id", "tool_call.id"))) or reading.call_id
        reading.input = text(given) or reading.input
        reading.output = reading.output if made is None else result_text(made)
    else:
        _read_usage(reading)
        name = first(attributes, ("agent.name", "graph.node.name", "graph.node.id"))
        reading.name = label(name) or reading.name
        reading.input = content.task(given) or reading.input
        reading.output = content.answer(made) or reading.output


def _read_usage(reading: Reading) -> None:
    get = reading.span.attributes.get
    reading.model = label(get("llm.model_name")) or reading.model
    reading.provider = label(get("llm.provider") or get("llm.system")) or reading.provider
    if (used := count(get("llm.token_count.prompt"))) is not None:
        reading.input_tokens = used
        reading.cache_read_tokens = count(get("llm.token_count.prompt_details.cache_read"))
        reading.cache_write_tokens = count(get("llm.token_count.prompt_details.cache_write"))
    if (made := count(get("llm.token_count.completion"))) is not None:
        reading.output_tokens = made
        reading.reasoning_tokens = count(get("llm.token_count.completion_details.reasoning"))
    if (cost := get("llm.cost.total")) is not None:
        reading.cost_usd = amount(cost)


def _read_messages(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    lists = numbered_lists(attributes)
    if window := messages_in(lists, "llm.input_messages", content):
        reading.window = window
    if reply := join_reply(messages_in(lists, "llm.output_messages", content) or ()):
        reading.reply = reply
    if tools := lists.get("llm.tools"):
        reading.tools = content.tools([_definition(tools[index]) for index in sorted(tools)])
    reason = finish_reason(attributes.get("llm.finish_reason"))
    reading.finish_reason = reason or reading.finish_reason
    reading.window_is_cut = bool(reading.span.dropped_attributes)
    if attributes.get("input.mime_type") == "application/json":
        given = attributes.get("input.value")
        reading.is_damaged = isinstance(given, str) and given[:1] in "[{" and given[-1:] not in "]}"
    if reading.window is None or reading.window_is_cut:
        _read_raw_request(reading, content)
    _read_raw_response(reading, content)


def _definition(flat: list[Any]) -> Any:
    """Usually one attribute holds all of it; some senders give its name and its schema apart."""
    return flat[1] if len(flat) == 2 else dict(zip(flat[::2], flat[1::2], strict=True))


def _read_raw_request(reading: Reading, content: Content) -> None:
    """The request as it was sent is one attribute, so it outlives the flattened messages."""
    given = reading.span.attributes.get("input.value")
    whole = content.messages(given) or ()
    kept = reading.window or ()
    if not whole or not _starts_with_message(given):
        return
    if whole[0].role != "system":
        whole = (kept[:1] if kept and kept[0].role == "system" else ()) + whole
    if len(whole) >= len(kept):
        reading.window, reading.window_is_cut = whole, False


def _starts_with_message(value: object) -> bool:
    found = parsed(value)
    found = dig(found, "messages") or dig(found, "contents") or dig(found, "input") or found
    return is_message(dig(found, 0)) or is_message(dig(found, 0, 0))


def _read_raw_response(reading: Reading, content: Content) -> None:
    made = reading.span.attributes.get("output.value")
    is_whole = reading.reply is not None and reading.input_tokens is not None
    if made is None or (is_whole and (reading.finish_reason or "_reason" not in str(made))):
        return
    response = parsed(made)
    generation = dig(response, "generations", 0, 0)
    reading.finish_reason = reading.finish_reason or finish_reason(
        dig(response, "choices", 0, "finish_reason")
        or dig(generation, "generation_info", "finish_reason")
        or dig(generation, "message", "kwargs", "response_metadata", "stop_reason")
        or dig(response, "stop_reason")
    )
    usage = dig(response, "usage") or dig(generation, "message", "kwargs", "usage_metadata")
    read_usage(reading, usage)
    if reading.reply is None and not isinstance(response, str):
        reading.reply = content.reply([generation["message"]] if generation else response)
    elif reading.reply is None and reading.window is not None:
        reading.reply = content.reply({"role": "assistant", "content": response})


DIALECT = Dialect(
    name="openinference",
    matches=_matches,
    read=_read,
    advice={
        "no-content": "Unset the OPENINFERENCE_HIDE_* variables, and the hide_* fields of the "
        "instrumentor's TraceConfig.",
        "no-model-calls": "Add the OpenInference instrumentor of your model's client, such as "
        "openinference-instrumentation-openai.",
    },
)
