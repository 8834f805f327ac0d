"""A lost span with no children leaves no orphan, but a lost model call leaves other signs."""

from __future__ import annotations

from collections import Counter

from handspan_collector.assembly.drafts import Losses, Run
from handspan_collector.assembly.texts import bare_name, holds

_SHORTEST_CALL_NS = 50_000_000


def losses_of(run: Run) -> Losses:
    if run.losses is not None:
        return run.losses
    ids = Counter(use.call_id for use in run.uses)
    turns = [*_unrecorded_turns(run), *_unasked_tools(run)]
    if _has_another_answer(run):
        turns.append(len(run.turns) - 1)
    reused = frozenset(call_id for call_id, uses in ids.items() if call_id and uses > 1)
    run.losses = Losses(max(turns, default=None), reused, _last_work_ns(run), _quickest_ns(run))
    return run.losses


def _unrecorded_turns(run: Run) -> list[int]:
    """A window holds a request, or the answer to one, that no recorded reply made."""
    requests = [use.request for use in run.uses if use.request]
    ids = {use.call_id for use in run.uses if use.request}
    names = {bare_name(request.name) for request in requests}
    has_ids = any(request.call_id for request in requests)
    turns = []
    for arrival in run.arrivals:
        message = arrival.message
        if arrival.turn and run.turns[arrival.turn - 1].reply is not None:
            cited = {message.call_id, *(request.call_id for request in message.requests)} - {None}
            is_new = any(bare_name(request.name) not in names for request in message.requests)
            if is_new or (has_ids and not cited <= ids):
                turns.append(arrival.turn - 1)
    return turns


def _unasked_tools(run: Run) -> list[int]:
    """Where the model asks for its tools, one that ran unasked was asked for by a lost call."""
    if not any(use.request for use in run.uses):
        return []
    return [
        use.turn
        for use in run.uses
        if use.request is None and use.reading is not None and use.reading.tool is None
    ]


def _has_another_answer(run: Run) -> bool:
    recorded, reply = run.reading.output, run.last_reply
    if not recorded or reply is None or run.reading.output_is_exact:
        return False
    return (
        not reply.requests and not holds(recorded, reply.text) and not holds(reply.text, recorded)
    )


def _last_work_ns(run: Run) -> int:
    work = [*run.calls, *run.tools, *(child.reading for child in run.children)]
    return max((reading.span.end_ns for reading in work), default=run.start_ns)


def _quickest_ns(run: Run) -> int:
    return min((call.span.end_ns - call.span.start_ns for call in run.turns), default=0)


def has_room_for_a_call(run: Run) -> bool:
    """Whether the run went on, after all its recorded work, about as long as a call takes."""
    losses = losses_of(run)
    idle_ns = run.end_ns - losses.last_work_ns
    return not run.turns or idle_ns > max(_SHORTEST_CALL_NS, losses.quickest_call_ns // 2)
