from pathlib import Path
from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import print_json, progress, warn
from handspan_cli.stores import chosen_settings, open_store, score_pending
from handspan_collector.display import plural
from handspan_collector.errors import HandspanError

EXAMPLE = "handspan import traces/"


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="Trace files or folders, or - for standard input."),
    ],
    db: options.Db = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Put trace files or Claude Code transcripts into the store, and score them."""
    from handspan_collector.otlp.files import read_batches, total_bytes
    from handspan_collector.otlp.redaction import Redactor
    from handspan_evals.reading import stored_settings
    from handspan_evals.transfer import import_batches

    if missing := [path for path in paths if str(path) != "-" and not path.exists()]:
        raise HandspanError(f"{missing[0]}: no such file or folder")
    chosen = chosen_settings(config)
    with open_store(db, config, create=True) as store:
        redactor = Redactor((chosen or stored_settings(store)).redaction)
        with progress("Importing", lambda: total_bytes(paths)) as advance:
            imported = import_batches(store, read_batches(paths, redactor, warn, advance))
        if store.is_served():
            warn("the server's workers score these in the background", "note")
        else:
            score_pending(store, local=chosen)
        if chosen and chosen.version != stored_settings(store, chosen).version:
            warn("the store keeps its own settings; `handspan eval` applies yours", "note")
    if as_json:
        print_json(imported)
        return
    extras = {"log record": imported.logs, "review": imported.reviews}
    counts = [plural(imported.spans, "span"), *(plural(n, noun) for noun, n in extras.items() if n)]
    known = f"; {imported.already_stored:,} were already stored" if imported.already_stored else ""
    print(f"Imported {', '.join(counts)}{known}.")
