from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handspan_cli import options
from handspan_cli.output import console, print_json
from handspan_cli.selection import note_unknown_names, select
from handspan_cli.stores import note_backlog, open_store
from handspan_cli.targets import score_targets
from handspan_collector.display import plain, plural
from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import Selection

if TYPE_CHECKING:
    from rich.console import Console

    from handspan_collector.assembly.diagnosis import Diagnosis
    from handspan_collector.model.session import Session

EXAMPLE = "handspan doctor traces.jsonl"

_NO_SESSIONS = (
    "There is no session to examine. Run `handspan serve`, and run your agents with "
    "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318; or name a trace file."
)


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TARGET",
            help="Trace files or folders, or session ids. Default: the newest stored sessions.",
        ),
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many stored sessions to examine.")
    ] = 50,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    service: options.Service = None,
    environment: options.Environment = None,
    version: options.Version = None,
    db: options.Db = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Say what the instrumentation lacks, and which setting mends it."""
    from handspan_collector.assembly.diagnosis import diagnose

    warnings = _installation_warnings()
    if targets:
        if any((since, until, service, environment, version)):
            raise HandspanError("filters select stored sessions: give filters or targets, not both")
        sessions = [scored.session for scored in score_targets(targets, db, config, project)]
        if not sessions:
            warnings.append(_NO_SESSIONS)
    else:
        selection = select(
            since, until, project=project, service=service, environment=environment, version=version
        )
        sessions = _stored_sessions(db, config, selection, limit, warnings)
    services = diagnose(sessions)
    if as_json:
        print_json({"services": list(map(asdict, services)), "warnings": warnings})
        return
    terminal = console()
    for diagnosis in services:
        _print_diagnosis(terminal, diagnosis)
    for warning in warnings:
        terminal.print(plain(warning), style="yellow", soft_wrap=True)


def _installation_warnings() -> list[str]:
    from importlib.metadata import distributions

    if all(any(distributions(name=name)) for name in ("handspan", "handspan-shim")):
        return [
            "Both handspan and handspan-shim are installed, and they share files. Uninstall both, "
            "then install one: handspan includes the shim."
        ]
    return []


def _stored_sessions(
    db: str | None, config: Path | None, selection: Selection, limit: int, warnings: list[str]
) -> list[Session]:
    from handspan_cli.stores import chosen_settings
    from handspan_collector.assembly import assemble
    from handspan_evals.reading import stored_settings
    from handspan_evals.settings import default_db

    if db is None and not default_db().exists():
        warnings.append(_NO_SESSIONS)
        return []
    with open_store(db, config) as store:
        for reason, count in sorted(store.status().rejected.items()):
            warnings.append(f"The collector refused {plural(count, 'record')}: {reason}.")
        rows = store.table("sessions", selection, columns=["trace_ids", "settled"], limit=limit)
        traces = {id: row["settled"] for row in rows.to_pylist() for id in row["trace_ids"]}
        if not note_backlog(store) and not traces:
            note_unknown_names(store, selection)
            filtered = selection != Selection()
            warnings.append("No stored session matches." if filtered else _NO_SESSIONS)
        models = (chosen_settings(config) or stored_settings(store)).models
        unsettled = {id for id, settled in traces.items() if not settled}
        return assemble(store.read(traces), models=models, unsettled=unsettled)


def _print_diagnosis(terminal: Console, diagnosis: Diagnosis) -> None:
    from rich.padding import Padding
    from rich.text import Text

    project = "" if diagnosis.project == "default" else f"{diagnosis.project}/"
    facts = (
        plural(diagnosis.sessions, "session"),
        plural(diagnosis.agent_runs, "agent run"),
        f"read as {', '.join(diagnosis.frameworks)}" if diagnosis.frameworks else "no dialect fits",
    )
    name = plain(project + (diagnosis.service or "unnamed service"))
    terminal.print(Text.assemble((name, "bold"), "  ", (plain(" · ".join(facts)), "dim")))
    for share in diagnosis.coverage:
        mark = ("✓", "green") if share.recorded == share.total else ("▲", "yellow")
        counts = f"{share.recorded:,} of {plural(share.total, share.unit)}"
        terminal.print(Text.assemble("  ", mark, f" {share.name:<13}{counts}"))
    for gap in diagnosis.gaps:
        where = f"in {plural(gap.sessions, 'session')}, the newest {plain(gap.example_session)}"
        terminal.print(Text.assemble("\n", (f"gap[{gap.code}] ", "bold magenta"), where))
        for line in (Text(plain(gap.message)), Text.assemble(("help: ", "dim"), plain(gap.help))):
            terminal.print(Padding(line, (0, 0, 0, 2), expand=False))
    terminal.print("" if diagnosis.gaps else "\nNo gaps.\n", style="green")
