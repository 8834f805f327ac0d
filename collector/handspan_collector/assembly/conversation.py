"""Follow a run's windows from call to call: mend the cut ones, and note what is new in each."""

from __future__ import annotations

from itertools import pairwise, takewhile

from handspan_collector.assembly.drafts import Arrival, Run
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.content import join_reply
from handspan_collector.model.messages import Message


def follow_conversation(run: Run) -> None:
    for before, call in pairwise(run.turns):
        if before.window and call.window:
            _restore_start(before, call)
            _restore_reply(before, call)
    previous: tuple[Message, ...] = ()
    seen: set[int] = set()
    has_blanks = False
    for turn, call in enumerate(run.turns):
        if window := call.window:
            if window[: len(previous)] == previous:
                fresh = window[len(previous) :]
            else:
                fresh = tuple(message for message in window if message.key not in seen)
            seen.update([message.key for message in fresh])
            run.arrivals += [Arrival(turn, call, message) for message in fresh]
            previous = window
            has_blanks = has_blanks or any(map(is_blank_result, fresh))
            call.window_is_cut = call.window_is_cut or has_blanks


def is_blank_result(message: Message) -> bool:
    """A tool result with neither text nor an id is one that the instrumentor failed to record."""
    return message.role == "tool" and not (message.text or message.call_id or message.attachments)


def _restore_start(before: Reading, call: Reading) -> None:
    """The start of a window may be lost to the SDK's limits, or held by the provider."""
    assert before.window and call.window
    head = before.window[:1] if before.window[0].role == "system" else ()
    start = 1 if call.window[0].role == "system" else 0
    first = call.window[start] if start < len(call.window) else None
    asked = before.reply.requests if before.reply else ()
    if first and before.reply and any(first.call_id == r.call_id for r in asked if r.call_id):
        system = call.window[:start] or head
        call.window = (*system, *before.window[len(head) :], before.reply, *call.window[start:])
    elif first and not start and (call.window_is_cut or call.window_is_partial):
        keys = [message.key for message in before.window]
        if first.key not in keys:
            return
        at = keys.index(first.key)
        call.window = before.window[:at] + call.window
        if at and (call.span.dropped_events or not call.window_is_cut):  # only the start was lost
            call.window_is_cut = before.window_is_cut
            call.window_is_partial = before.window_is_partial


def _restore_reply(before: Reading, call: Reading) -> None:
    """A reply that was not recorded is the next window's first new message."""
    assert before.window and call.window
    if before.reply is None and not before.failed and not before.window_is_cut:
        known = len(before.window)
        if len(call.window) > known and call.window[known - 1].key == before.window[-1].key:
            said = takewhile(lambda message: message.role == "assistant", call.window[known:])
            before.reply = join_reply(said)
