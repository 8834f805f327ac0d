import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import warn
from handspan_cli.selection import select
from handspan_cli.stores import open_store
from handspan_cli.targets import full_id, score_targets
from handspan_collector.errors import HandspanError, NotFoundError
from handspan_collector.model.rows import Selection

EXAMPLE = "handspan export SESSION_ID --html -o replay.html"


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SESSION",
            help="Stored sessions; by default, all. With --html: one session, or its trace files.",
        ),
    ] = None,
    html: Annotated[
        bool, typer.Option("--html", help="Write the replay as one file that works offline.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .html name implies `--html`. Default: standard output.",
        ),
    ] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only pinned sessions.")] = False,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    service: options.Service = None,
    environment: options.Environment = None,
    version: options.Version = None,
    agent: options.Agent = None,
    rule: options.Rule = None,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Write sessions as OTLP/JSON lines, with their reviews, or one as an HTML replay."""
    if output and _is_store(output):
        raise HandspanError(
            f"{output} is a store, and would be lost: name another file. "
            "--db names the store to read, and `handspan backup` copies it"
        )
    if html or (output and output.suffix.lower() in (".html", ".htm")):
        _write([_replay(targets or [], db, config, project)], output)
        return

    from handspan_collector.otlp.encode import to_json_lines
    from handspan_evals.transfer import export_batches, selected_traces

    selection = select(
        since,
        until,
        project=project,
        service=service,
        environment=environment,
        version=version,
        agent=agent,
        rule=rule,
    )
    with open_store(db, config) as store:
        trace_ids = None
        if targets or pinned or selection != Selection():
            ids = [full_id(store, target, project) for target in targets or ()]
            trace_ids = selected_traces(store, selection, ids=ids, pinned=pinned)
            if not trace_ids:
                raise NotFoundError("no stored session matches, so nothing was exported")
        batches = export_batches(store, trace_ids)
        _write((line for batch in batches for line in to_json_lines(batch)), output)


def _is_store(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def _replay(targets: list[str], db: str | None, config: Path | None, project: str | None) -> bytes:
    from handspan_dashboard.export import replay_html

    if not targets:
        raise HandspanError(f"a replay is of one session, so name it: {EXAMPLE}")
    if len(targets) > 1 and targets[-1].endswith(".html"):
        raise HandspanError(f"name the file to write with -o: --html -o {targets[-1]}")
    sessions = score_targets(targets, db, config, project)
    if len(sessions) != 1:
        raise HandspanError(f"--html writes one session, and was given {len(sessions)}")
    return replay_html(sessions[0]).encode()


def _write(chunks: Iterable[bytes], output: Path | None) -> None:
    if output is None or str(output) == "-":
        if sys.stdout.isatty():
            raise HandspanError("name a file with -o, or redirect the output")
        sys.stdout.buffer.writelines(chunks)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.touch(0o600)  # it holds whole prompts
    with output.open("wb") as file:
        file.writelines(chunks)
    warn(f"wrote {output}", "note")
