"""Find a child's handoff in its parent's later windows.

An undelivered handoff fails CI, so it takes proof: the window that should have held the handoff
was recorded, and holds nothing of it.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from handspan_collector.assembly.drafts import Arrival, Run
from handspan_collector.assembly.likeness import Likeness, extract, likeness
from handspan_collector.assembly.losses import has_room_for_a_call, losses_of
from handspan_collector.assembly.texts import holds
from handspan_collector.dialects.base import Reading
from handspan_collector.model.session import DelegationKind, Delivery, RunStatus

_LAUNCH_NOTICE = re.compile(
    r"\b(async|background)\b.{0,40}\b(launched|started|dispatched|queued)\b|"
    r"\b(launched|started|running|working|dispatched)\b.{0,40}\b(async|in the background)|"
    r"""\bstatus["']?\s*[:=]\s*["']?(async_launched|dispatched|launched|queued)""",
    re.IGNORECASE,
)
_MAX_NOTICE_LENGTH = 3000
# How many later messages are compared word by word; all are searched for the exact text.
_NEAR = 40


@dataclass(frozen=True, slots=True)
class Receipt:
    delivery: Delivery = Delivery.UNKNOWN
    text: str | None = None
    span_id: str | None = None
    envelope: str | None = None  # the whole message that it came in


def is_launch_notice(text: str) -> bool:
    return len(text) < _MAX_NOTICE_LENGTH and _LAUNCH_NOTICE.search(text[:400]) is not None


def find_receipt(child: Run, parent: Run, later_runs: Sequence[Run], is_whole: bool) -> Receipt:
    """`later_runs` go on with the parent's conversation, or read the same state."""
    if child.kind is DelegationKind.TRANSFER:
        return Receipt()
    use, produced = child.started_by, (child.output or "").strip()
    answer = use.answer if use and not use.is_transfer else None
    if answer is not None:
        answer.handoff_of = child
    if not produced:
        return _as_recorded(child, answer)

    fit = Likeness.NONE
    if answer is not None:
        fit = likeness(answer.message.text, produced, child.task)
        if fit < Likeness.PART and is_launch_notice(answer.message.text):
            fit, answer.handoff_of = Likeness.NONE, None
        if fit is Likeness.WHOLE:
            return _delivered(child, answer)
    # Part of it may come with the tool's answer and all of it later. A sibling, though, may be
    # meant to read only some of the state.
    part_will_do = fit < Likeness.REWRITTEN and bool(parent.turns)
    if found := _search(child, _later(child, parent, later_runs), answer, part_will_do):
        return _delivered(child, found)
    if answer is not None and fit >= Likeness.REWRITTEN:
        return _delivered(child, answer)

    receipt = _as_recorded(child, answer)
    is_due = fit is Likeness.NONE and _was_due(child, parent)
    if is_due and not _may_be_in_a_lost_call(child, parent, later_runs, is_whole):
        witness = answer.call if answer else _next_whole_call(child, parent)
        if child.kind is DelegationKind.BACKGROUND and _has_holes(child, [parent, *later_runs]):
            witness = None
        if witness is not None and not witness.is_damaged:
            held = receipt.text if answer else None
            return Receipt(Delivery.UNDELIVERED, held, witness.span.span_id, receipt.envelope)
    return receipt


def _search(
    child: Run, arrivals: Iterator[Arrival], answer: Arrival | None, part_will_do: bool
) -> Arrival | None:
    """The first message that holds the whole handoff; else the first that holds a part."""
    produced, part = (child.output or "").strip(), None
    for position, arrival in enumerate(arrivals):
        said, is_near = arrival.message.text, position < _NEAR
        if arrival is answer or not (is_near or produced[:60] in said):
            continue
        if _may_carry(arrival, child):
            if holds(said, produced):
                return arrival
            if part_will_do and not part and likeness(said, produced, child.task) >= Likeness.PART:
                part = arrival
    return part


