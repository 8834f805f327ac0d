"""Claude Code's OpenTelemetry export. A subagent has no span: it works under the `Agent` tool."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.responses import add_cache_to_input, finish_reason
from handspan_collector.dialects.values import amount, count, first, label, mapping, text, to_json
from handspan_collector.model.raw import Span
from handspan_collector.model.session import SpanRole

_PREFIX = "claude_code."
_DELEGATING_TOOLS = ("Agent", "Task")
_ARGUMENTS = ("file_path", "full_command", "skill_name", "subagent_type")


def _matches(span: Span) -> bool:
    return span.name.startswith(_PREFIX)


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    kind = reading.span.name.removeprefix(_PREFIX)
    reading.failed = reading.failed or attributes.get("success") in (False, "false")
    reading.error = reading.error or label(attributes.get("error"))
    if kind == "interaction":
        reading.role, reading.name = SpanRole.AGENT, "main"
        reading.input = text(attributes.get("user_prompt"))
    elif kind == "llm_request":
        reading.role, reading.provider = SpanRole.MODEL, "anthropic"
        reading.model = label(attributes.get("model")) or reading.model
        reading.input_tokens = count(attributes.get("input_tokens"))
        reading.output_tokens = count(attributes.get("output_tokens"))
        reading.cache_read_tokens = count(attributes.get("cache_read_tokens"))
        reading.cache_write_tokens = count(attributes.get("cache_creation_tokens"))
        add_cache_to_input(reading)
        reading.cost_usd = amount(attributes.get("cost_usd"))
        reading.finish_reason = finish_reason(attributes.get("stop_reason"))
    elif kind == "tool":
        _read_tool(reading)
    else:
        reading.role = SpanRole.PLUMBING


def _read_tool(reading: Reading) -> None:
    attributes = reading.span.attributes
    reading.role, reading.name = SpanRole.TOOL, label(attributes.get("tool_name"))
    reading.call_id = label(attributes.get("tool_use_id")) or reading.call_id
    if details := {key: attributes[key] for key in _ARGUMENTS if key in attributes}:
        reading.input = to_json(details)
    for event in reading.events:
        if event.name == "tool.output":
            reading.output = text(first(event.attributes, ("output", "content", "diff")))


def _arrange(readings: Sequence[Reading], content: Content) -> None:
    tools = {reading.call_id: reading for reading in readings if reading.call_id}
    for reading in readings:
        parent = reading.parent
        if reading.span.name == _PREFIX + "tool.execution" and reading.failed and parent:
            parent.failed, parent.error = True, reading.error
        if reading.name in _DELEGATING_TOOLS and next(reading.below(), None):
            reading.runs_agent = label(reading.span.attributes.get("subagent_type")) or "subagent"
        if reading.events:
            _read_logs(reading, tools, content)


def _read_logs(holder: Reading, tools: Mapping[str, Reading], content: Content) -> None:
    """Log records belong to whichever span was current, so each one's call has to be found."""
    calls = [holder] if holder.role is SpanRole.MODEL else list(holder.below())
    calls = [call for call in calls if call.role is SpanRole.MODEL]
    by_end = sorted(calls, key=lambda call: call.span.end_ns)
    for event in holder.events:
        said = event.attributes
        if event.name.endswith("tool_result"):
            if tool := tools.get(label(said.get("tool_use_id")) or ""):
                tool.input = text(said.get("tool_input")) or tool.input
        elif calls and event.name.endswith("api_request_body"):
            call = _nearest(calls, event.time_ns, lambda call: call.span.start_ns)
            body = mapping(said.get("body"))
            call.is_damaged = "body" in said and not body
            if window := content.messages(body.get("messages")):
                call.window = content.system(body.get("system")) + window
                call.tools = content.tools(body.get("tools"))
        elif calls and event.name.endswith("api_response_body"):
            call = _nearest(by_end, event.time_ns, lambda call: call.span.end_ns)
            call.reply = content.reply(mapping(said.get("body")))


def _nearest(calls: list[Reading], time_ns: int, time_of: Callable[[Reading], int]) -> Reading:
    at = bisect_left(calls, time_ns, key=time_of)
    return min(calls[max(0, at - 1) : at + 1], key=lambda call: abs(time_of(call) - time_ns))


DIALECT = Dialect(
    name="claude-code",
    matches=_matches,
    read=_read,
    arrange=_arrange,
    advice={
        "no-content": "Set OTEL_LOG_USER_PROMPTS=1, OTEL_LOG_TOOL_DETAILS=1, "
        "OTEL_LOG_TOOL_CONTENT=1, OTEL_LOG_RAW_API_BODIES=1 and OTEL_LOGS_EXPORTER=otlp, "
        "or import the transcript.",
        "unreadable-content": "Raise CLAUDE_CODE_OTEL_CONTENT_MAX_LENGTH, or import the "
        "transcript.",
    },
)
