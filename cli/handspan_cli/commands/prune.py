from __future__ import annotations

from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import print_json
from handspan_collector import display
from handspan_collector.errors import HandspanError

EXAMPLE = "handspan prune --older-than 30d"


def command(
    older_than: Annotated[
        str | None,
        typer.Option(
            "--older-than",
            metavar="WHEN",
            help="Sessions that ended before an age such as 30d, or a date. Pinned ones stay. "
            "Default: the retention setting.",
        ),
    ] = None,
    session: Annotated[
        list[str] | None,
        typer.Option("--session", metavar="ID", help="This session or trace. Repeatable."),
    ] = None,
    project: Annotated[
        str | None, typer.Option("--project", metavar="NAME", help="The project of `--session`.")
    ] = None,
    db: options.Db = None,
    config: options.Config = None,
    json: options.Json = False,
) -> None:
    """Remove sessions for good, and give back their disk space."""
    from handspan_cli.stores import open_store
    from handspan_collector.server.retention import days_ago, prune
    from handspan_evals.settings import load_settings
    from handspan_evals.times import parse_time

    before = parse_time(older_than) if older_than else None
    if older_than and older_than.strip().endswith("m"):
        raise HandspanError(f"{older_than} could be minutes or months: write days or hours, as 90d")
    if project and (before or not session):
        raise HandspanError("--project goes only with --session: ages apply to every project")
    if not (before or session):
        if not (days := load_settings(config).retention.days):
            raise HandspanError(
                "say what to remove: --older-than, --session, or [retention] days in handspan.toml"
            )
        before = days_ago(days)
    with open_store(db, config) as store:
        pruned = prune(store, before=before, sessions=session or (), project=project)
    if json:
        print_json(pruned)
        return
    print(f"Removed {display.plural(pruned.traces, 'trace')}.", end="")
    if pruned.bytes_before is not None and pruned.bytes_after is not None:
        sizes = f"{pruned.bytes_before / 1e6:,.1f} MB to {pruned.bytes_after / 1e6:,.1f} MB"
        print(f" The store went from {sizes}.", end="")
    print()
