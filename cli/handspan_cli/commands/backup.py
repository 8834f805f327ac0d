from __future__ import annotations

import os
from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import print_json, waiting
from handspan_collector.errors import HandspanError

EXAMPLE = "handspan backup backups/traces-2026-01-31.duckdb"


def command(
    destination: Annotated[str, typer.Argument(metavar="FILE", help="Where the copy goes.")],
    db: options.Db = None,
    json: options.Json = False,
) -> None:
    """Write a consistent copy of the store, even while it is served. `--db` opens the copy."""
    from pathlib import Path

    from handspan_collector.store import connect
    from handspan_evals.settings import default_db

    if destination.endswith(("/", os.sep)):
        example = Path(destination, "traces.duckdb")
        raise HandspanError(f"{destination} is a folder; name the file to write, such as {example}")
    path = str(Path(destination).absolute())
    with connect(db or default_db()) as store, waiting("still copying the store"):
        store.backup(path)
    if json:
        print_json({"path": path})
    else:
        print(f"Wrote {destination}.")
