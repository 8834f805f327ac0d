from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import console, print_json, warn
from handspan_cli.selection import note_unknown_names, select
from handspan_cli.stores import note_backlog, open_store, other_settings
from handspan_collector.model.rows import Selection, SessionRow

EXAMPLE = "handspan sessions --since 1d --rule hidden-failure"


def command(
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="At most this many, newest first.")
    ] = 50,
    failing: Annotated[
        bool, typer.Option("--failing", help="Only those with an error or a warning.")
    ] = False,
    text: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Text in the id, task, agent names or worst finding."),
    ] = None,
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
    as_json: options.Json = False,
) -> None:
    """List stored sessions."""
    from handspan_cli.render import print_session_list
    from handspan_evals.reading import open_session
    from handspan_evals.summary import summarise

    selection = select(
        since,
        until,
        project=project,
        service=service,
        environment=environment,
        version=version,
        agent=agent,
        rule=rule,
        text=text,
        failing=failing,
    )
    with open_store(db, config) as store:
        rows = [
            SessionRow(**r) for r in store.table("sessions", selection, limit=limit).to_pylist()
        ]
        if settings := other_settings(store, config):
            rows = [summarise(open_session(store, r.trace_id, settings)).session for r in rows]
        if not rows:
            note_unknown_names(store, selection)
        is_behind = note_backlog(store)
    rows.sort(key=lambda row: row.started_at, reverse=True)
    if as_json:
        print_json({"sessions": rows})
    elif rows:
        print_session_list(console(), rows)
    elif selection == Selection() and not is_behind:
        warn("the store is empty; fill it with `handspan serve` or `handspan import`", "note")
    elif not is_behind:
        warn("no stored session matches", "note")
