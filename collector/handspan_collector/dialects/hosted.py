"""Tools that the provider runs within a model call, such as a web search. They have no span."""

from __future__ import annotations

from collections.abc import Iterable

from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.values import label
from handspan_collector.model.messages import Message
from handspan_collector.model.raw import Attributes, Event
from handspan_collector.model.session import ToolCall

_EVENT = "hosted tool call"


def note_hosted_calls(reading: Reading, output: Iterable[Message]) -> None:
    """Each becomes an event of the model call."""
    for message in output:
        if message.role == "tool" and message.requests:
            request = message.requests[0]
            fields: Attributes = {
                "name": request.name,
                "id": request.call_id,
                "arguments": request.arguments,
                "result": message.text,
                "failed": message.is_error,
            }
            reading.events = [*reading.events, Event(_EVENT, reading.span.start_ns, fields)]


def hosted_calls(reading: Reading) -> list[ToolCall]:
    span = reading.span
    return [
        ToolCall(
            span_id=span.span_id,
            start_ns=span.start_ns,
            end_ns=max(span.start_ns, span.end_ns),
            name=str(event.attributes.get("name")),
            call_id=label(event.attributes.get("id")),
            arguments=label(event.attributes.get("arguments")),
            result=label(event.attributes.get("result")),
            failed=bool(event.attributes.get("failed")),
        )
        for event in reading.events
        if event.name == _EVENT
    ]
