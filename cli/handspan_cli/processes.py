"""Child processes that come back if they die, and never outlive their parent."""

from __future__ import annotations

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

_STOP_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 60

_log = logging.getLogger("handspan")


class Child:
    """Runs a module that starts with `orders_from_parent()`.

    Orders go through standard input, since they hold tokens and anyone can read a command line.
    The pipe then stays open, and its end tells the child that the parent is gone.
    """

    def __init__(
        self, name: str, module: str, orders: Mapping[str, Any], env: Mapping[str, str]
    ) -> None:
        self.name = name
        self._module, self._orders, self._env = module, orders, env
        self._pause = 1.0
        self._restart_at: float | None = None
        self._start(restarted=False)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def keep_alive(self) -> None:
        """Call often. A child that keeps dying is restarted after ever longer pauses."""
        if self.running:
            return
        now = time.monotonic()
        if self._restart_at is None:
            if now - self._started > _LONGEST_PAUSE_SECONDS:
                self._pause = 1.0
            self._restart_at = now + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        elif now >= self._restart_at:
            status = self._process.returncode
            _log.warning("%s stopped with status %s; starting it again", self.name, status)
            self._restart_at = None
            self._hang_up()
            self._start(restarted=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self, *, restarted: bool) -> None:
        self._started = time.monotonic()
        with _interrupt_blocked():
            # -P keeps the working folder's files from shadowing modules.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module],
                stdin=subprocess.PIPE,
                env={**os.environ, **self._env},
            )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            line = json.dumps({**self._orders, "restarted": restarted}) + "\n"
            self._process.stdin.write(line.encode())
            self._process.stdin.flush()

    def _hang_up(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()


def orders_from_parent() -> dict[str, Any]:
    """From now on this process ends when its parent does, however that ends."""

    def exit_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        sys.exit(0)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    orders: dict[str, Any] = json.loads(line)
    return orders


@contextmanager
def until_signalled() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a closed terminal unwinds the block, once, and without an error."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)

    def unwind(*_: object) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, unwind) for number in numbers}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _interrupt_blocked() -> Iterator[None]:
    """A child inherits this, so Ctrl-C reaches only the parent, which stops things in order."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
