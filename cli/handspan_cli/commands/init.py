"""`handspan init`: a first handspan.toml."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handspan_cli import options
from handspan_cli.output import print_json, warn
from handspan_collector.errors import HandspanError

if TYPE_CHECKING:
    from handspan_collector.model.rows import Selection
    from handspan_evals.settings.proposal import Observed

EXAMPLE = "handspan init traces/"


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Trace files or folders. Default: the store."),
    ] = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="Where to write; `-` prints it."),
    ] = Path("handspan.toml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    db: options.Db = None,
    config: options.Config = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and write nothing.")] = False,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    service: options.Service = None,
    environment: options.Environment = None,
    version: options.Version = None,
) -> None:
    """Propose a handspan.toml, with budgets from observed runs."""
    from handspan_cli.selection import select
    from handspan_collector.display import plural
    from handspan_evals.settings.proposal import propose

    writes = not as_json and str(output) != "-"
    if writes and output.exists() and not force:
        raise HandspanError(f"{output} exists: print the proposal with `-o -`, or pass --force")
    selection = select(
        since, until, project=project, service=service, environment=environment, version=version
    )
    proposal = propose(
        _from_files(paths, config, selection) if paths else _from_store(db, config, selection)
    )
    if not proposal.agents:
        warn(
            "no agent runs were found, so no budget is proposed; trace some runs, then "
            "`handspan init --force`, with their files or with the store that has them",
            "note",
        )
    if as_json:
        print_json(asdict(proposal))
    elif writes:
        output.write_text(proposal.toml(), encoding="utf-8")
        budgeted = plural(sum(bool(agent.budget) for agent in proposal.agents), "agent")
        warn(f"wrote {output}, with budgets for {budgeted}; `handspan gate` uses it", "done")
    else:
        print(proposal.toml(), end="")


def _from_files(paths: list[str], config: Path | None, selection: Selection) -> Observed:
    from handspan_collector.model.rows import Selection
    from handspan_evals.reading import score_files
    from handspan_evals.settings import load_settings
    from handspan_evals.settings.proposal import observed_in
    from handspan_evals.summary import summarise

    if selection != Selection():
        raise HandspanError("filters select from the store; leave them out, or the paths")
    settings = load_settings(config).without_tiers()
    return observed_in(map(summarise, score_files(paths, settings, warn)))


def _from_store(db: str | None, config: Path | None, selection: Selection) -> Observed:
    from handspan_cli.stores import open_store
    from handspan_evals.settings import default_db
    from handspan_evals.settings.proposal import Observed, observed_in_store

    if db is None and not default_db().exists():
        return Observed()
    with open_store(db, config) as store:
        return observed_in_store(store, selection)
