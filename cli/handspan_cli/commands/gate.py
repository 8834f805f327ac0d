import gc
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from handspan_cli import options
from handspan_cli.selection import select
from handspan_cli.stores import open_store
from handspan_collector.errors import HandspanError
from handspan_collector.model.rows import Selection

EXAMPLE = "handspan gate --baseline baseline.json -- pytest tests/agents"


def _output(name: str, help: str, metavar: str = "FILE") -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Write")


def command(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]... | -- COMMAND",
            help="Trace files or folders, or a command to run. With neither, the store.",
        ),
    ] = None,
    repeat: Annotated[
        int, typer.Option("--repeat", min=1, metavar="N", help="Run the command N times.")
    ] = 1,
    baseline: Annotated[
        Path | None, typer.Option("--baseline", metavar="FILE", help="Fail on a drop from this.")
    ] = None,
    save_baseline: Annotated[Path | None, _output("--save-baseline", "A new baseline.")] = None,
    junit: Annotated[Path | None, _output("--junit", "The verdict as JUnit XML.")] = None,
    markdown: Annotated[Path | None, _output("--markdown", "The verdict as Markdown.")] = None,
    html: Annotated[
        Path | None, _output("--html", "A replay of each failing session.", "DIR")
    ] = None,
    as_json: options.Json = False,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    service: options.Service = None,
    environment: options.Environment = None,
    version: options.Version = None,
    agent: options.Agent = None,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """Give CI a verdict: exit 0 if passed, 1 if failed, 2 if it could not be measured."""
    from handspan_cli.gating import outputs, saving, sources
    from handspan_evals.gate import formats
    from handspan_evals.gate.baseline import read_baseline
    from handspan_evals.gate.decide import decide
    from handspan_evals.settings import load_settings

    selection = select(
        since,
        until,
        project=project,
        service=service,
        environment=environment,
        version=version,
        agent=agent,
    )
    paths, program = _split(arguments or [])
    if repeat > 1 and not program:
        raise HandspanError("--repeat needs a command: handspan gate --repeat 5 -- COMMAND")
    if arguments and selection != Selection():
        raise HandspanError("filters select from the store, not from files or a command")
    settings = load_settings(config)
    earlier = read_baseline(baseline) if baseline else None

    with ExitStack() as stack:
        if program:
            sessions = sources.from_command(program, repeat, settings, keep_stdout_clean=as_json)
        elif paths:
            sessions = sources.from_files(paths, settings)
        else:
            store = stack.enter_context(open_store(db, config))
            settings, sessions = sources.from_store(store, selection, config)
        verdict = decide(
            sessions.summaries, settings, baseline=earlier, earlier=sessions.checks, repeats=repeat
        )
        if save_baseline:
            verdict = saving.save_baseline(save_baseline, sessions.summaries, verdict)
        if as_json:
            print(formats.to_json(verdict))
        else:
            outputs.print_verdict(verdict)
        if junit:
            outputs.write_file(junit, formats.to_junit(verdict))
        if markdown:
            outputs.write_file(markdown, formats.to_markdown(verdict))
        if html:
            outputs.write_replays(html, verdict, sessions.open)
    gc.freeze()  # or a sixth of a short run goes to collecting garbage at exit
    raise typer.Exit(verdict.exit_status)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Paths, and a command. The parser drops the `--` between them, so look at the original."""
    if "--" not in sys.argv:
        if arguments and not Path(arguments[0]).exists() and shutil.which(arguments[0]):
            raise HandspanError(
                f"a command goes after --: handspan gate -- {shlex.join(arguments)}"
            )
        return arguments, []
    program = sys.argv[sys.argv.index("--") + 1 :]
    if not program:
        raise HandspanError("name a command after --, such as: handspan gate -- pytest")
    if len(arguments) > len(program):
        raise HandspanError("give trace files or a command, not both")
    return [], program
