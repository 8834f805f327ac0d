"""The entry point: gathers the commands, and turns errors into one line and exit status 2."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
from typing import Annotated

import typer

from handspan_cli.help import Command, Group
from handspan_cli.output import warn
from handspan_collector.errors import HandspanError

_PANELS = {
    "Trace": ("demo", "serve", "import", "export"),
    "Debug": ("show", "sessions", "sql", "doctor", "mcp"),
    "Evaluate": ("gate", "report", "eval", "init", "explain"),
    "Operate": ("prune", "backup"),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"handspan {version('handspan')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Trace and evaluate delegation in multi-agent LLM systems. Start with `handspan demo`."""


def build_app() -> typer.Typer:
    """Each module of `commands` has a function `command`, an `EXAMPLE`, and may have `CONTEXT`."""
    app = typer.Typer(
        name="handspan",
        cls=Group,
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, names in _PANELS.items():
        for name in names:
            module_name = f"handspan_cli.commands.{'import_' if name == 'import' else name}"
            module = importlib.import_module(module_name)
            app.command(
                name,
                cls=Command,
                rich_help_panel=panel,
                epilog=f"Example: `{module.EXAMPLE}`",
                context_settings=getattr(module, "CONTEXT", None),
            )(module.command)
    return app


def main() -> None:
    # A pipe on Windows, or the C locale, cannot encode all of a trace's text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Traces are many small objects with no cycles, so frequent collections find nothing.
    gc.set_threshold(50_000)
    try:
        build_app()(prog_name="handspan")
    except BrokenPipeError:  # such as `handspan sessions | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HandspanError, OSError) as error:
        warn(str(error), "error")
        sys.exit(2)
