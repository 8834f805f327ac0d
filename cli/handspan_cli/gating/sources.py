"""The three places that the gate's sessions come from: files, a command, or the store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from handspan_cli.output import progress, warn
from handspan_collector.model.results import ScoredSession
from handspan_collector.model.rows import Selection, Summary
from handspan_collector.otlp.files import total_bytes
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.store.interface import Store
from handspan_evals.gate.soundness import unmeasured
from handspan_evals.gate.verdict import Check, Status
from handspan_evals.markup import for_log
from handspan_evals.reading import open_session, score_batch, score_files, stored_settings
from handspan_evals.settings import Settings
from handspan_evals.summary import summarise


@dataclass(frozen=True, slots=True)
class Sessions:
    summaries: Sequence[Summary]
    open: Callable[[str], ScoredSession]  # by its first trace
    checks: Sequence[Check] = ()


def from_files(paths: Sequence[str], settings: Settings) -> Sessions:
    with progress("Reading", lambda: total_bytes(paths)) as advance:
        scored = score_files(paths, settings, lambda message: warn(for_log(message)), advance)
    return _in_memory(scored)


def from_command(
    command: Sequence[str], repeats: int, settings: Settings, *, keep_stdout_clean: bool
) -> Sessions:
    """Each run is scored alone, so that a fixed session id does not join them into one."""
    from handspan_cli.gating.command import run_traced

    scored: list[ScoredSession] = []
    checks = []
    for number in range(1, repeats + 1):
        which = f" (run {number} of {repeats})" if repeats > 1 else ""
        if which:
            warn(f"{command[0]}{which}", "running")
        run = run_traced(command, Redactor(settings.redaction), keep_stdout_clean=keep_stdout_clean)
        scored += score_batch(run.batch, settings)
        if run.failure:
            failed = run.failure + which
            checks.append(Check(kind="command", subject="", status=Status.FAILED, message=failed))
        if run.loss:
            checks.append(unmeasured("spans", run.loss + which))
        elif not run.batch.spans:
            advice = (
                "it must export over OTLP to OTEL_EXPORTER_OTLP_ENDPOINT, and flush as it exits"
            )
            checks.append(unmeasured("spans", f"{command[0]} sent no spans{which}: {advice}"))
        if checks:
            return _in_memory(scored, checks)
    passed = f"{command[0]} succeeded" + (f" {repeats} times" if repeats > 1 else "")
    return _in_memory(
        scored, [Check(kind="command", subject="", status=Status.PASSED, message=passed)]
    )


def from_store(
    store: Store, selection: Selection, config: Path | None
) -> tuple[Settings, Sessions]:
    """With no settings file at hand, the store's own settings hold."""
    from handspan_cli.stores import chosen_settings, other_settings
    from handspan_evals.gate.stored import read_summaries, wait_for_scoring

    settings = other_settings(store, config) or chosen_settings(config) or stored_settings(store)
    checks = []
    if store.is_served() and not wait_for_scoring(store):
        checks.append(unmeasured("sessions", "the server has not yet scored all that it holds"))
    summaries = read_summaries(store, selection)
    stale = [s.session.trace_id for s in summaries if s.session.scored_by != settings.version]
    fresh = [s for s in summaries if s.session.scored_by == settings.version]
    with progress("Scoring", lambda: len(stale)) as advance:
        for trace in stale:
            fresh.append(summarise(open_session(store, trace, settings)))
            advance(1)
    return settings, Sessions(fresh, lambda trace: open_session(store, trace, settings), checks)


def _in_memory(scored: Sequence[ScoredSession], checks: Sequence[Check] = ()) -> Sessions:
    # Runs with fixed ids share a trace id. The one with the most findings stands for them.
    by_trace = {s.session.trace_ids[0]: s for s in sorted(scored, key=lambda s: len(s.findings))}
    return Sessions([summarise(session) for session in scored], by_trace.__getitem__, checks)
