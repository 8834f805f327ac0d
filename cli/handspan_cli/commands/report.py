import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from handspan_cli import options
from handspan_cli.output import warn
from handspan_cli.selection import note_unknown_names
from handspan_cli.stores import chosen_settings, note_backlog, open_store
from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import Selection

EXAMPLE = "handspan report --week last -o review.html"

Format = Literal["html", "markdown", "json", "csv"]
_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".json": "json", ".csv": "csv"}


def _period(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Period")


def command(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .html, .md, .json or .csv file. Default: Markdown on standard output.",
        ),
    ] = None,
    format: Annotated[
        Format | None, typer.Option("--format", help="Default: by the file's name.")
    ] = None,
    as_json: options.Json = False,
    table: Annotated[
        Literal["figures", "problems", "queue"], typer.Option("--table", help="What a CSV holds.")
    ] = "figures",
    pinned: Annotated[
        bool, typer.Option("--pinned", help="Instead, write pinned sessions' tasks as JSON lines.")
    ] = False,
    public_url: Annotated[
        str | None, typer.Option("--public-url", metavar="URL", help="Of the dashboard, for links.")
    ] = None,
    week: Annotated[
        str | None, _period("--week", "WEEK", "this, last, 2026-W05, or a date in the week.")
    ] = None,
    first: Annotated[
        str | None, _period("--from", "DAY", "The first day, or an age such as 30d.")
    ] = None,
    last: Annotated[str | None, _period("--to", "DAY", "The last day. Default: today.")] = None,
    timezone: Annotated[str | None, _period("--timezone", "ZONE", "Such as Europe/Berlin.")] = None,
    project: options.Project = None,
    service: options.Service = None,
    environment: options.Environment = None,
    version: options.Version = None,
    agent: options.Agent = None,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Review the last seven days, or any week or range, against the period before."""
    from handspan_collector.store.opening import dashboard_of
    from handspan_evals.reading import stored_settings
    from handspan_evals.review.compute import review
    from handspan_evals.review.exports import pinned_tasks, render
    from handspan_evals.review.periods import choose_period
    from handspan_evals.settings import default_db
    from handspan_evals.settings.review import ReviewSettings, checked_url

    selection = Selection(
        project=project, service=service, environment=environment, version=version, agent=agent
    )
    with open_store(db, config) as store:
        note_unknown_names(store, selection)
        note_backlog(store)
        if pinned:
            if not (tasks := "".join(pinned_tasks(store, selection))):
                raise HandspanError("no session is pinned: pin some on the Weekly review page")
            _write(tasks, output)
            return
        kind = "json" if as_json else format or _format_of(output)
        chosen = chosen_settings(config)
        settings = chosen or stored_settings(store)
        if chosen and (scoring := store.scoring()) and scoring.version != chosen.version:
            warn("this shows the stored scores; `handspan eval` applies your settings", "note")
        period = choose_period(
            settings.review, datetime.now(UTC), week=week, first=first, last=last, timezone=timezone
        )
        if not public_url and settings.review.public_url == ReviewSettings().public_url:
            public_url = dashboard_of(db or default_db())
        try:
            url = checked_url(public_url or settings.review.public_url)
        except ValueError as error:
            raise HandspanError(str(error)) from None
        _write(render(review(store, period, selection, public_url=url), kind, table), output)


def _format_of(output: Path | None) -> str:
    if output is None:
        return "markdown"
    if kind := _BY_SUFFIX.get(output.suffix.lower()):
        return kind
    raise HandspanError(f"{output}: end the name in .html, .md, .json or .csv, or give --format")


def _write(text: str, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(text.encode())
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(text.encode())
    warn(f"wrote {output}", "note")