def _delivered(child: Run, arrival: Arrival) -> Receipt:
    arrival.handoff_of = child
    said = arrival.message.text
    text = extract(said, child.output or "")
    # A length limit of the SDK's may have cut what the parent got whole.
    is_sure = not arrival.call.is_damaged or holds(said, child.output or "")
    return Receipt(
        Delivery.DELIVERED if is_sure else Delivery.UNKNOWN, text, arrival.call.span.span_id, said
    )


def _as_recorded(child: Run, answer: Arrival | None) -> Receipt:
    use = child.started_by
    said, span_id = child.reading.received, child.id
    if answer is not None:
        said, span_id = answer.message.text, answer.call.span.span_id
    elif said is None and use is not None and use.reading is not None and not use.is_transfer:
        said, span_id = use.reading.output, use.reading.span.span_id
    if said is None:
        return Receipt()
    return Receipt(Delivery.UNKNOWN, extract(said, child.output or ""), span_id, said)


def _later(child: Run, parent: Run, later_runs: Sequence[Run]) -> Iterator[Arrival]:
    use = child.started_by
    if use is not None and not use.is_transfer:
        start = bisect_left(parent.arrivals, use.turn + 1, key=lambda arrival: arrival.turn)
    else:
        start = bisect_left(parent.arrivals, child.start_ns, key=lambda a: a.call.span.start_ns)
    yield from map(parent.arrivals.__getitem__, range(start, len(parent.arrivals)))
    for run in later_runs:
        yield from reversed(run.arrivals)


def _may_carry(arrival: Arrival, child: Run) -> bool:
    """The parent's own words prove nothing, nor does a twin's answer beside the child's own."""
    if arrival.message.role == "assistant":
        return arrival.turn == 0 or child.kind is DelegationKind.STATE or child.started_by is None
    use = arrival.answers
    own = child.started_by
    return use is None or use is own or not use.children or bool(own and own.answer is None)


def _was_due(child: Run, parent: Run) -> bool:
    use = child.started_by
    if child.status is not RunStatus.COMPLETED or child.kind is DelegationKind.STATE:
        return False
    if child.reading.owner is not parent.reading:
        return False  # it was put under this parent by its words, not by the trace
    if use is None and not child.reading.owes_result:
        return False  # code, such as a guardrail, called it and read its result
    produced = child.output or ""
    if parent.output and holds(parent.output, produced):
        return False
    at = bisect_left(parent.children, child.end_ns, key=lambda run: run.start_ns)
    for sibling in islice(parent.children, at, at + _NEAR):
        if sibling is child:
            continue
        if use is not None and sibling.started_by is use:
            return False  # the tool went on to a retry, or to the next stage of a pipeline
        if any(holds(message.text, produced) for message in sibling.first_window or ()):
            return False
    return True


def _may_be_in_a_lost_call(
    child: Run, parent: Run, later_runs: Sequence[Run], is_whole: bool
) -> bool:
    use, losses = child.started_by, losses_of(parent)
    is_background = child.kind is DelegationKind.BACKGROUND
    if not is_background and use is not None and losses.is_answered_by_id(use):
        return False
    if not is_whole or losses.may_follow(use.turn if use else parent.turn_at(child.start_ns)):
        return True
    return is_background and (
        any(map(has_room_for_a_call, (parent, *later_runs)))
        or any(losses_of(run).may_follow(-1) for run in later_runs)
    )


def _has_holes(child: Run, runs: Sequence[Run]) -> bool:
    """Whether a window that might have held a late report was not recorded."""
    calls = (call for run in runs for call in run.turns if call.span.start_ns >= child.start_ns)
    return any(call.window is None or call.window_is_cut for call in calls)


def _next_whole_call(child: Run, parent: Run) -> Reading | None:
    at = bisect_left(parent.turns, child.end_ns, key=lambda call: call.span.start_ns)
    later = parent.turns[at:]
    if not later or any(not c.window or c.window_is_cut or c.window_is_partial for c in later):
        return None
    # Some instrumentors record only the newest message of each window.
    return later[0] if sum(m.role != "system" for m in later[0].window or ()) > 1 else None
