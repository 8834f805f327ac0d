import csv
import sys
from typing import Annotated, Any

import typer

from handspan_cli import options
from handspan_cli.output import console, print_json, warn
from handspan_cli.stores import open_store
from handspan_collector import display
from handspan_collector.errors import HandspanError

EXAMPLE = 'handspan sql "select rule, count(*) from findings group by rule"'


def command(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="One SELECT statement, or - for standard input.")
    ],
    max_rows: Annotated[
        int, typer.Option(min=1, metavar="N", help="At most this many rows.")
    ] = 10_000,
    seconds: Annotated[
        float, typer.Option(min=0.1, metavar="N", help="Stop the query after this long.")
    ] = 30,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: options.Json = False,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Run read-only SQL on the store."""
    from handspan_cli.render import print_rows
    from handspan_evals.query import may_read_scores, run_query

    if as_csv and as_json:
        raise HandspanError("give --csv or --json, not both")
    query = sys.stdin.read() if query == "-" else query
    with open_store(db, config, catch_up=may_read_scores(query)) as store:
        result = run_query(store, query, max_rows, seconds)
    if as_json:
        print_json([dict(zip(result.columns, row, strict=True)) for row in result.rows])
    elif as_csv:
        lines = (result.columns, *result.rows)
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_cell, line) for line in lines)
    else:
        print_rows(console(), result.columns, result.rows)
    if result.is_cut:
        warn(f"only the first {max_rows:,} rows are shown; raise --max-rows for more")


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return display.cell(display.plain(value) if sys.stdout.isatty() else value)
