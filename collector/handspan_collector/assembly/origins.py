"""Say of each message in a run's windows how it came to be there."""

from __future__ import annotations

from handspan_collector.assembly.drafts import Arrival, Run
from handspan_collector.dialects.base import Reading
from handspan_collector.model.messages import Message, Origin

Window = tuple[tuple[Message, ...], int]  # the messages, and their estimated tokens


def traced_windows(run: Run) -> dict[Reading, Window]:
    """The windows of the run's turns, which share one instance of each message."""
    traced: dict[int, Message] = {}
    for arrival in run.arrivals:
        message = arrival.message
        if message.key not in traced:
            traced[message.key] = with_origin(message, *_origin(run, arrival))
    windows = {}
    previous: tuple[Message, ...] = ()
    messages, tokens = previous, 0
    for call in run.turns:
        if window := call.window:
            if window[: len(previous)] != previous:
                previous, messages, tokens = (), (), 0
            added = [traced[message.key] for message in window[len(previous) :]]
            messages += tuple(added)
            tokens += sum([message.tokens for message in added])
            windows[call], previous = (messages, tokens), window
    return windows


def _origin(run: Run, arrival: Arrival) -> tuple[Origin, str | None]:
    message = arrival.message
    if arrival.handoff_of is not None and message is not run.prompt:
        child = arrival.handoff_of
        is_own = child.parent is not None and child.parent.path == run.path
        return Origin.HANDOFF if is_own else Origin.INHERITED, child.id
    if message.role == "system":
        return Origin.SYSTEM, None
    if arrival.turn == 0 and run.parent is None:
        return Origin.USER if message.role == "user" else Origin.INHERITED, None
    if arrival.turn == 0:
        use = run.started_by
        source = use.reading.span.span_id if use and use.reading else None
        return (Origin.BRIEF, source) if message is run.prompt else (Origin.INHERITED, None)
    if message.role == "assistant":
        return Origin.OWN_TURN, run.turns[arrival.turn - 1].span.span_id
    tool = arrival.answers.reading if arrival.answers else None
    return message.origin, tool.span.span_id if tool else None


def with_origin(message: Message, origin: Origin, source_span_id: str | None) -> Message:
    if origin is message.origin and source_span_id is None:
        return message
    return Message(  # several times faster than `dataclasses.replace`
        message.role,
        message.text,
        message.key,
        message.tokens,
        origin,
        message.requests,
        message.call_id,
        message.tool_name,
        message.is_error,
        message.reasoning,
        message.attachments,
        source_span_id,
    )
