"""What the serving processes log goes to stderr, one line each."""

from __future__ import annotations

import logging
import time

from handspan_collector.display import plain


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return f"{time.strftime('%H:%M:%S')} {record.levelname.lower()}: {plain(record.message)}"


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("handspan_collector").setLevel(logging.INFO)
