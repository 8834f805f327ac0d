"""Which tool call started which subagent."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from handspan_collector.transcripts.threads import MAIN, Json, Thread, Turn, text_at, text_of

_LAUNCHED = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)


@dataclass
class ToolUse:
    id: str
    agent_id: str  # of the caller
    request: Json
    asked: Turn
    result: Json | None = None
    answered: Turn | None = None

    def argument(self, name: str) -> str | None:
        return text_at(self.request.get("input"), name)


def tool_uses(threads: Mapping[str, Thread]) -> dict[str, ToolUse]:
    """A fork's file repeats its parent's turns, so a call belongs to the first thread with it."""
    uses: dict[str, ToolUse] = {}
    for thread in in_order_of_descent(threads):
        for turn in thread.turns:
            for block in turn.blocks:
                if block.get("type") == "tool_use" and (id := text_at(block, "id")):
                    uses.setdefault(id, ToolUse(id, thread.agent_id, block, turn))
                use = uses.get(text_at(block, "tool_use_id") or "")
                if use and use.agent_id == thread.agent_id and use.result is None:
                    use.result, use.answered = block, turn
    return uses


def in_order_of_descent(threads: Mapping[str, Thread]) -> list[Thread]:
    def order(thread: Thread) -> tuple[bool, int, int, str]:
        depth = thread.meta.get("spawnDepth")
        start = thread.turns[0].time_ns if thread.turns else 0
        return thread.agent_id != MAIN, depth if type(depth) is int else 1, start, thread.agent_id

    return sorted((thread for thread in threads.values() if thread.turns), key=order)


def starters(threads: Mapping[str, Thread], uses: Mapping[str, ToolUse]) -> dict[str, ToolUse]:
    """For each subagent, the call that its meta file, a result, or else its prompt points to."""
    named: dict[str, ToolUse] = {}
    by_prompt: dict[str, list[ToolUse]] = defaultdict(list)
    for use in uses.values():
        if not (prompt := use.argument("prompt")):
            continue
        if agent_id := _agent_named_in_result(use):
            named.setdefault(agent_id, use)
        if agent_id not in threads:
            by_prompt[prompt].append(use)
    children = [thread for thread in in_order_of_descent(threads) if thread.agent_id != MAIN]
    found = {
        child.agent_id: starter
        for child in children
        if (
            starter := uses.get(text_at(child.meta, "toolUseId") or "") or named.get(child.agent_id)
        )
    }
    taken = {use.id for use in found.values()}
    for child in children:
        for use in by_prompt.get(text_of(child.turns[0].blocks), ()):
            if child.agent_id not in found and use.id not in taken:
                found[child.agent_id] = use
                taken.add(use.id)
    return {agent_id: use for agent_id, use in found.items() if use.agent_id != agent_id}


def _agent_named_in_result(use: ToolUse) -> str | None:
    if use.answered is None or use.result is None:
        return None
    launched = _LAUNCHED.search(text_of(use.result.get("content")))
    stated = text_at(use.answered.record.get("toolUseResult"), "agentId")
    return stated or (launched[1] if launched else None)
