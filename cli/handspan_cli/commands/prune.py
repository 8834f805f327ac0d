from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from handspan_cli import options
from handspan_cli.output import print_json, waiting
from handspan_collector import display
from handspan_collector.errors import HandspanError

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

EXAMPLE = "handspan prune --older-than 30d --dry-run"

_MOST_LISTED = 20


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
        typer.Option("--session", metavar="ID", help="A session's or trace's full id. Repeatable."),
    ] = None,
    project: Annotated[
        str | None, typer.Option("--project", metavar="NAME", help="The project of `--session`.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be removed, and remove nothing.")
    ] = False,
    db: options.Db = None,
    config: options.Config = None,
    json: options.Json = False,
) -> None:
    """Remove sessions for good, and give back their disk space."""
    from handspan_cli.stores import open_store
    from handspan_collector.server.retention import days_ago, prune, would_prune
    from handspan_evals.settings import load_settings
    from handspan_evals.times import parse_time

    before = parse_time(older_than) if older_than else None
    if older_than and older_than.strip().endswith("m"):
        raise HandspanError(f"{older_than} could be minutes or months: write days or hours, as 90d")
    if before and before > days_ago(0):
        raise HandspanError(f"{older_than} has not come yet, so every session would be removed")
    if project and (before or not session):
        raise HandspanError("--project goes only with --session: ages apply to every project")
    if not (before or session):
        if not (days := load_settings(config).retention.days):
            raise HandspanError(
                "say what to remove: --older-than, --session, or [retention] days in handspan.toml"
            )
        before = days_ago(days)
    with open_store(db, config) as store:
        if dry_run:
            trace_ids = would_prune(store, before=before, sessions=session or (), project=project)
            _preview(store, trace_ids, json)
            return
        with waiting("still pruning: the store is rewritten to give back its space"):
            pruned = prune(store, before=before, sessions=session or (), project=project)
    if json:
        print_json(pruned)
        return
    print(f"Removed {display.plural(pruned.traces, 'trace')}.", end="")
    if pruned.bytes_before is not None and pruned.bytes_after is not None:
        sizes = f"{pruned.bytes_before / 1e6:,.1f} MB to {pruned.bytes_after / 1e6:,.1f} MB"
        print(f" The store went from {sizes}.", end="")
    print()


def _preview(store: Store, trace_ids: set[str], json: bool) -> None:
    from handspan_collector.model.rows import Selection
    from handspan_collector.server.retention import Pruned

    status = store.status()
    if json:
        print_json(Pruned(traces=len(trace_ids), bytes_before=status.size_bytes, bytes_after=None))
        return
    selection = Selection(trace_ids=tuple(trace_ids))
    found = store.table("sessions", selection, columns=["session_id", "started_at", "task"])
    for row in found.sort_by([("started_at", "descending")])[:_MOST_LISTED].to_pylist():
        began, task = row["started_at"].astimezone(), display.plain(row["task"] or "", 60)
        print(f"{began:%Y-%m-%d %H:%M}  {display.plain(row['session_id'])}  {task}")
    if found.num_rows > _MOST_LISTED:
        print(f"… and {found.num_rows - _MOST_LISTED:,} older")
    print(
        f"Would remove {display.plural(len(trace_ids), 'trace')}: {found.num_rows:,} of "
        f"{display.plural(status.sessions, 'scored session')}. Nothing was removed."
    )
