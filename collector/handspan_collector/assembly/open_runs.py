"""A span is sent when it ends, so a run that is open, or was killed, has only the shim's events."""

from __future__ import annotations

from handspan import conventions as names
from handspan_collector.assembly.gaps import Gaps
from handspan_collector.dialects import shim
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.values import label
from handspan_collector.model.raw import Event, Span, SpanKey
from handspan_collector.model.session import RunStatus, SpanRole


def add_open_runs(
    readings: dict[SpanKey, Reading],
    logs: dict[SpanKey, list[Event]],
    content: Content,
    gaps: Gaps,
    settled: bool,
) -> None:
    """Add each run that started and has no span, with what is missing between it and its parent."""
    events = [(key, event) for key, held in logs.items() for event in held]
    starts = [(key, event) for key, event in events if event.name == names.STARTED and key[1]]
    if not starts:
        return
    proposals = {
        (key[0], label(event.attributes.get(names.DELEGATION_ID))): (key[1], event)
        for key, event in events
        if event.name == names.PROPOSED
    }
    first_ns: dict[str, int] = {}
    last_ns: dict[str, int] = {}
    times = [(key[0], event.time_ns, event.time_ns) for key, event in events]
    times += [(key[0], r.span.start_ns, r.span.end_ns) for key, r in readings.items()]
    for trace_id, start_ns, end_ns in times:
        first_ns[trace_id] = min(start_ns, first_ns.get(trace_id, start_ns))
        last_ns[trace_id] = max(end_ns, last_ns.get(trace_id, end_ns))

    def add(key: SpanKey, parent_id: str | None, name: str | None, start_ns: int) -> Reading:
        span = Span(*key, parent_id, name or "agent", start_ns, last_ns[key[0]])
        reading = readings[key] = Reading(span, logs.get(key, ()), SpanRole.AGENT, span.name)
        reading.is_inferred, reading.dialects = True, (shim.DIALECT,)
        reading.status = RunStatus.CUT_OFF if settled else RunStatus.RUNNING
        reading.status_reason = "it started and never ended" if settled else None
        return reading

    for key, started in sorted(starts, key=lambda start: (start[1].time_ns, start[0])):
        trace_id, said = key[0], started.attributes
        parent_id = label(said.get(names.PARENT_SPAN_ID))
        delegation = (trace_id, label(said.get(names.DELEGATION_ID)))
        tool_id, proposed = proposals.get(delegation, (parent_id, started))
        if parent_id and (trace_id, parent_id) not in readings:
            name = label(said.get(names.PARENT_NAME))
            gaps.add("missing-parent", add((trace_id, parent_id), None, name, first_ns[trace_id]))
        if tool_id and (trace_id, tool_id) not in readings:
            add((trace_id, tool_id), parent_id, None, proposed.time_ns).role = SpanRole.PLUMBING
        if key not in readings:
            run = add(key, tool_id, label(said.get("gen_ai.agent.name")), started.time_ns)
            ends = [e for e in run.events if e.name in (names.COMPLETED, names.FAILED)]
            declared = {**proposed.attributes, **said, **(ends[0].attributes if ends else {})}
            shim.read_declarations(run, declared, content)
            gaps.add("missing-parent", run)
