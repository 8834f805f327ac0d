"""The difference between two windows: added, removed, rewritten and compacted messages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from handspan_collector.model.messages import Message, Origin
from handspan_collector.model.session import ModelCall

# A message that still opens with this much of an earlier one is a cut or an edit of it.
_SAME_OPENING = 40


@dataclass(frozen=True, slots=True)
class Rewrite:
    before: Message
    position: int


@dataclass(frozen=True, slots=True)
class Compaction:
    """Messages that one shorter message replaced."""

    replaced: tuple[Message, ...]
    position: int


@dataclass(frozen=True, slots=True, kw_only=True)
class WindowChange:
    """Positions index the later window. Every message that differs is in exactly one field."""

    added: tuple[int, ...] = ()
    removed: tuple[Message, ...] = ()
    rewritten: tuple[Rewrite, ...] = ()
    compacted: Compaction | None = None
    kept: int = 0
    tools_added: tuple[str, ...] = ()
    tools_removed: tuple[str, ...] = ()
    tools_rewritten: tuple[str, ...] = ()


def changes_between(earlier: ModelCall, later: ModelCall, *, same_run: bool) -> WindowChange | None:
    """None if either window is unknown. Between two runs, messages are only added or removed."""
    if earlier.window is None or later.window is None:
        return None
    window = later.window
    removed, added = _unmatched(earlier.window, window)
    kept = len(window) - len(added)
    rewritten: list[Rewrite] = []
    compacted = None
    if same_run and removed:
        rewritten, removed, added = _pair_rewrites(removed, added, window)
        if (summary := _summary_of(removed, added, window, earlier.reply)) is not None:
            compacted, removed = Compaction(tuple(removed), summary), []
            added.remove(summary)
    before = {tool.name: tool.text for tool in earlier.tools}
    after = {tool.name: tool.text for tool in later.tools}
    return WindowChange(
        added=tuple(added),
        removed=tuple(removed),
        rewritten=tuple(rewritten),
        compacted=compacted,
        kept=kept,
        tools_added=tuple(name for name in after if name not in before),
        tools_removed=tuple(name for name in before if name not in after),
        tools_rewritten=tuple(
            name for name, text in after.items() if before.get(name, text) != text
        ),
    )


def _unmatched(
    before: Sequence[Message], after: Sequence[Message]
) -> tuple[list[Message], list[int]]:
    """The messages only in `before`, and the positions of those only in `after`."""
    start = 0
    for old, new in zip(before, after, strict=False):
        if old.key != new.key:
            break
        start += 1
    places: dict[int, list[int]] = defaultdict(list)
    for position in range(start, len(before)):
        places[before[position].key].append(position)
    added = []
    for position in range(start, len(after)):
        # Of equal messages the latest is taken as kept, since trimming drops the oldest.
        if twins := places.get(after[position].key):
            twins.pop()
        else:
            added.append(position)
    gone = sorted(position for twins in places.values() for position in twins)
    return [before[position] for position in gone], added


def _identity(message: Message) -> Hashable | None:
    """What stays the same when a framework edits a message in place."""
    if message.call_id:
        return "result", message.call_id
    if call_ids := tuple(request.call_id for request in message.requests if request.call_id):
        return "request", call_ids
    if message.role == "system":
        return "system"
    if message.role == "user" and len(message.text) >= _SAME_OPENING:
        return "user", message.text[:_SAME_OPENING]
    return None


def _pair_rewrites(
    removed: list[Message], added: list[int], window: Sequence[Message]
) -> tuple[list[Rewrite], list[Message], list[int]]:
    candidates: dict[Hashable, list[int]] = defaultdict(list)
    for position in added:
        if (identity := _identity(window[position])) is not None:
            candidates[identity].append(position)
    rewritten, gone = [], []
    for message in removed:
        if positions := candidates.get(_identity(message)):
            rewritten.append(Rewrite(message, positions.pop(0)))
        else:
            gone.append(message)
    taken = {rewrite.position for rewrite in rewritten}
    return rewritten, gone, [position for position in added if position not in taken]


def _summary_of(
    removed: list[Message], added: list[int], window: Sequence[Message], reply: Message | None
) -> int | None:
    """The new message that stands in for `removed`: shorter, and no product of the last turn."""
    if len(removed) < 2:
        return None
    room = sum(message.tokens for message in removed)
    for position in added:
        message = window[position]
        if message.role == "tool" or message.requests or message.origin is Origin.HANDOFF:
            return None
        if reply is not None and message.text == reply.text:
            return None
        if message.text and message.tokens < room:
            return position
    return None
