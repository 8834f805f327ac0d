"""Options that several commands share, and what they stand for."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        envvar="HANDSPAN_DB",
        metavar="PATH|URL",
        help="The store. Default: .handspan/traces.duckdb, beside the nearest handspan.toml.",
    ),
]
Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings. Default: the nearest handspan.toml."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _filter(name: str, help: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, help=help, metavar=metavar, rich_help_panel="Select sessions"
    )
    return option


Since = Annotated[
    str | None, _filter("--since", "From a date, a time, or an age such as 7d or 2h.", "WHEN")
]
Until = Annotated[str | None, _filter("--until", "Before a date, a time or an age.", "WHEN")]
Project = Annotated[str | None, _filter("--project", "Of this project (service.namespace).")]
Service = Annotated[str | None, _filter("--service", "Of this service.")]
Environment = Annotated[str | None, _filter("--environment", "In this environment.")]
Version = Annotated[str | None, _filter("--service-version", "Of this version of the service.")]
Agent = Annotated[str | None, _filter("--agent", "With a run of this agent.")]
Rule = Annotated[str | None, _filter("--rule", "With a finding of this rule.")]
