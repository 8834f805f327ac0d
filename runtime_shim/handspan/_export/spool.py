"""Redacted records on disk, waiting for a collector. Any process may send another's."""

from __future__ import annotations

import hashlib
import os
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from handspan._export.files import append
from handspan._export.items import Item, loss_notices
from handspan._export.otlp_json import from_json_line, to_json_lines
from handspan._guard import warn_once

DEFAULT_MEGABYTES = 256
_SEGMENT_BYTES = 2_000_000


class Spool:
    """Its files are OTLP/JSON lines, so `handspan import` reads them too."""

    def __init__(self, endpoint: str) -> None:
        self.folder = _root() / hashlib.sha256(endpoint.encode()).hexdigest()[:12]
        self._max_bytes = _max_bytes()
        self._segment = self._new_name()
        self._lock = threading.RLock()
        self.has_failed = False

    def write(self, items: Sequence[Item]) -> None:
        """Past its bound, the oldest files give way to a note of what each trace lost."""
        try:
            lines = to_json_lines(items, redacted=True)
            with self._lock:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._append(lines)
                self._evict()
        except OSError as error:
            self.has_failed = True
            warn_once("spans are lost, because the spool cannot be written: %s", error)

    def files(self) -> list[Path]:
        """The oldest first."""
        try:
            return sorted(self.folder.glob("*.jsonl"))
        except OSError:
            return []

    def take(self, path: Path) -> tuple[Path, list[Item]]:
        """Renames the file, so that its writer starts another. Remove it once it is sent."""
        taken = path.with_name(f"{path.name.partition('-')[0]}-{uuid.uuid4().hex[:12]}.jsonl")
        try:
            lines = path.rename(taken).read_bytes().splitlines()
        except FileNotFoundError:  # another process has it
            return taken, []
        items: list[Item] = []
        for line in filter(None, lines):
            try:
                items += from_json_line(line)
            except Exception:
                warn_once("a damaged line in the spool at %s is dropped", self.folder)
        return taken, items

    def _append(self, lines: bytes) -> None:
        while True:
            if not self._segment.exists():  # files are named for their age
                self._segment = self._new_name()
            written = append(self._segment, lines)
            # If it was taken meanwhile, its reader may have missed these. A repeat does no harm.
            with suppress(FileNotFoundError):
                if os.path.samestat(written, self._segment.stat()):
                    break
        if written.st_size >= min(_SEGMENT_BYTES, self._max_bytes // 4):
            self._segment = self._new_name()

    def _evict(self) -> None:
        sizes = {}
        for path in self.files():
            with suppress(FileNotFoundError):
                sizes[path] = path.stat().st_size
        excess = sum(sizes.values()) - self._max_bytes
        lost: list[Item] = []
        for path, size in sizes.items():
            if excess <= 0:
                break
            taken, items = self.take(path)
            taken.unlink(missing_ok=True)
            lost += items
            excess -= size
        if lost:
            warn_once("the spool at %s is full, so its oldest spans are dropped", self.folder)
            self._append(to_json_lines(loss_notices(lost, "the spool was full", time.time_ns())))

    def _new_name(self) -> Path:
        return self.folder / f"{time.time_ns():020d}-{uuid.uuid4().hex[:12]}.jsonl"


def _root() -> Path:
    if chosen := os.environ.get("HANDSPAN_SPOOL"):
        return Path(chosen).absolute()
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(cache, "handspan", "spool").absolute()


def _max_bytes() -> int:
    try:
        return int(float(os.environ.get("HANDSPAN_SPOOL_MB", DEFAULT_MEGABYTES)) * 1_000_000)
    except (ValueError, OverflowError):
        warn_once("HANDSPAN_SPOOL_MB is not a number, so it is taken as %d", DEFAULT_MEGABYTES)
        return DEFAULT_MEGABYTES * 1_000_000
