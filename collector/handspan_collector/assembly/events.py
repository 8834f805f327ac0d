"""The shim's events, and scores that came with the trace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from handspan import conventions as names
from handspan_collector.assembly.gaps import Gaps
from handspan_collector.assembly.tree import Tree
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.flattened import entries_in, numbered_lists
from handspan_collector.dialects.values import amount, count, dig, label
from handspan_collector.model.raw import Event, SpanKey
from handspan_collector.model.session import ImportedScore, LifecycleEvent, SpanRole

Logs = dict[SpanKey, list[Event]]
_OWN_EVENTS = ("delegation.", "handspan.")
_SCORE_EVENT = "gen_ai.evaluation.result"
_SCORE_LISTS = {
    f"{prefix}{noun}s": noun
    for prefix in ("", "trace.", "session.")
    for noun in ("evaluation", "annotation")
}
_SCORE_MARKS = frozenset(f"{name}.0.{noun}.name" for name, noun in _SCORE_LISTS.items())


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
