"""Decide which spans are agent runs: some marked ones are not, and some runs have no span."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from handspan_collector.assembly.duplicates import absorb
from handspan_collector.assembly.texts import bare_name, transfer_target
from handspan_collector.assembly.tree import Tree
from handspan_collector.dialects import shim
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.values import label, mapping
from handspan_collector.model.raw import Span
from handspan_collector.model.session import RunStatus, SpanRole

_AGENT_METHOD = re.compile(r"(\w{0,80}Agent|ReAct)\.a?(?:run|invoke|forward)(?:_async)?")
_AGENT_ARGUMENTS = ("subagent_type", "agent", "agent_name", "coworker", "member_id")


def drop_wrappers(tree: Tree) -> None:
    """Keep one agent span for each run. Inner spans go first, so wrappers of wrappers go too."""
    marked = tree.having(SpanRole.AGENT)
    busy: defaultdict[tuple[Reading | None, str | None], list[Reading]] = defaultdict(list)
    for reading in marked:
        if reading.children:
            busy[reading.parent, reading.name].append(reading)
    for reading in reversed(marked):
        below = list(reading.below())
        only_agents = all(inner.role is SpanRole.AGENT for inner in below)
        if len(below) == 1 and only_agents and _is_same_run(reading, below[0]):
            absorb(reading, below[0])
        elif steps := _steps_among(reading, below):
            for step in steps:
                step.role = SpanRole.PLUMBING
        elif only_agents and _is_hollow(reading, below, busy[reading.parent, reading.name]):
            reading.role = SpanRole.PLUMBING


def _is_same_run(outer: Reading, inner: Reading) -> bool:
    if shim.is_own(outer.span):  # it was put around a framework's agent to give it a policy
        is_lead = outer.above() is None and inner.output != outer.output and outer.output
        return not shim.is_own(inner.span) and not is_lead
    if outer.name is None:
        return False
    return inner.name is None or bare_name(outer.name) == bare_name(inner.name)


def _steps_among(agent: Reading, below: list[Reading]) -> list[Reading]:
    """Some senders mark each turn of a loop as an agent: one asks for a tool, the next goes on."""
    steps = [reading for reading in below if reading.role is SpanRole.AGENT]
    if len(steps) < 2 or any(step.name not in (None, agent.name) for step in steps):
        return []
    if any(reading.role is SpanRole.MODEL for reading in below):
        return []
    calls = [[r for r in step.below() if r.role is SpanRole.MODEL] for step in steps]
    goes_on = all(one and two and _continues(one[-1], two[0]) for one, two in pairwise(calls))
    return steps if goes_on else []


def _continues(call: Reading, later: Reading) -> bool:
    requests = call.reply.requests if call.reply else ()
    if not requests or any(transfer_target(r.name, r.arguments) for r in requests):
        return False
    window, longer = call.window or (), later.window or ()
    return 0 < len(window) < len(longer) and longer[: len(window)] == window


def _is_hollow(agent: Reading, below: list[Reading], namesakes: list[Reading]) -> bool:
    """A workflow, a hook, or the empty twin of the span that holds the work."""
    if agent.name is None:
        above = agent.above()
        return bool(below) or (above is not None and above.role is SpanRole.AGENT)
    if agent.children or agent.input is not None or agent.output is not None:
        return False
    span = agent.span
    return any(o.span.start_ns <= span.end_ns and span.start_ns <= o.span.end_ns for o in namesakes)


def infer_agents(tree: Tree, *, settled: bool) -> None:
    if not tree.having(SpanRole.AGENT):
        _infer_by_method(tree)
    _name_the_nameless(tree)
    for tool in tree.having(SpanRole.TOOL):
        if tool.children or tool.runs_agent:
            _infer_under_tool(tree, tool)
    _infer_lost(tree, settled)
    tree.refresh()
    naming = {call.owner for call in tree.having(SpanRole.MODEL) if call.agent_name}
    for reading in tree.order:
        if reading in naming or (reading.parent is None and None in naming):
            _split_by_name(tree, reading)
    _infer_unmarked(tree)


def _name_the_nameless(tree: Tree) -> None:
    """By the one name that its own calls give, else by its id."""
    for agent in tree.having(SpanRole.AGENT):
        if agent.name is None:
            calls = (reading for reading in agent.below() if reading.role is SpanRole.MODEL)
            names = {call.agent_name for call in calls} - {None}
            if len(names) == 1 and not _is_at_work(next(iter(names)), agent):
                agent.name = names.pop()
            elif agent.span.name == "invoke_agent":
                agent.name = label(agent.span.attributes.get("gen_ai.agent.id"))


def _infer_by_method(tree: Tree) -> None:
    """Some instrumentors mark no agent, but name spans after methods, such as `Agent.run`."""
    for reading in reversed(tree.having(SpanRole.PLUMBING)):
        found = _AGENT_METHOD.fullmatch(reading.span.name)
        if found and any(inner.role is SpanRole.MODEL for inner in reading.below()):
            reading.role, reading.name = SpanRole.AGENT, found[1]


def _infer_under_tool(tree: Tree, tool: Reading) -> None:
    """A tool that calls a model is an agent if either names one, or if that model uses tools."""
    below = list(tool.below(through=SpanRole.MODEL))
    calls = [reading for reading in below if reading.role is SpanRole.MODEL]
    uses_tools = any(reading.role is SpanRole.TOOL for reading in below)
    asks = any(call.reply and call.reply.requests for call in calls[:-1])
    has_loop = bool(calls) and (uses_tools or asks)
    if any(r.role is SpanRole.AGENT for r in below) and not (
        has_loop or (calls and tool.runs_agent)
    ):
        return  # the agent has its own span, and a call beside it is the tool's
    arguments = mapping(tool.input) if calls else {}
    named = next(filter(None, (label(arguments.get(key)) for key in _AGENT_ARGUMENTS)), None)
    if calls and not named:
        named = label(tool.span.attributes.get("gen_ai.transfer.target.name"))
    hinted = _agent_name(calls)
    is_another = hinted and tool.owner and not _is_at_work(hinted, tool)
    if tool.runs_agent or has_loop or named or is_another:
        hinted = None if tool.owner and hinted == tool.owner.name else hinted
        name = tool.runs_agent or hinted or named or tool.name
        agent = Reading(tool.span, role=SpanRole.AGENT, name=name, dialects=tool.dialects)
        agent.failed, agent.error = tool.failed, tool.error
        tree.insert(agent, tool, tool.children)


def _is_at_work(name: str | None, below: Reading) -> bool:
    """A call may carry the name of any agent above it, as baggage passes names down."""
    owner = below.owner
    while owner is not None and owner.name != name:
        owner = owner.owner
    return owner is not None or name == below.agent_name


def _infer_lost(tree: Tree, settled: bool) -> None:
    """Calls whose parent never arrived still make a run, if they name their agent."""
    lost: defaultdict[tuple[str, str], list[Reading]] = defaultdict(list)
    for orphan in tree.orphans:
        if orphan.parent is None and orphan.role is not SpanRole.AGENT:
            work = orphan.below() if orphan.role is SpanRole.PLUMBING else [orphan]
            if name := _agent_name(r for r in work if r.role is not SpanRole.AGENT):
                parent_id = orphan.span.parent_id if orphan.role is not SpanRole.PLUMBING else None
                lost[name, parent_id or ""].append(orphan)
    taken = set()
    for (name, _), orphans in lost.items():
        first = orphans[0].span
        if first.parent_id is None or first.parent_id in taken:
            continue
        taken.add(first.parent_id)
        end_ns = max(orphan.span.end_ns for orphan in orphans)
        span = Span(first.trace_id, first.parent_id, None, name, first.start_ns, end_ns)
        agent = Reading(span, role=SpanRole.AGENT, name=name)
        agent.status = RunStatus.UNKNOWN if settled else RunStatus.RUNNING
        agent.status_reason = "its span has not arrived"
        tree.insert(agent, None, orphans)


def _split_by_name(tree: Tree, holder: Reading) -> None:
    """Where one span holds the turns of several agents, each stretch of turns is a run."""
    stretches: list[tuple[str, list[Reading]]] = []
    for child in holder.children:
        work = child.below() if child.role is SpanRole.PLUMBING else [child]
        name = _agent_name(reading for reading in work if reading.role is SpanRole.MODEL)
        if name and (not stretches or stretches[-1][0] != name):
            stretches.append((name, []))
        if stretches:
            stretches[-1][1].append(child)
    if len(stretches) < 2 or shim.is_own(holder.span):
        return
    if holder.role is SpanRole.AGENT:
        holder.role = SpanRole.PLUMBING
    for name, steps in stretches:
        span = replace(steps[0].span, end_ns=max(step.span.end_ns for step in steps))
        run = Reading(span, role=SpanRole.AGENT, name=name, dialects=holder.dialects)
        tree.insert(run, holder, steps)


def _infer_unmarked(tree: Tree) -> None:
    """A plain span over both model calls and tool calls is a hand-written agent loop."""
    for top in [r for r in tree.order if r.parent is None and r.role is SpanRole.PLUMBING]:
        below = list(top.below(through=SpanRole.MODEL))
        roles = {reading.role for reading in below}
        if SpanRole.MODEL in roles and SpanRole.TOOL in roles:
            calls = (reading for reading in below if reading.role is SpanRole.MODEL)
            top.role, top.name = SpanRole.AGENT, _agent_name(calls) or top.name or top.span.name


def _agent_name(calls: Iterable[Reading]) -> str | None:
    return next((call.agent_name for call in calls if call.agent_name), None)
