"""One call, however many spans recorded it. The second record becomes plumbing."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from handspan_collector.assembly.grouping import is_second_record
from handspan_collector.assembly.texts import bare_name
from handspan_collector.assembly.tree import Tree
from handspan_collector.dialects.base import Reading
from handspan_collector.model.session import SpanRole

_USAGE = (
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("reasoning_tokens", "cost_usd"),
)
_FACTS = (
    *("name", "agent_name", "input", "output", "brief", "error", "call_id", "transfers_to"),
    *("kind", "status", "status_reason", "received", "reported_status", "context_summary"),
    *("policy", "package_fields", "model", "provider", "response_id", "reply", "finish_reason"),
)
_FLAGS = ("failed", "owes_result", "output_is_capped", "is_final_answer")


def absorb(kept: Reading, other: Reading) -> None:
    """Give `kept` whatever only `other` recorded."""
    if kept.output is None:
        kept.output_is_exact = other.output_is_exact
    for name in (*_FACTS, *_USAGE):
        if getattr(kept, name) is None:
            setattr(kept, name, getattr(other, name))
    for name in _FLAGS:
        setattr(kept, name, getattr(kept, name) or getattr(other, name))
    is_fuller = len(other.window or ()) > len(kept.window or ())
    if other.window and (is_fuller or (kept.window_is_cut and not other.window_is_cut)):
        kept.window, kept.window_is_cut = other.window, other.window_is_cut
        kept.window_is_partial = other.window_is_partial
    kept.tools = kept.tools or other.tools
    kept.dialects += tuple(d for d in other.dialects if d not in kept.dialects)
    other.role = SpanRole.PLUMBING


def merge_calls(tree: Tree) -> None:
    for reading in reversed(tree.order):
        if reading.children and reading.role is SpanRole.MODEL:
            _merge_nested_calls(reading)
        elif reading.children and reading.role is SpanRole.TOOL:
            _merge_nested_tools(reading)
    calls = tree.having(SpanRole.MODEL)
    if len({call.span.source.scope_name for call in calls}) > 1:
        _merge_by_response(tree, calls)
        _merge_side_by_side(tree.having(SpanRole.MODEL))
    tools = tree.having(SpanRole.TOOL)
    if len({tool.span.source.scope_name for tool in tools}) > 1:
        _merge_tools_by_id(tree, tools)


def _merge_nested_calls(outer: Reading) -> None:
    below = list(outer.below())
    inner = [reading for reading in below if reading.role is SpanRole.MODEL]
    if not inner:
        is_bare = outer.window is None and outer.reply is None
        if is_bare and below and all(reading.role is SpanRole.AGENT for reading in below):
            outer.role = SpanRole.PLUMBING  # a runner or a workflow, with its agents' totals
    elif len(inner) == 1 and len(below) > 1 and inner[0].input_tokens is not None:
        if outer.input_tokens != inner[0].input_tokens:  # a step, whose total has its subagents'
            for name in _USAGE:
                setattr(outer, name, None)
        absorb(inner[0], outer)
    elif len(inner) == 1:
        absorb(outer, inner[0])
    elif all(attempt.failed for attempt in inner[:-1]):
        absorb(inner[-1], outer)
    else:  # it wraps a whole loop, and repeats its usage
        outer.role = SpanRole.PLUMBING


def _merge_nested_tools(outer: Reading) -> None:
    below = list(outer.below())
    if outer.runs_agent or len(below) != 1 or below[0].role is not SpanRole.TOOL:
        return
    (inner,) = below
    if outer.call_id and inner.call_id:
        is_same = outer.call_id == inner.call_id
    else:
        is_same = bare_name(outer.name) == bare_name(inner.name)
    if is_same:
        outer.name = min(outer.name or "", inner.name or "", key=len) or outer.name
        absorb(outer, inner)


def _merge_by_response(tree: Tree, calls: list[Reading]) -> None:
    records: defaultdict[str, list[Reading]] = defaultdict(list)
    for call in calls:
        if call.response_id:
            records[call.response_id].append(call)
    for same in records.values():
        same.sort(key=lambda call: call.span.start_ns)
        kept = same[0]
        scopes = {kept.span.source.scope_name}
        for other in same[1:]:
            scope = other.span.source.scope_name
            if scope in scopes or not (_may_be_one(kept, other) or _is_echo(kept, other)):
                kept, scopes = other, {scope}  # test doubles give every call one id
                continue
            scopes.add(scope)
            # The framework's record knows its agent; the client's is often a trace of its own.
            kept, other = sorted((kept, other), key=lambda call: -_depth(call))
            absorb(kept, other)
            if other.parent is None:
                tree.move(other, kept)


def _is_echo(call: Reading, later: Reading) -> bool:
    """Code may record a response just after the call that an instrumentor saw."""
    usage = (call.input_tokens, call.output_tokens)
    is_equal = None not in usage and usage == (later.input_tokens, later.output_tokens)
    return is_equal and call.above() is later.above()


def _merge_side_by_side(calls: list[Reading]) -> None:
    """With no response id, equal usage at the same time in the same agent will do."""
    records: defaultdict[tuple[Reading | None, int, int | None], list[Reading]] = defaultdict(list)
    for call in calls:
        if call.input_tokens:
            records[call.above(), call.input_tokens, call.output_tokens].append(call)
    for same in records.values():
        for kept, other in pairwise(same):
            if _may_be_one(kept, other) and not (kept.response_id and other.response_id):
                absorb(kept, other)


def _may_be_one(one: Reading, other: Reading) -> bool:
    made = {one.output_tokens, other.output_tokens} - {None}
    return one.role is other.role and len(made) < 2 and is_second_record(one.span, other.span)


def _merge_tools_by_id(tree: Tree, tools: list[Reading]) -> None:
    seen: dict[str, Reading] = {}
    for tool in tools:
        if tool.call_id:
            kept = seen.setdefault(tool.call_id, tool)
            if is_second_record(kept.span, tool.span) and tree.move(tool, kept):
                absorb(kept, tool)


def _depth(reading: Reading) -> int:
    depth = 0
    while reading.parent is not None:
        reading, depth = reading.parent, depth + 1
    return depth
