"""The scoring process."""

from __future__ import annotations

import logging
import os
import sys
import threading

from handspan_cli.processes import orders_from_parent
from handspan_cli.serving.logs import log_to_stderr
from handspan_cli.serving.memory import collect_garbage_seldom
from handspan_collector.errors import HandspanError


def main() -> None:
    orders = orders_from_parent()
    if sys.platform != "win32":
        os.nice(10)  # scoring can wait, and senders cannot
    log_to_stderr()

    from handspan_collector.store import connect
    from handspan_evals import jobs
    from handspan_evals.reading import stored_settings
    from handspan_evals.settings import Settings

    collect_garbage_seldom()
    try:
        settings = Settings.from_json(orders["settings"], trusted=True)
        with connect(orders["db"]) as store:
            if orders["restarted"] and store.scoring():  # `handspan eval` may have changed them
                settings = stored_settings(store, settings)
            jobs.follow(store, settings, threading.Event())
    except HandspanError as error:
        logging.getLogger("handspan").error("scoring: %s", error)
        sys.exit(2)


if __name__ == "__main__":
    main()
