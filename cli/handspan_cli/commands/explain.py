"""`handspan explain`: what a rule looks for."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from handspan_cli import options
from handspan_cli.output import console, print_json

if TYPE_CHECKING:
    from handspan_evals.rules.manual import Entry

EXAMPLE = "handspan explain hidden-failure"

_STYLES = {"error": "red", "warning": "yellow", "note": "cyan", "off": "dim"}


def command(
    rule: Annotated[str | None, typer.Argument(help="With none, all rules are listed.")] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Describe a rule: when it fires, when it does not, and what to do."""
    from handspan_evals.rules import manual
    from handspan_evals.settings import load_settings

    settings = load_settings(config)
    if rule is not None:
        entry = manual.entry_named(rule, settings)
        print_json(asdict(entry)) if as_json else _print_rule(entry)
    elif as_json:
        print_json({"rules": [asdict(entry) for entry in manual.entries(settings)]})
    else:
        _print_list(manual.entries(settings))


def _print_rule(entry: Entry) -> None:
    from rich.markdown import Markdown
    from rich.text import Text

    from handspan_evals.rules.manual import body

    out, level = console(), _level(entry)
    out.print(
        Text.assemble((entry.name, "bold"), "  ", (level, _STYLES[level]), f"  {entry.family}\n")
    )
    out.print(Markdown("\n\n".join(body(entry))), width=min(out.width, 100))


def _print_list(entries: list[Entry]) -> None:
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in ("Family", "Rule", "Severity", "Finds"):
        table.add_column(heading, no_wrap=heading != "Finds")
    for before, entry in zip([None, *entries], entries, strict=False):
        family = "" if before and before.family == entry.family else entry.family
        level = Text(_level(entry), _STYLES[_level(entry)])
        table.add_row(family, Text(entry.name, "bold"), level, entry.summary.replace("`", ""))
    console().print(table)


def _level(entry: Entry) -> str:
    return entry.severity if entry.enabled else "off"
