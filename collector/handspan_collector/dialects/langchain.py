"""LangChain, LangGraph and Deep Agents, through OpenInference or OpenLLMetry.

Neither instrumentor marks agents, so they are found from the graph's shape. A graph in which one
node calls the model is one agent. In any other, each node or subgraph that calls a model is an
agent under the graph, and its state update is its handoff.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from handspan_collector.dialects import openllmetry
from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content, last_text
from handspan_collector.dialects.forms import is_message
from handspan_collector.dialects.responses import finish_reason, read_usage
from handspan_collector.dialects.values import dig, label, mapping, parsed, text, to_json
from handspan_collector.model.messages import Message
from handspan_collector.model.raw import Span
from handspan_collector.model.session import DelegationKind, RunStatus, SpanRole

_UNNAMED_GRAPH = "LangGraph"
_LOOP_NODES = ("model", "agent", "model_request")
_HOOK = re.compile(r"\.(before|after)_(agent|model)$|^(pre|post)_model_hook$|^generate_structured")
# LangGraph steers with exceptions, which instrumentors record as failures.
_PAUSE = re.compile(r"GraphInterrupt|NodeInterrupt|\bInterrupt\(")
_PAUSED = "paused by an interrupt"
_JUMP = re.compile(r"ParentCommand|\bCommand\(graph=")


def _matches(span: Span) -> bool:
    return span.source.scope_name.endswith(
        ("instrumentation.langchain", "instrumentation-langchain")
    )


def _metadata(span: Span, key: str, content: Content) -> Any:
    if (packed := span.attributes.get("metadata")) is None:
        return span.attributes.get(openllmetry.PROPERTIES + key)
    return content.once(mapping)(text(packed)).get(key)


def _name(span: Span) -> str:
    return label(span.attributes.get("traceloop.entity.name")) or span.name


def _input(span: Span) -> Any:
    return parsed(span.attributes.get("input.value") or openllmetry.entity_input(span))


def _output(span: Span) -> Any:
    return parsed(span.attributes.get("output.value") or openllmetry.entity_output(span))


def _read(reading: Reading, content: Content) -> None:
    span = reading.span
    if reading.failed or span.events:
        raised = [event.attributes.get("exception.type") for event in span.events]
        steering = f"{span.status_message[:200]} {reading.error} {raised}"
        if _PAUSE.search(steering):
            reading.status, reading.status_reason = RunStatus.UNKNOWN, _PAUSED
        if reading.status or _JUMP.search(steering):
            reading.failed, reading.error = False, None
    if reading.role is SpanRole.AGENT:  # OpenInference says so of any name with "agent" in it
        reading.role, reading.name = SpanRole.PLUMBING, None
        reading.input = reading.output = None
    elif reading.role is SpanRole.TOOL:
        made = _output(span)
        entry = dig(made, "update", "messages", -1) or made
        if isinstance(entry, dict) and is_message(entry) and (said := content.messages([entry])):
            reading.output, reading.call_id = said[-1].text, said[-1].call_id
            reading.failed = reading.failed or said[-1].is_error
    elif reading.role is SpanRole.MODEL:
        reading.agent_name = label(_metadata(span, "lc_agent_name", content))


def _arrange(readings: Sequence[Reading], content: Content) -> None:
    graphs: dict[Reading, list[Reading]] = {}
    calls_model: set[Reading] = set()
    for reading in readings:
        if reading.role is SpanRole.PLUMBING and reading.parent and _is_node(reading, content):
            graphs.setdefault(reading.parent, []).append(reading)
        elif reading.role is SpanRole.MODEL:
            _mark_callers(reading, calls_model)
            if reading.span.dropped_attributes and reading.parent:
                _recover(reading, reading.parent.span, content)
    callers = {
        graph: [n for n in nodes if n in calls_model and not _HOOK.search(_name(n.span))]
        for graph, nodes in graphs.items()
    }
    # A graph that is resumed may run only one of its nodes, so its runs are judged together.
    names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for graph, nodes in callers.items():
        names[_place(graph)].update(_name(node.span) for node in nodes)
    for graph, nodes in callers.items():
        if nodes and (graph.role is SpanRole.PLUMBING or graph.kind is DelegationKind.STATE):
            is_loop = len(names[_place(graph)]) == 1 and _is_loop(nodes, content)
            _read_graph(graph, nodes, is_loop, content)
    for reading in readings:
        if _name(reading.span) == "AgentExecutor" and reading.role is SpanRole.PLUMBING:
            _make_agent(reading, "AgentExecutor", content)


def _is_node(reading: Reading, content: Content) -> bool:
    span, parent = reading.span, reading.parent
    if _metadata(span, "langgraph_node", content) != _name(span) or parent is None:
        return False
    key = "langgraph_checkpoint_ns"  # a node's own helpers share it
    return bool(_metadata(span, key, content) != _metadata(parent.span, key, content))


def _mark_callers(call: Reading, calls_model: set[Reading]) -> None:
    above = call.parent
    while above is not None and above.role is not SpanRole.TOOL and above not in calls_model:
        calls_model.add(above)
        above = above.parent


def _place(graph: Reading) -> tuple[str, str]:
    return _name(graph.span), _name(graph.parent.span) if graph.parent else ""


def _is_loop(callers: list[Reading], content: Content) -> bool:
    """Not if `Send` ran the node several times in one step, or if it is a graph itself."""
    steps = {str(_metadata(node.span, "langgraph_step", content)) for node in callers}
    inner = (inner for node in callers for child in node.children for inner in child.children)
    return len(steps) == len(callers) and not any(_is_node(node, content) for node in inner)


def _read_graph(graph: Reading, callers: list[Reading], is_loop: bool, content: Content) -> None:
    name, node = _name(graph.span), graph.parent
    if node and node.kind is DelegationKind.STATE and _is_only_work(graph, node):
        node.name = node.name if name == _UNNAMED_GRAPH else name
    elif graph.role is SpanRole.PLUMBING:
        if name == _UNNAMED_GRAPH and is_loop and _name(callers[0].span) not in _LOOP_NODES:
            name = _name(callers[0].span)
        _make_agent(graph, name, content)
    if not is_loop:
        for caller in callers:
            caller.role, caller.kind = SpanRole.AGENT, DelegationKind.STATE
            caller.name, caller.input = _name(caller.span), _state_task(caller.span, content)
            caller.output = _update_text(_output(caller.span), content)
            caller.output_is_exact = caller.output is not None


def _is_only_work(graph: Reading, node: Reading) -> bool:
    return not any(
        other.role is not SpanRole.PLUMBING or next(other.below(), None)
        for other in node.children
        if other is not graph
    )


def _make_agent(graph: Reading, name: str, content: Content) -> None:
    graph.role, graph.name = SpanRole.AGENT, name
    graph.input = _state_task(graph.span, content)
    state = _output(graph.span)
    if (structured := dig(state, "structured_response")) is not None:
        graph.output = text(structured)
    elif last := dig(state, "messages", -1):
        graph.output = content.answer([last])
    elif isinstance(state, dict):
        given = _input(graph.span)
        changed = {key: value for key, value in state.items() if value != dig(given, key)}
        graph.output = _update_text(changed, content)
    if dig(state, "__interrupt__") or any(c.status is RunStatus.UNKNOWN for c in graph.children):
        graph.status, graph.status_reason, graph.output = RunStatus.UNKNOWN, _PAUSED, None


def _state_task(span: Span, content: Content) -> str | None:
    state = _input(span)
    if isinstance(state, dict) and len(state) == 1 and "messages" not in state:
        (state,) = state.values()
    return content.task(state)


def _update_text(update: Any, content: Content) -> str | None:
    """A state update as text: its last message, its one value, or else all of it."""
    if isinstance(update, list) and isinstance(dig(update, -1), dict):
        update = update[-1]
    if isinstance(update, dict) and "goto" in update:
        update = update.get("update")
    if not isinstance(update, dict):
        return None
    if said := update.get("messages"):
        messages = content.messages(said if isinstance(said, list) else [said]) or ()
        if messages and messages[-1].role == "user":
            return messages[-1].text
        # langgraph-supervisor ends each worker's update with a transfer of its own making.
        turns = [m for m in messages if m.role == "assistant" and not _is_transfer_back(m)]
        return last_text(turns[-1:], "assistant")
    values = [value for value in update.values() if value not in (None, [], {}, "")]
    if len(values) == 1:
        only = values[0][0] if isinstance(values[0], list) and len(values[0]) == 1 else values[0]
        if isinstance(only, str):
            return only
    return to_json(update) if values else None


def _is_transfer_back(message: Message) -> bool:
    return any(request.name.startswith("transfer_back_to_") for request in message.requests)


def _recover(call: Reading, node: Span, content: Content) -> None:
    """The node above a model call holds its history, reply and usage in attributes of its own."""
    made = _output(node)
    entry = dig(made, 0, "update", "messages", 0) or dig(made, "messages", -1)
    if isinstance(fields := dig(entry, "data") or dig(entry, "kwargs"), dict):
        read_usage(call, fields.get("usage_metadata"))
        call.reply = content.reply([entry]) or call.reply
        call.response_id = call.response_id or label(dig(fields, "response_metadata", "id"))
        reason = finish_reason(dig(fields, "response_metadata", "finish_reason"))
        call.finish_reason = call.finish_reason or reason
    history = content.messages(dig(_input(node), "messages"))
    if call.window_is_cut and history and len(history) >= len(call.window or ()) - 1:
        system = tuple(message for message in (call.window or ())[:1] if message.role == "system")
        call.window, call.window_is_cut = system + history, False
        call.window_is_partial = not system


DIALECT = Dialect(
    name="langchain",
    matches=_matches,
    read=_read,
    arrange=_arrange,
    advice={"no-usage": "Pass stream_usage=True to the chat model."},
)
