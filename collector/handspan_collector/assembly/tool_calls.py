"""Pair each request of a model with the tool's span, and with the message that answered it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import groupby

from handspan_collector.assembly.conversation import is_blank_result
from handspan_collector.assembly.drafts import Arrival, Run, Use
from handspan_collector.assembly.texts import bare_name, words
from handspan_collector.dialects.base import Reading

_FINAL_ANSWER_TOOLS = ("final_answer", "final_result", "set_model_response")


def pair_tool_calls(run: Run) -> None:
    asked = [
        Use(request.name, turn, request)
        for turn, call in enumerate(run.turns)
        if call.reply
        for request in call.reply.requests
    ]
    turn_of = {tool: run.turn_at(tool.span.start_ns) for tool in run.tools}
    left = _pair_spans(asked, run.tools, turn_of)
    unasked = [Use(tool.name or tool.span.name, turn_of[tool], reading=tool) for tool in left]
    run.uses = asked + unasked
    if asked and unasked:
        run.uses.sort(key=lambda use: use.turn)
    for use in run.uses:
        is_marked = use.reading is not None and use.reading.is_final_answer
        use.is_final_answer = is_marked or use.name.startswith(_FINAL_ANSWER_TOOLS)
    _pair_answers(run)


def _pair_spans(
    asked: list[Use], tools: list[Reading], turn_of: dict[Reading, int]
) -> list[Reading]:
    """By id, else within a turn by name and arguments, by name, and last by order."""

    def pair(of_use: Callable[[Use], Hashable], of_tool: Callable[[Reading], Hashable]) -> None:
        nonlocal tools
        if not tools:
            return
        waiting: defaultdict[Hashable, list[Use]] = defaultdict(list)
        for use in reversed(asked):
            if use.reading is None:
                waiting[of_use(use)].append(use)
        left = []
        for tool in tools:
            if (key := of_tool(tool)) is not None and (uses := waiting.get(key)):
                uses.pop().reading = tool
            else:
                left.append(tool)
        tools = left

    def spelled(name: str | None, arguments: str | None) -> tuple[str, ...]:
        return (bare_name(name), *sorted(words(arguments or "")))

    pair(lambda u: (u.turn, u.call_id), lambda t: t.call_id and (turn_of[t], t.call_id))
    pair(lambda u: u.call_id, lambda t: t.call_id)
    pair(
        lambda u: (u.turn, spelled(u.name, u.arguments)),
        lambda t: (turn_of[t], spelled(t.name, t.input)),
    )
    pair(lambda u: (u.turn, bare_name(u.name)), lambda t: (turn_of[t], bare_name(t.name)))
    pair(
        lambda u: (u.turn, spelled(None, u.arguments)),
        lambda t: None if t.tool or not t.input else (turn_of[t], spelled(None, t.input)),
    )
    pair(lambda u: u.turn, lambda t: None if t.tool or t.call_id else turn_of[t])
    return tools


def _pair_answers(run: Run) -> None:
    by_id: defaultdict[str, list[Use]] = defaultdict(list)
    by_turn: defaultdict[int, list[Use]] = defaultdict(list)
    for use in run.uses:
        by_turn[use.turn].append(use)
        if call_id := use.call_id:
            by_id[call_id].append(use)
    nameless: defaultdict[int, list[Arrival]] = defaultdict(list)
    for turn, new in groupby(run.arrivals, key=lambda arrival: arrival.turn):
        results = [a for a in new if a.message.role == "tool" and not is_blank_result(a.message)]
        for position, arrival in enumerate(results if turn else ()):
            call_id = arrival.message.call_id
            uses = by_id.get(call_id or "", [])
            due = [u for u in uses if not u.answer and u.turn < turn]
            if len(due) > 1:  # some providers number calls anew in each turn: the latest are meant
                answers = sum(a.message.call_id == call_id for a in results[position:])
                due = due[-answers:] if due[0].turn < due[-1].turn else due
            if due:
                due[0].answer, arrival.answers = arrival, due[0]
            elif not uses:
                nameless[turn - 1].append(arrival)
    for turn, arrivals in nameless.items():
        uses = [use for use in by_turn[turn] if not use.answer]
        if len(uses) == len(arrivals):
            for use, arrival in zip(uses, arrivals, strict=True):
                told = arrival.message
                recorded = use.reading and use.reading.output
                if len(uses) == 1 or told.tool_name == use.name or recorded == told.text:
                    use.answer, arrival.answers = arrival, use
