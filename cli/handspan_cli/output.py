"""Data goes to stdout; progress and warnings go to stderr."""

from __future__ import annotations

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from handspan_collector.display import plain

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes, since it prints trace text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_json(value: Any) -> None:
    """In ASCII, so that no trace text can drive a terminal or depend on its encoding."""
    import msgspec

    print(json.dumps(json.loads(msgspec.json.encode(value, enc_hook=str)), indent=2))


def warn(message: str, kind: str = "warning") -> None:
    print(f"{kind}: {plain(message)}", file=sys.stderr, flush=True)


@contextmanager
def waiting(note: str, after_seconds: float = 2) -> Iterator[None]:
    """For one long step that cannot report its progress. Short work shows nothing."""
    timer = threading.Timer(after_seconds, warn, (note, "note"))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def progress(label: str, total: Callable[[], int | None]) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount done. Short work shows nothing.

    A terminal gets a bar, and a log a line every few seconds. `total` is asked for only then.
    """
    with ExitStack() as stack:
        yield _Progress(label, total, stack).advance


class _Progress:
    _DELAY_SECONDS = 0.5
    _LOG_SECONDS = 5.0

    def __init__(self, label: str, total: Callable[[], int | None], stack: ExitStack) -> None:
        self._label, self._total, self._stack = label, cache(total), stack
        self._done = 0
        self._on_terminal = sys.stderr.isatty()
        delay = self._DELAY_SECONDS if self._on_terminal else self._LOG_SECONDS
        self._show_at = time.monotonic() + delay
        self._bar: Progress | None = None

    def advance(self, amount: int) -> None:
        self._done += amount
        if time.monotonic() < self._show_at:
            return
        if self._on_terminal:
            self._draw()
            return
        total = self._total()
        share = f"{min(self._done / total, 1):.0%}" if total else f"{self._done:,}"
        print(f"{self._label}: {share}", file=sys.stderr, flush=True)
        self._show_at = time.monotonic() + self._LOG_SECONDS

    def _draw(self) -> None:
        from rich.progress import Progress

        if self._bar is None:
            bar = Progress(console=console(stderr=True), transient=True, redirect_stdout=False)
            self._bar = self._stack.enter_context(bar)
            self._bar.add_task(self._label, total=self._total())
        self._bar.update(self._bar.task_ids[0], completed=self._done)
