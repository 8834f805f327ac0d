"""Backup and compaction. Each writes the live rows to a new file, while the store is in use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import duckdb

from handspan_collector.errors import HandspanError
from handspan_collector.store.duckdb import files
from handspan_collector.store.duckdb.database import Database
from handspan_collector.store.duckdb.statements import rows
from handspan_collector.store.packing import SCHEMAS

_ROWS_AT_ONCE = 65_536  # a long transaction would hold the store's checkpoints back


def backup(database: Database, target: Path) -> None:
    with database.copying:
        if target.exists() or files.log_file(target).exists():
            raise HandspanError(f"{target} exists already; name a new file for the backup")
        with _new_copy(database) as copy:
            copy.catch_up()
            with database.sole_writer():
                copy.finish()
            try:
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                files.move_durably(copy.path, target)
            except OSError as error:
                raise HandspanError(f"Cannot write {target}: {error.strerror}") from None


def compact(database: Database) -> None:
    """DuckDB reuses the blocks of deleted rows, but neither clears them nor gives them back."""
    with database.copying, _new_copy(database) as copy:
        copy.catch_up()
        with database.sole_writer():
            copy.finish()
            database.replace_file(copy.path)


class _Copy:
    """Records are only added while `copying` is held, so they can be copied as writers go on."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._copied_batch = 0
        self.path = files.scratch_folder(database.path) / "copy"

    def catch_up(self) -> None:
        for _ in range(2):  # the second round is for what arrived during the first
            self._copy_records()

    def finish(self) -> None:
        """The caller is the sole writer."""
        self._copy_records()
        with self._database.cursor() as cursor:
            listing = "SELECT table_name FROM duckdb_tables() WHERE database_name = 'store'"
            for (name,) in rows(cursor, listing):
                if name not in SCHEMAS:
                    cursor.execute(f"INSERT INTO copied.{name} FROM store.{name}")
            cursor.execute("CHECKPOINT copied; DETACH copied")
        self.path.chmod(0o600)

    def _copy_records(self) -> None:
        with self._database.sole_writer(), self._database.cursor() as cursor:
            after, until = self._copied_batch, self._database.next_number(cursor)
        for name in SCHEMAS:
            with self._database.cursor() as cursor:
                stops = rows(
                    cursor,
                    f"""SELECT DISTINCT batch FROM store.{name} WHERE batch > {after}
                    AND batch < {until} AND (rowid + 1) % {_ROWS_AT_ONCE} = 0 ORDER BY batch""",
                )
            for first, last in pairwise([after, *(stop for (stop,) in stops), until]):
                with self._database.cursor() as cursor:
                    cursor.execute(
                        f"""INSERT INTO copied.{name}
                        FROM store.{name} WHERE batch > {first} AND batch <= {last}"""
                    )
        self._copied_batch = until


@contextmanager
def _new_copy(database: Database) -> Iterator[_Copy]:
    copy = _Copy(database)
    try:
        with database.cursor() as cursor:
            files.attach_new(cursor, copy.path, "copied")
            cursor.execute("COPY FROM DATABASE store TO copied (SCHEMA)")
        yield copy
    finally:
        with suppress(duckdb.Error, HandspanError), database.cursor() as cursor:
            cursor.execute("DETACH DATABASE IF EXISTS copied")
        copy.path.unlink(missing_ok=True)
        files.log_file(copy.path).unlink(missing_ok=True)
