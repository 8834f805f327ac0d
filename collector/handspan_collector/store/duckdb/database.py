"""The open database: many readers, one writer, and a way to close it under neither."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from handspan_collector.errors import StoreUnavailableError
from handspan_collector.store.duckdb import files
from handspan_collector.store.duckdb.faults import ends_the_engine, explained
from handspan_collector.store.duckdb.statements import Cursor

_WRITE_PATIENCE_SECONDS = 20
_TRIM_SECONDS = 1


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer = threading.RLock()
        # Held while the file is copied, and while records are deleted. Take it before the writer's.
        self.copying = threading.Lock()
        self._changed = threading.Condition()
        self._users = 0
        self._broken = False
        self._wanted_alone = 0  # while it is, no new user comes in
        self._closed = False
        self._prepared = False
        self._trim_at = time.monotonic() + _TRIM_SECONDS
        self._last_number: int | None = None
        with self._faults():
            self._engine: duckdb.DuckDBPyConnection | None = files.open_engine(path)

    @contextmanager
    def cursor(self, prepare: Callable[[Cursor], None] | None = None) -> Iterator[Cursor]:
        """`prepare` is given the engine itself, once each time that has been opened."""
        with self._faults():
            with self._changed:
                self._changed.wait_for(self._may_enter)
                if self._closed:
                    raise StoreUnavailableError(f"The store {self.path} has been closed")
                if self._broken or self._engine is None:
                    self._close_engine()
                    self._engine = files.open_engine(self.path)
                if prepare and not self._prepared:
                    prepare(self._engine)
                    self._prepared = True
                cursor = self._engine.cursor()
                self._users += 1
            try:
                yield cursor
            finally:
                cursor.close()  # which rolls back what was not committed
                with self._changed:
                    self._users -= 1
                    self._trim_if_due()
                    self._changed.notify_all()

    @contextmanager
    def reading(self) -> Iterator[Cursor]:
        """Statements that see the store at one moment."""
        with self.cursor() as cursor:
            cursor.execute("BEGIN READ ONLY")
            yield cursor

    @contextmanager
    def writing(self) -> Iterator[Cursor]:
        """One transaction, durable once the block has ended."""
        with self.sole_writer(), self.cursor() as cursor:
            files.protect_log(self.path)
            cursor.begin()
            yield cursor
            cursor.commit()

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=_WRITE_PATIENCE_SECONDS):
            raise StoreUnavailableError(f"The store {self.path} is busy; try again shortly")
        try:
            yield
        finally:
            self._writer.release()

    def next_number(self, cursor: Cursor) -> int:
        """For a batch or a revision, while writing. The clock keeps deleted ones from reuse."""
        if self._last_number is None:
            ((last,),) = cursor.execute(
                """SELECT greatest((SELECT max(revision) FROM store.traces),
                    (SELECT max(batch) FROM store.logs), 0)"""
            ).fetchall()
            self._last_number = int(last)
        self._last_number = max(self._last_number + 1, time.time_ns())
        return self._last_number

    def replace_file(self, new: Path) -> None:
        """The caller is the sole writer. This waits for the readers to finish."""
        with self._alone(), self._faults():
            if self._engine is not None:
                # The log belongs to the old file, so it must be empty before that goes.
                self._engine.execute("CHECKPOINT store")
            self._close_engine()
            files.log_file(self.path).unlink(missing_ok=True)
            files.move_durably(new, self.path)

    def size_bytes(self) -> int:
        size = 0
        for file in (self.path, files.log_file(self.path)):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
        return size

    def close(self) -> None:
        with self._alone():
            if not self._closed:
                self._closed = True
                self._close_engine()
                files.tidy(self.path)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._changed:
            self._wanted_alone += 1
            try:
                self._changed.wait_for(lambda: not self._users)
                yield
            finally:
                self._wanted_alone -= 1
                self._changed.notify_all()

    def _trim_if_due(self) -> None:
        if self._engine and not self._users and time.monotonic() > self._trim_at:
            files.trim_cache(self._engine)
            self._trim_at = time.monotonic() + _TRIM_SECONDS

    def _may_enter(self) -> bool:
        return not self._wanted_alone and not (self._broken and self._users)

    def _close_engine(self) -> None:
        engine, self._engine = self._engine, None
        self._broken = self._prepared = False
        if engine is not None:
            with suppress(duckdb.Error):  # what was committed is in the log
                engine.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError) as error:
            self._broken |= ends_the_engine(error)
            raise explained(error, self.path) from error
