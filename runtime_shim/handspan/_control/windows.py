"""Builds a child's first window, and trims a window to a size."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from handspan._messages.window import Entry, snapshot
from handspan.package import TaskPackage


def first_window(
    package: TaskPackage, summary: str | None, parent_list: list[Any], parent_sent: list[Any] | None
) -> list[Any]:
    """`parent_list` is the parent's `messages`, and `parent_sent` what its last call was given."""
    prompt = package.prompt
    if summary:
        prompt = f"What is known so far:\n{summary}\n\nYour task:\n{prompt}"
    brief = {"role": "user", "content": prompt}
    sent = parent_list if parent_sent is None else parent_sent
    if package.context == "fork":
        return [*map(_copied, sent[: _answered(snapshot(sent))]), brief]
    if package.context != "shared":
        return [brief]
    # The parent may keep a history of its own, or build each window around `messages`.
    built_around = parent_list and any(
        message is parent_list[-1] or message is parent_list[0] for message in sent
    )
    window = parent_list if built_around else sent
    window.append(brief)
    return window


def indexes_to_remove(entries: Sequence[Entry], max_tokens: int, brief: str | None) -> list[int]:
    """The oldest turns, but for the system prompt, the brief and the newest turn."""
    turns = _turns(entries)
    roles = [entry.message["role"] for entry in entries]
    users = [index for index, role in enumerate(roles) if role == "user"]
    holds_brief = (index for index in users if brief and _holds(entries[index], brief))
    kept = {*users[:1], next(holds_brief, None)}
    kept |= {index for index, role in enumerate(roles) if role == "system"}
    excess = sum(entry.tokens for entry in entries) - max_tokens
    removed: list[int] = []
    for turn in turns[:-1]:
        if excess > 0 and kept.isdisjoint(turn):
            removed += turn
            excess -= sum(entries[index].tokens for index in turn)
    return removed


def _turns(entries: Sequence[Entry]) -> list[range]:
    """A tool call, its results and all that lies between them are one turn."""
    reach = list(range(len(entries)))
    asked_at: dict[Any, int] = {}
    for index, entry in enumerate(entries):
        for call_id in entry.part_ids("tool_call_response"):
            reach[asked_at.get(call_id, max(index - 1, 0))] = index
        asked_at |= dict.fromkeys(entry.part_ids("tool_call"), index)
        # The Responses API refuses a reasoning item without the item that follows it.
        if (
            index + 1 < len(entries)
            and isinstance(entry.data, dict)
            and entry.data.get("type") == "reasoning"
        ):
            reach[index] = index + 1
    turns: list[range] = []
    start = end = 0
    for index, last in enumerate(reach):
        end = max(end, last)
        if index == end:
            turns.append(range(start, index + 1))
            start = index + 1
    return turns


def _answered(entries: Sequence[Entry]) -> int:
    """Where a closing turn that still waits for a tool's result begins. Providers refuse one."""
    end = len(entries)
    answered = {call_id for entry in entries for call_id in entry.part_ids("tool_call_response")}
    for turn in reversed(_turns(entries)):
        if all(answered.issuperset(entries[index].part_ids("tool_call")) for index in turn):
            break
        end = turn.start
    return end


def _holds(entry: Entry, text: str) -> bool:
    return any(text in str(part.get("content")) for part in entry.message["parts"])


def _copied(message: Any) -> Any:
    try:
        return copy.deepcopy(message)
    except Exception:  # it holds something like a lock or an open file
        return message
