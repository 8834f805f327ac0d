"""Score sessions in memory, from raw records, files or a store."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from handspan_collector.assembly import assemble, group
from handspan_collector.errors import NotFoundError
from handspan_collector.model.raw import Batch, LogRecord, Span
from handspan_collector.model.results import Crash, ScoredSession
from handspan_collector.model.rows import Selection
from handspan_collector.model.session import Gap, PlacedSpan, Session, SpanRole
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_evals.scoring import score_session
from handspan_evals.settings import Settings

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

_log = logging.getLogger("handspan")


def score_batch(
    batch: Batch, settings: Settings, *, unsettled: Collection[str] = ()
) -> list[ScoredSession]:
    """Every session in the batch, oldest first. One that crashes is set aside, and says so."""
    scored: list[ScoredSession] = []
    for records in _grouped(batch):
        try:
            sessions = assemble(records, models=settings.models, unsettled=unsettled)
            scored += [score_session(session, settings) for session in sessions]
        except Exception as error:
            _log.debug("assembly crashed", exc_info=True)
            if records.spans:
                scored.append(_set_aside(records, error, settings))
    return sorted(scored, key=lambda s: (s.session.start_ns, s.session.id))


def score_files(
    paths: Iterable[str | Path],
    settings: Settings,
    warn: Callable[[str], None],
    on_bytes: Callable[[int], None] | None = None,
) -> list[ScoredSession]:
    """The sessions in trace files and folders; `-` is standard input."""
    batches = list(read_batches(paths, Redactor(settings.redaction), warn, on_bytes))
    return score_batch(merged(batches), settings)


def merged(batches: Collection[Batch]) -> Batch:
    return Batch(
        spans=[span for batch in batches for span in batch.spans],
        logs=[log for batch in batches for log in batch.logs],
        conflicts=[conflict for batch in batches for conflict in batch.conflicts],
    )


def stored_settings(store: Store, local: Settings | None = None) -> Settings:
    """The settings that score this store. Its plug-ins run only if `local` names them too."""
    scoring = store.scoring()
    return Settings() if scoring is None else Settings.from_json(scoring.settings, local=local)


def open_session(
    store: Store, id: str, settings: Settings | None = None, *, project: str | None = None
) -> ScoredSession:
    """The stored session that has or had this id, or that holds this trace."""
    trace_ids = store.resolve(id, project)
    batch = store.read(trace_ids)
    rows = store.table("sessions", Selection(trace_ids=trace_ids), columns=["settled"])
    settled = rows.num_rows > 0 and all(rows["settled"].to_pylist())
    sessions = score_batch(
        batch, settings or stored_settings(store), unsettled=() if settled else trace_ids
    )
    if not sessions:
        raise NotFoundError(f"no stored session or trace has the id {id!r}")
    return max(
        sessions, key=lambda s: (id in (s.session.id, *s.session.trace_ids), s.session.end_ns)
    )


def by_trace(batch: Batch) -> list[Batch]:
    spans: dict[str, list[Span]] = defaultdict(list)
    logs: dict[str, list[LogRecord]] = defaultdict(list)
    for span in batch.spans:
        spans[span.trace_id].append(span)
    for log in batch.logs:
        logs[log.trace_id].append(log)
    return [
        Batch(spans[id], logs[id], [conflict for conflict in batch.conflicts if conflict[0] == id])
        for id in sorted(spans.keys() | logs.keys())
    ]


def _grouped(batch: Batch) -> list[Batch]:
    try:
        return group(batch)
    except Exception:
        _log.debug("grouping crashed", exc_info=True)
    sound, broken = [], []
    for one in by_trace(batch):
        try:
            sound += group(one)
        except Exception:
            broken.append(one)
    return group(merged(sound)) + broken


def _set_aside(records: Batch, error: Exception, settings: Settings) -> ScoredSession:
    spans = sorted(records.spans, key=lambda span: (span.start_ns, span.trace_id, span.span_id))
    cause = f"{type(error).__name__}: {error}"[:300]
    gap = Gap(
        code="set-aside",
        message=f"Trace {spans[0].trace_id} crashed Handspan ({cause}), so it has no scores.",
        help="its spans are kept: please report this, with the file from `handspan export`",
    )
    session = Session(
        id=spans[0].trace_id,
        trace_ids=tuple(dict.fromkeys(span.trace_id for span in spans)),
        start_ns=spans[0].start_ns,
        end_ns=max(spans[0].start_ns, *(span.end_ns for span in spans)),
        spans=tuple(PlacedSpan(span, SpanRole.PLUMBING, None, None, 0) for span in spans),
        gaps=(gap,),
    )
    crash = Crash("assembly", cause)
    return ScoredSession(session=session, crashes=(crash,), scored_by=settings.version)
