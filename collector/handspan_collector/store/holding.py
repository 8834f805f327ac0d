"""Who holds a store's file: one process at a time, which says so in a small file beside it.

The lock, not that file, is the truth. The system releases it when its process dies, so whoever
gets it knows that an address found there is stale.
"""

from __future__ import annotations

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import filelock
import msgspec

from handspan_collector.errors import HandspanError, StoreUnavailableError

PATIENCE_SECONDS = 30.0
LONGEST_PAUSE_SECONDS = 0.02


class Holder(msgspec.Struct, frozen=True, omit_defaults=True):
    """The content of the address file. Only a server has a URL."""

    pid: int
    program: str
    url: str | None = None
    token: str | None = None
    certificate: str | None = None
    dashboard: str | None = None

    def __str__(self) -> str:
        return f"{self.program} (process {self.pid}{f', at {self.url}' if self.url else ''})"


class Hold:
    """One attempt to hold the store at `path`. Threads each make their own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._address = address_file(path)
        self._lock = filelock.FileLock(f"{path}.lock", mode=0o600, thread_local=False)

    def take(self) -> bool:
        """Hold the store if nobody does."""
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        except OSError as error:
            raise HandspanError(f"Cannot lock the store {self._path}: {error.strerror}") from None
        # A full disk must not stop a reader, and the name is only a courtesy.
        with suppress(OSError):
            self._address.unlink(missing_ok=True)
            self.announce()
        return True

    def announce(
        self,
        url: str | None = None,
        token: str | None = None,
        certificate: str | None = None,
        dashboard: str | None = None,
    ) -> None:
        holder = Holder(os.getpid(), _program(), url, token, certificate, dashboard)
        draft = self._address.with_name(f"{self._address.name}.new")
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(msgspec.json.encode(holder))
        draft.replace(self._address)

    def release(self) -> None:
        with suppress(OSError):
            self._address.unlink()
        self._lock.release()

    def holder(self) -> Holder | None:
        try:
            return msgspec.json.decode(self._address.read_bytes(), type=Holder)
        except (OSError, msgspec.DecodeError):
            return None

    def attempts(self) -> Iterator[None]:
        """Yield again and again, with pauses; in the end, name the holder in an error."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            yield
            if time.monotonic() > deadline:
                raise StoreUnavailableError(
                    f"The store {self._path} is held by {self.holder() or 'another process'}; "
                    f"gave up after {PATIENCE_SECONDS:g} s. Try again when it has finished"
                )
            time.sleep(random.uniform(0.1, 1) * LONGEST_PAUSE_SECONDS)


def address_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.owner")


def _program() -> str:
    """Such as `handspan import`. Other arguments may be private."""
    script = Path(sys.argv[0] if sys.argv else "")
    name = script.parent.name if script.name == "__main__.py" else script.name
    command = [word for word in sys.argv[1:2] if word.isalpha()]
    return " ".join([name if name[:1].isalnum() else "python", *command])
