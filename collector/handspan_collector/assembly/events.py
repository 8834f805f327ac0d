"""The shim's events, the runs that only they tell of, and scores that came with the trace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from handspan import conventions as names
from handspan_collector.assembly.gaps import Gaps
from handspan_collector.assembly.spans import SpanKey
from handspan_collector.assembly.tree import Tree
from handspan_collector.dialects import shim
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.flattened import entries_in, numbered_lists
from handspan_collector.dialects.values import amount, count, dig, label
from handspan_collector.model.raw import Event, Span
from handspan_collector.model.session import ImportedScore, LifecycleEvent, RunStatus, SpanRole

Logs = dict[SpanKey, list[Event]]
_OWN_EVENTS = ("delegation.", "handspan.")
_SCORE_EVENT = "gen_ai.evaluation.result"
_SCORE_LISTS = {
    f"{prefix}{noun}s": noun
    for prefix in ("", "trace.", "session.")
    for noun in ("evaluation", "annotation")
}
_SCORE_MARKS = frozenset(f"{name}.0.{noun}.name" for name, noun in _SCORE_LISTS.items())


def add_started_runs(
    readings: dict[SpanKey, Reading], logs: Logs, content: Content, gaps: Gaps, settled: bool
) -> None:
    """A span is sent when it ends, so a run that is open, or was killed, has only its events."""
    proposals = {
        (trace_id, label(event.attributes.get(names.DELEGATION_ID))): (span_id, event)
        for (trace_id, span_id), events in logs.items()
        for event in events
        if event.name == names.PROPOSED
    }
    if not proposals and not any(e.name == names.STARTED for es in logs.values() for e in es):
        return
    last_ns = max(events[-1].time_ns for events in logs.values())
    last_ns = max([last_ns, *(reading.span.end_ns for reading in readings.values())])
    source = next(iter(readings.values())).span.source

    def add(key: SpanKey, parent_id: str | None, name: str | None, start_ns: int) -> Reading:
        span = Span(*key, parent_id, name or "agent", start_ns, last_ns, source=source)
        reading = Reading(span, logs.get(key, ()), SpanRole.AGENT, name, is_inferred=True)
        reading.status = RunStatus.CUT_OFF if settled else RunStatus.RUNNING
        reading.status_reason = "it started and never ended" if settled else None
        readings[key] = reading
        gaps.add("missing-parent", reading)
        return reading

    starts = [(k, e) for k, events in logs.items() for e in events if e.name == names.STARTED]
    for key, started in sorted(starts, key=lambda start: (start[1].time_ns, start[0])):
        trace_id, said = key[0], started.attributes
        parent_id = label(said.get(names.PARENT_SPAN_ID))
        tool_id, proposed = proposals.get(
            (trace_id, label(said.get(names.DELEGATION_ID))), (parent_id, started)
        )
        if parent_id and (trace_id, parent_id) not in readings:
            earliest = min(r.span.start_ns for k, r in readings.items() if k[0] == trace_id)
            name = label(said.get(names.PARENT_NAME))
            add((trace_id, parent_id), None, name, min(earliest, proposed.time_ns))
        if tool_id and (trace_id, tool_id) not in readings:
            tool = add((trace_id, tool_id), parent_id, names.DELEGATE_TOOL, proposed.time_ns)
            tool.role = SpanRole.PLUMBING
        if key not in readings:
            run = add(key, tool_id, label(said.get("gen_ai.agent.name")), started.time_ns)
            ends = [e for e in run.events if e.name in (names.COMPLETED, names.FAILED)]
            declared = {**proposed.attributes, **said, **(ends[0].attributes if ends else {})}
            shim.read_declarations(run, declared, content)


def lifecycle_events(tree: Tree, logs: Logs, gaps: Gaps) -> tuple[LifecycleEvent, ...]:
    held: list[tuple[str, Reading | None, Sequence[Event]]]
    held = [(reading.span.span_id, reading, reading.events) for reading in tree.order]
    held += [(key[1], None, events) for key, events in logs.items() if key not in tree.by_key]
    found = []
    for span_id, reading, events in held:
        for event in events:
            if event.name.startswith(_OWN_EVENTS):
                found.append(
                    LifecycleEvent(
                        name=event.name,
                        time_ns=event.time_ns,
                        span_id=span_id,
                        run_id=_run_id(reading),
                        attributes=event.attributes,
                    )
                )
                if event.name == names.DROPPED:
                    reason = label(event.attributes.get(names.REASON))
                    gaps.add("dropped-data", reading or tree.order[0], reason)
    found.sort(key=lambda e: (e.time_ns, count(e.attributes.get(names.SEQUENCE)) or 0, e.name))
    return tuple(found)


def imported_scores(tree: Tree, logs: Logs) -> Iterator[ImportedScore]:
    for reading in tree.order:
        for event in reading.events:
            if event.name == _SCORE_EVENT:
                yield _score_in(event, reading)
        attributes = reading.span.attributes
        if not attributes.keys().isdisjoint(_SCORE_MARKS):
            lists = numbered_lists(attributes)
            for name, noun in _SCORE_LISTS.items():
                for entry in entries_in(lists, name):
                    yield ImportedScore(
                        name=label(dig(entry, noun, "name")) or "score",
                        span_id=reading.span.span_id,
                        run_id=_run_id(reading),
                        value=amount(dig(entry, noun, "score")),
                        label=label(dig(entry, noun, "label")),
                        explanation=label(dig(entry, noun, "explanation")),
                    )
    strays = [e for key, events in logs.items() if key not in tree.by_key for e in events]
    if strays := [event for event in strays if event.name == _SCORE_EVENT]:
        calls = {reading.response_id: reading for reading in tree.order if reading.response_id}
        for event in strays:
            judged = calls.get(label(event.attributes.get("gen_ai.response.id")) or "")
            yield _score_in(event, judged or tree.order[0])


def _score_in(event: Event, reading: Reading) -> ImportedScore:
    get = event.attributes.get
    return ImportedScore(
        name=label(get("gen_ai.evaluation.name")) or "score",
        span_id=reading.span.span_id,
        run_id=_run_id(reading),
        value=amount(get("gen_ai.evaluation.score.value")),
        label=label(get("gen_ai.evaluation.score.label")),
        explanation=label(get("gen_ai.evaluation.explanation")),
    )


def _run_id(reading: Reading | None) -> str | None:
    run = reading and (reading if reading.role is SpanRole.AGENT else reading.owner)
    return run.span.span_id if run else None
