"""Put under its real parent what a framework recorded elsewhere: beside it, or in another trace."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from handspan_collector.assembly.texts import answer_of, bare_name, holds, task_of, transfer_target
from handspan_collector.assembly.tree import Tree
from handspan_collector.dialects.base import Reading
from handspan_collector.model.session import DelegationKind, SpanRole

_SLACK_NS = 10_000_000
_MAX_OPEN_TOOLS = 200


def follow_links(tree: Tree) -> None:
    """A link names the parent of a trace's root, or the tool that started an agent."""
    for reading in tree.order:
        for link in reading.span.links:
            other = tree.by_key.get((link.trace_id, link.span_id))
            if other is None or other is reading:
                continue
            if reading.role is SpanRole.TOOL:
                if other.parent is None and other.span.start_ns >= reading.span.start_ns:
                    tree.move(other, reading)
            elif _is_started_by(reading, other) and tree.move(reading, other):
                break


def _is_started_by(reading: Reading, other: Reading) -> bool:
    if other.role is SpanRole.TOOL:
        return reading.parent is None or (reading.role is SpanRole.AGENT and reading.tool is None)
    if reading.parent is not None or (other.role is not SpanRole.AGENT and other.owner is None):
        return False
    agent = reading if reading.role is SpanRole.AGENT else next(reading.below(), None)
    linked = other if other.role is SpanRole.AGENT else other.owner
    # A link to an earlier run of the same agent only says which turn came before.
    return agent is not None and linked is not None and agent.name != linked.name


def return_leaked_calls(tree: Tree) -> None:
    """Where a subagent's span stays current after it has ended, its parent's calls land in it."""
    for agent in tree.having(SpanRole.AGENT):
        late = [child for child in agent.children if child.span.start_ns >= agent.span.end_ns]
        if not late or agent.owner is None:
            continue
        calls = [reading for reading in agent.below() if reading.role is SpanRole.MODEL]
        own = [call for call in calls if call.span.start_ns < agent.span.end_ns]
        if not own or (own[-1].reply and own[-1].reply.requests):
            continue  # it had not answered: its span was ended early
        opening = (own[0].window or ())[:2]
        if any(call.window and call.window[:2] == opening for call in calls[len(own) :]):
            continue
        for child in late:
            owner: Reading | None = agent.owner
            while owner is not None and owner.span.end_ns <= child.span.start_ns:
                owner = owner.owner
            if owner is not None:
                tree.move(child, owner)


def adopt_tools(tree: Tree) -> None:
    """A tool that ran outside the agent that asked for it, as in a graph's shared tool node."""
    calls = tree.having(SpanRole.MODEL)
    callers = {call.owner for call in calls} - {None}
    strays = [tool for tool in tree.having(SpanRole.TOOL) if tool.owner not in callers]
    if not strays or not callers:
        return
    asked: defaultdict[str | tuple[Reading | None, str], list[Reading]] = defaultdict(list)
    for call in sorted(calls, key=_start):
        if call.reply and call.owner:
            for request in call.reply.requests:
                asked[request.call_id or ""].append(call)
                asked[call.owner.owner, bare_name(request.name)].append(call)
    for tool in strays:
        askers = (tool.call_id and asked[tool.call_id]) or asked[tool.owner, bare_name(tool.name)]
        at = bisect_right(askers, tool.span.start_ns, key=_start)
        if at and (owner := askers[at - 1].owner):
            tree.move(tool, owner)


def adopt_named_calls(tree: Tree) -> None:
    """A call beside the empty span of the agent that it names, and within that span's time."""
    named: defaultdict[str | None, list[Reading]] = defaultdict(list)
    for agent in sorted(tree.having(SpanRole.AGENT), key=_start):
        if not agent.children:
            named[agent.name].append(agent)
    for call in tree.order:
        if call.role not in (SpanRole.MODEL, SpanRole.TOOL) or not call.agent_name:
            continue
        if call.owner is None or call.owner.name != call.agent_name:
            agents = named[call.agent_name]
            at = bisect_right(agents, call.span.start_ns, key=_start)
            if at and call.span.end_ns <= agents[at - 1].span.end_ns:
                tree.move(call, agents[at - 1])


def _start(reading: Reading) -> int:
    return reading.span.start_ns


def adopt_agents(tree: Tree) -> None:
    """An agent that ran beside the tool that started it: within its time, and on its words."""
    agents = [
        agent
        for agent in tree.having(SpanRole.AGENT)
        if agent.tool is None and agent.kind is not DelegationKind.STATE
    ]
    if len(agents) < 2:
        return
    tools = [
        tool
        for tool in tree.having(SpanRole.TOOL)
        if not tool.transfers_to and next(tool.below(), None) is None
    ]
    tools.sort(key=lambda tool: -tool.span.start_ns)
    open_tools: list[Reading] = []
    for agent in sorted(agents, key=_start):
        start, end = agent.span.start_ns, agent.span.end_ns
        while tools and tools[-1].span.start_ns <= start + _SLACK_NS:
            open_tools.append(tools.pop())
        open_tools = [tool for tool in open_tools if tool.span.end_ns >= start][-_MAX_OPEN_TOOLS:]
        around = [
            t for t in open_tools if end <= t.span.end_ns + _SLACK_NS and t.owner is not agent
        ]
        fits = {tool: _fit(agent, tool, len(around)) for tool in around}
        best = max(fits, key=lambda t: (fits[t], not t.children, -_start(t)), default=None)
        if best is not None and fits[best] > 0:
            tree.move(agent, best)


def _fit(agent: Reading, tool: Reading, rivals: int) -> int:
    task, name = task_of(agent), bare_name(agent.name)
    if transfer_target(tool.name or "", tool.input) and not tool.output:
        return 0
    fit = 4 * bool(task and tool.input and holds(tool.input, task))
    if tool.output:
        answers = {agent.output, answer_of(agent)}
        fit += 2 * any(answer and holds(tool.output, answer) for answer in answers)
    fit += 2 * bool(len(name) > 2 and name in bare_name(f"{tool.name} {tool.input}"))
    is_blind = tool.input is None and tool.output is None
    return fit or int(is_blind and rivals == 1 and tool.owner is agent.owner)
