import re
import signal
import threading
from typing import Annotated

import typer

from handspan_cli import options
from handspan_cli.output import print_json, progress, warn
from handspan_cli.stores import chosen_settings
from handspan_collector.display import plural
from handspan_collector.errors import HandspanError
from handspan_collector.store.interface import Shard

EXAMPLE = "handspan eval --config handspan.toml"


def command(
    everything: Annotated[
        bool, typer.Option("--all", help="Score every session again, even if nothing changed.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep running, and score traces as they arrive.")
    ] = False,
    shard: Annotated[
        str, typer.Option(metavar="K/N", help="Score only the Kth of N shares of the sessions.")
    ] = "1/1",
    db: options.Db = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Score stored sessions again, after a change of settings or rules."""
    from handspan_collector.store import connect
    from handspan_evals import jobs
    from handspan_evals.reading import stored_settings
    from handspan_evals.settings import default_db

    share, chosen = _parse_shard(shard), chosen_settings(config)
    with connect(db or default_db(), create=follow) as store:
        settings = chosen or stored_settings(store)
        jobs.record_settings(store, settings, force=everything)
        if follow:
            warn(f"scoring share {shard} of the sessions as they arrive; Ctrl-C stops", "note")
            jobs.follow(store, settings, _stop_on_signal(), shard=share)
            return
        pending = store.status().pending
        with progress("Scoring", lambda: pending // share.count) as advance:
            traces = jobs.catch_up(store, settings, advance, shard=share)
        sessions = store.status().sessions
    if as_json:
        print_json({"traces": traces, "sessions": sessions, "scored_by": settings.version})
    else:
        print(f"Scored {plural(traces, 'trace')}; the store holds {plural(sessions, 'session')}.")


def _parse_shard(text: str) -> Shard:
    parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise HandspanError(f"--shard {text}: write K/N with K from 1 to N, such as 2/8")
    return Shard(int(parts[1]), int(parts[2]))


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
