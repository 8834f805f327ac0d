"""Calls of one tool in one turn, which no id tells apart, may have been paired crosswise."""

from __future__ import annotations

from collections import defaultdict

from handspan_collector.assembly.drafts import Run, Use
from handspan_collector.assembly.texts import answer_of, holds

_MAX_TWINS = 64


def untangle_twins(runs: list[Run]) -> None:
    """Give each child to the request that was answered with its words."""
    for parent in {run.parent for run in runs if run.parent}:
        twins: defaultdict[tuple[int, str], list[Use]] = defaultdict(list)
        for use in parent.uses:
            if use.answer is not None and not _is_certain(use):
                twins[use.turn, use.name].append(use)
        for uses in twins.values():
            if 1 < len(uses) <= _MAX_TWINS and any(use.children for use in uses):
                _untangle(uses)


def _is_certain(use: Use) -> bool:
    """An id joins the request to its span, and the trace puts the child under that span."""
    tool = use.reading
    return tool is not None and tool.call_id == (use.call_id or "") and _is_nested(use)


def _is_nested(use: Use) -> bool:
    if use.reading is None or not use.children:
        return False
    top = use.children[0].reading
    while top.parent is not None and top.parent is not use.reading:
        top = top.parent
    return top.is_inferred or top.span.parent_id == use.reading.span.span_id


def _untangle(uses: list[Use]) -> None:
    wrong = [use for use in uses if not _carries(use, use)]
    for use in wrong:
        if not _carries(use, use):
            other = next((o for o in wrong if _carries(use, o) and not _carries(o, o)), None)
            if other is not None:
                _swap(use, other)


def _carries(use: Use, other: Use) -> bool:
    """Whether what answered `use` holds the words of `other`'s child."""
    said = use.answer.message.text if use.answer else None
    made = answer_of(other.children[-1].reading) if other.children else None
    return bool(said and made and (said == made or holds(said, made)))


def _swap(one: Use, other: Use) -> None:
    made = answer_of(other.children[-1].reading) or ""
    result = other.reading.output if other.reading else None
    if _is_nested(other) or (result and holds(result, made)):
        one.reading, other.reading = other.reading, one.reading
    one.children, other.children = other.children, one.children
    for use in (one, other):
        for child in use.children:
            child.started_by = use
