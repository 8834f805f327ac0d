"""Claude Code's OpenTelemetry export. A subagent has no span: it works under the `Agent` tool."""

from __future__ import annotations

from collections.abc import Sequence

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.responses import add_cache_to_input, finish_reason
from handspan_collector.dialects.values import count, first, label, mapping, text, to_json
from handspan_collector.model.raw import Event, Span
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
    calls = [reading for reading in readings if reading.role is SpanRole.MODEL]
    for reading in readings:
        parent = reading.parent
        if reading.span.name == _PREFIX + "tool.execution" and reading.failed and parent:
            parent.failed, parent.error = True, reading.error
        if reading.name in _DELEGATING_TOOLS and next(reading.below(), None):
            kind = label(reading.span.attributes.get("subagent_type"))
            reading.runs_agent = kind or "subagent"
    for reading in readings:
        for event in reading.events:
            if event.name.endswith(("api_request_body", "api_response_body")):
                _read_body(event, reading, calls, content)


def _read_body(event: Event, holder: Reading, calls: list[Reading], content: Content) -> None:
    """Bodies are log records of whichever span was current, so their call has to be found."""
    is_request = event.name.endswith("api_request_body")
    call = holder if holder.role is SpanRole.MODEL else _call_of(event, holder, calls, is_request)
    if call is None:
        return
    body = mapping(event.attributes.get("body"))
    if not body:
        call.is_damaged = "body" in event.attributes
    elif not is_request:
        call.reply = content.reply(body)
    elif window := content.messages(body.get("messages")):
        call.window = content.system(body.get("system")) + window
        call.tools = content.tools(body.get("tools"))


def _call_of(
    event: Event, holder: Reading, calls: list[Reading], is_request: bool
) -> Reading | None:
    if wanted := event.attributes.get("request_id"):
        return next((c for c in calls if c.span.attributes.get("request_id") == wanted), None)
    free = [
        call
        for call in holder.below()
        if call.role is SpanRole.MODEL and (call.window if is_request else call.reply) is None
    ]

    def distance(call: Reading) -> int:
        return abs((call.span.start_ns if is_request else call.span.end_ns) - event.time_ns)

    return min(free, key=distance, default=None)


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
