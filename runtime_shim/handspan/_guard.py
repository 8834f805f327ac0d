"""Keeps the shim's own failures out of the user's program."""

from __future__ import annotations

import logging
import os
from types import TracebackType

from handspan.errors import PolicyError

logger = logging.getLogger("handspan")
_said: set[str] = set()


def warn_once(message: str, *details: object) -> None:
    if message not in _said:
        _said.add(message)
        logger.warning(f"handspan: {message}", *details)


class _Guard:
    """Logs a failure once for each place, or raises it under `HANDSPAN_STRICT=1`.

    It goes around our bookkeeping and never around the user's code. Refusals pass through.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, _: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception) or isinstance(error, PolicyError):
            return False
        if os.environ.get("HANDSPAN_STRICT") == "1":
            return False
        place = (
            f"{traceback.tb_frame.f_code.co_filename}:{traceback.tb_lineno}" if traceback else ""
        )
        if place not in _said:
            _said.add(place)
            logger.warning("handspan: something could not be recorded", exc_info=error)
        return True


guard = _Guard()
