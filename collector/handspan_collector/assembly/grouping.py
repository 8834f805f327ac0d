"""Which traces make one session: those that a session id, a link or a shared model call joins."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from xxhash import xxh3_64_intdigest

from handspan.conventions import PARENT_SPAN_ID, STARTED
from handspan_collector.dialects.registry import dialects
from handspan_collector.dialects.responses import response_id
from handspan_collector.dialects.values import label
from handspan_collector.model.raw import Batch, LogRecord, Span, session_id_on

# Test doubles reuse response ids, so one pairs only calls that end at about the same time.
_MINUTE_NS = 60 * 10**9
_SLACK_NS = 5 * 10**9
_MAX_RECORDS_OF_A_CALL = 50


def group(batch: Batch) -> list[Batch]:
    """One batch for each session, the earliest first."""
    traces = traces_of(batch)
    leader = {trace_id: trace_id for trace_id in traces}

    def find(trace_id: str) -> str:
        while leader[trace_id] != trace_id:
            leader[trace_id] = trace_id = leader[leader[trace_id]]
        return trace_id

    if len(traces) > 1:
        for one, other in _joined(traces):
            leader[find(one)] = find(other)
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    logs: defaultdict[str, list[LogRecord]] = defaultdict(list)
    conflicts: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    starts: dict[str, tuple[int, str]] = {}
    for trace_id, members in traces.items():
        start = (min(span.start_ns for span in members), trace_id)
        starts[find(trace_id)] = min(start, starts.get(find(trace_id), start))
    for span in batch.spans:
        spans[find(span.trace_id)].append(span)
    for record in batch.logs:
        if record.trace_id in traces:
            logs[find(record.trace_id)].append(record)
    for conflict in batch.conflicts:
        if conflict[0] in traces:
            conflicts[find(conflict[0])].append(conflict)
    order = sorted(starts, key=starts.__getitem__)
    return [Batch(spans[key], logs[key], conflicts[key]) for key in order]


def join_keys(batch: Batch) -> dict[str, set[int]]:
    """For each trace, keys that it shares with every trace that may be of its session."""
    keys = {}
    for trace_id, spans in traces_of(batch).items():
        names = {f"trace {other}" for other in (trace_id, *_linked_traces(spans))}
        if name := _session_name(spans):
            names.add(name)
        for span in spans:
            if found := response_id(span):
                times = (span.end_ns - _SLACK_NS, span.end_ns + _SLACK_NS)
                names.update(f"response {found} {time // _MINUTE_NS}" for time in times)
        keys[trace_id] = {xxh3_64_intdigest(n.encode(errors="replace")) for n in names}
    return keys


def traces_of(batch: Batch) -> dict[str, list[Span]]:
    """Each trace's spans. Log records alone make a trace only if they say that a run started.

    One span then stands in for that run's parent, to carry the trace's resource and session id.
    """
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in batch.spans:
        traces[span.trace_id].append(span)
    starts = [r for r in batch.logs if r.event_name == STARTED and r.trace_id and r.span_id]
    for record in sorted(starts, key=lambda record: (record.time_ns, record.span_id)):
        if record.trace_id not in traces:
            span_id = label(record.attributes.get(PARENT_SPAN_ID)) or record.span_id
            times = (record.time_ns, record.time_ns)
            traces[record.trace_id].append(
                Span(record.trace_id, span_id, None, "", *times, record.attributes, record.source)
            )
    return traces


def project_of(span: Span) -> str:
    return label(span.source.resource.get("service.namespace")) or "default"


def top_of(spans: Sequence[Span]) -> Span:
    """A trace's root or, until that arrives, its earliest span with no parent at hand."""
    ids = {span.span_id for span in spans}
    tops = [span for span in spans if span.parent_id not in ids] or spans
    return min(tops, key=lambda span: (span.parent_id is not None, span.start_ns, span.span_id))


def session_id_of(spans: Sequence[Span]) -> str | None:
    """The id on a trace's root, else on the first span under it that no subagent owns."""
    top = top_of(spans)
    keys = [key for dialect in dialects() for key in dialect.session_keys]

    def id_on(span: Span) -> str | None:
        found = (label(span.attributes[key]) for key in keys if key in span.attributes)
        return next(found, None) or session_id_on(span)

    if found := (top.parent_id is None and session_id_on(top)) or id_on(top):
        return found
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: (span.start_ns, span.span_id)):
        children[span.parent_id].append(span)
    queue = [top]
    for span in queue:
        if found := id_on(span):
            return found
        if not _is_tool(span):
            queue += children.pop(span.span_id, ())
    return label(top.source.resource.get("session.id"))


def is_second_record(one: Span, other: Span) -> bool:
    """Whether two instrumentors may have made these spans for one call."""
    overlap = one.start_ns <= other.end_ns and other.start_ns <= one.end_ns
    return overlap and one.source.scope_name != other.source.scope_name


def _is_tool(span: Span) -> bool:
    get = span.attributes.get
    return (
        get("gen_ai.operation.name") == "execute_tool" or get("openinference.span.kind") == "TOOL"
    )


def _session_name(spans: Sequence[Span]) -> str | None:
    found = session_id_of(spans)
    return found and f"session {project_of(top_of(spans))}\0{found}"


def _linked_traces(spans: Sequence[Span]) -> Iterator[str]:
    """A span that links to many traces is a batch job, and joins none of them."""
    for span in spans:
        if span.links:
            others = {link.trace_id for link in span.links} - {span.trace_id, ""}
            if len(others) == 1 or _is_tool(span):
                yield from others


def _joined(traces: dict[str, list[Span]]) -> Iterator[tuple[str, str]]:
    named: dict[str, str] = {}
    calls: defaultdict[tuple[str, int], list[Span]] = defaultdict(list)
    names = {trace_id: _session_name(spans) for trace_id, spans in traces.items()}
    for trace_id, spans in traces.items():
        if name := names[trace_id]:
            yield trace_id, named.setdefault(name, trace_id)
        yield from ((trace_id, other) for other in _linked_traces(spans) if other in traces)
        for span in spans:
            if found := response_id(span):
                for minute in {(span.end_ns + s) // _MINUTE_NS for s in (-_SLACK_NS, _SLACK_NS)}:
                    calls[found, minute].append(span)
    for records in calls.values():
        if len(records) > _MAX_RECORDS_OF_A_CALL:
            continue
        for one, other in combinations(records, 2):
            differ = len({names[one.trace_id], names[other.trace_id]} - {None}) > 1
            if is_second_record(one, other) and not differ:
                yield one.trace_id, other.trace_id
