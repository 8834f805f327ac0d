import os
import sys
import tempfile
import threading
import webbrowser
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from handspan_cli.output import progress, warn
from handspan_collector.errors import HandspanError

EXAMPLE = "handspan demo --no-browser"


def command(
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, metavar="PORT", help="OTLP/HTTP. Default: any free port."),
    ] = 0,
    ui_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="PORT", help="The dashboard. Default: 8501, or any free port."
        ),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Open the dashboard on a failed delegation, with scripted samples in a temporary store."""
    from handspan_cli.serving import serve
    from handspan_dashboard import links
    from handspan_evals.settings import Settings
    from handspan_samples import FEATURED

    def show_the_replay(ui_url: str | None) -> None:
        url = f"{ui_url}{links.replay(FEATURED)}"
        print(f"\nA failed delegation: {url}", flush=True)
        if not no_browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with tempfile.TemporaryDirectory(prefix="handspan-demo-") as folder:
        db = Path(folder, "demo.duckdb")
        print("Loading the samples. Their agents are scripted: no model runs.", file=sys.stderr)
        _load_samples(db)
        ui_port = _usual_port_if_free() if ui_port is None else ui_port
        serve(db, Settings(), port=port, grpc_port=None, ui_port=ui_port, on_ready=show_the_replay)


def _load_samples(db: Path) -> None:
    from handspan_collector.otlp.files import read_batches
    from handspan_collector.otlp.redaction import Redactor
    from handspan_collector.store import own
    from handspan_evals import jobs
    from handspan_evals.settings import Settings
    from handspan_evals.transfer import import_batches
    from handspan_samples import TRACES, history

    samples = read_batches([TRACES], Redactor(), warn)
    with own(db) as owner:
        import_batches(owner.store, chain(samples, history.batches(datetime.now(UTC).date())))
        traces = owner.store.status().pending
        with progress("Scoring", lambda: traces) as advance:
            jobs.catch_up(owner.store, Settings(), advance, everything_settled=True)


def _usual_port_if_free() -> int:
    from handspan_collector.server.ports import probe

    try:
        return probe("127.0.0.1", 8501, "--ui-port")
    except HandspanError:
        return 0


def _has_desktop() -> bool:
    """Without one, `webbrowser` would take over the terminal with a text browser."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, names))
