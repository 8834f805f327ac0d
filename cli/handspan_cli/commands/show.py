from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import console, print_json
from handspan_cli.targets import newest_stored, score_targets
from handspan_collector.errors import HandspanError

EXAMPLE = "handspan show traces.jsonl"


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TARGET",
            help="Trace files or folders, - for standard input, or the id of a stored session, "
            "or its start. Default: the newest stored session.",
        ),
    ] = None,
    db: options.Db = None,
    config: options.Config = None,
    project: options.Project = None,
    as_json: options.Json = False,
) -> None:
    """Show the agent tree, scores, findings and gaps of sessions."""
    from handspan_evals.session_json import session_json

    targets = targets or [newest_stored(db, config, project)]
    sessions = score_targets(targets, db, config, project)
    if not sessions:
        whose = f" of project {project}" if project else ""
        raise HandspanError(f"{', '.join(targets)}: no spans{whose}, so there is no session")
    if as_json:
        print_json({"sessions": [session_json(scored) for scored in sessions]})
        return

    from handspan_cli.render import print_session

    terminal = console()
    for number, scored in enumerate(sessions):
        if number:
            terminal.print()
            terminal.rule(style="dim")
        print_session(terminal, scored)
