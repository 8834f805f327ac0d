"""A bound on the bytes of requests that are arriving or waiting."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from handspan_collector.server.refusals import try_again

MAX_QUEUED_BYTES = 192 * 2**20


class Budget:
    """Used from the event loop alone, so it needs no lock."""

    def __init__(self) -> None:
        self.used = 0

    @contextmanager
    def lease(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that sets how many bytes one request holds, or refuses it."""
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            if self.used - held + size > MAX_QUEUED_BYTES:
                raise try_again("the collector's queue is full")
            self.used += size - held
            held = size

        try:
            yield hold
        finally:
            self.used -= held
