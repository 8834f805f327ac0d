"""Move records into and out of a store, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from handspan_collector.errors import NotFoundError
from handspan_collector.model.raw import Batch
from handspan_collector.model.rows import Selection
from handspan_collector.otlp.review_records import take_reviews, to_records

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

_TRACES_AT_ONCE = 64


@dataclass
class Imported:
    spans: int = 0
    logs: int = 0
    reviews: int = 0
    already_stored: int = 0


def import_batches(store: Store, batches: Iterable[Batch]) -> Imported:
    """Store redacted batches, and the reviewers' entries that an export put among them."""
    total = Imported()
    for mixed in batches:
        batch, reviews = take_reviews(mixed)
        written = store.write(batch)
        if reviews:
            store.add_reviews(reviews)
        total.spans += written.spans
        total.logs += written.logs
        total.reviews += len(reviews)
        total.already_stored += len(batch.spans) + len(batch.logs) - written.spans - written.logs
    return total


def export_batches(store: Store, trace_ids: Sequence[str] | None = None) -> Iterator[Batch]:
    """These traces with their reviews; with None, all that the store holds."""
    remaining = iter(store.trace_ids() if trace_ids is None else trace_ids)
    while chunk := list(islice(remaining, _TRACES_AT_ONCE)):
        yield store.read(chunk)
    chosen = set(trace_ids or ())
    yield to_records(e for e in store.reviews() if trace_ids is None or e.trace_id in chosen)


def selected_traces(
    store: Store, selection: Selection, *, ids: Sequence[str] = (), pinned: bool = False
) -> list[str]:
    """Every trace of the sessions that match the selection, the ids and the pin, oldest first."""
    wanted: set[str] | None = None
    if ids:
        found = {id: store.resolve(id, selection.project) for id in ids}
        if missing := [id for id, traces in found.items() if not traces]:
            raise NotFoundError(f"no stored session or trace has the id {missing[0]!r}")
        wanted = {trace for traces in found.values() for trace in traces}
    if pinned:
        from handspan_evals.review.ledger import Ledger

        kept = {trace for id in Ledger(store.reviews()).pinned for trace in store.resolve(id)}
        wanted = kept if wanted is None else wanted & kept
    if wanted is not None:
        selection = replace(selection, trace_ids=tuple(wanted))
    table = store.table("sessions", selection, columns=["started_at", "trace_ids"])
    sessions = table.sort_by("started_at")["trace_ids"].to_pylist()
    return [trace for traces in sessions for trace in traces]
