"""Making, opening and moving the database file. The caller holds the store.

Never open that file from Python meanwhile: closing any handle to it drops DuckDB's own lock.
"""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError
from handspan_collector.store.duckdb import schema

# Small row groups keep checkpoints and look-ups short. DuckDB does not remember the size.
_OPTIONS = "TYPE duckdb, ROW_GROUP_SIZE 4096"
_WORKING_MEMORY = "512MB"
_RESTING_MEMORY = "80MB"  # more than what awaits a checkpoint, or that would be written out twice
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # Each statement runs on its caller's thread alone: that takes a sixth less CPU for ingest, and
    # a user's query cannot take every core from it.
    "threads": 1,
    "memory_limit": _WORKING_MEMORY,
    "max_temp_directory_size": "4GB",
    "checkpoint_threshold": "32MB",
}


def open_engine(path: Path) -> duckdb.DuckDBPyConnection:
    """An engine with the file attached as `store`, in the current format, and no other in reach."""
    if re.search(r"[?\\\ud800-\udfff]", path.as_posix()):
        raise HandspanError(
            f"DuckDB cannot use {plain(str(path))}: a store's path must be UTF-8, with no ? or \\"
        )
    tidy(path)
    with suppress(OSError):  # on a full disk, reading and deleting must still work
        scratch_folder(path).mkdir(mode=0o700)
    config = _CONFIG | {"temp_directory": str(scratch_folder(path))}
    engine = duckdb.connect(":memory:", config=config)
    try:
        if not path.exists() or not path.stat().st_size:
            _create(engine, path)
        found = _format_of(engine, path)
        engine.execute(f"ATTACH {_literal(path)} AS store ({_OPTIONS})")
        if found < schema.current_format():
            _upgrade(engine, path, found)
        engine.execute(f"""
            SET GLOBAL TimeZone = 'UTC';
            SET allowed_directories = [{_literal(scratch_folder(path))}];
            SET allowed_configs = ['max_execution_time', 'memory_limit', 'search_path'];
            SET enable_external_access = false;
            SET lock_configuration = true""")
    except BaseException:
        engine.close()
        tidy(path)
        raise
    return engine


def trim_cache(engine: duckdb.DuckDBPyConnection) -> None:
    """Between statements. DuckDB keeps blocks up to its limit, though the system has them too."""
    for limit in (_RESTING_MEMORY, _WORKING_MEMORY):
        with suppress(duckdb.Error):
            engine.execute(f"SET memory_limit = '{limit}'")


def attach_new(cursor: duckdb.DuckDBPyConnection, path: Path, name: str) -> None:
    cursor.execute(f"ATTACH {_literal(path)} AS {name} ({_OPTIONS}, BLOCK_SIZE 65536)")


def move_durably(source: Path, target: Path) -> None:
    """The target appears whole or not at all, also from another file system."""
    try:
        source.replace(target)
    except OSError:
        draft = target.with_name(f"{target.name}.part")
        try:
            draft.touch(mode=0o600)
            shutil.copyfile(source, draft)
            _sync(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            source.unlink()
    with suppress(OSError):  # not every system can sync a folder
        _sync(target.parent)


def protect_log(path: Path) -> None:
    """DuckDB makes a new log after each checkpoint, which all could read unless it is there."""
    os.close(os.open(log_file(path), os.O_CREAT | os.O_WRONLY, 0o600))


def log_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def scratch_folder(path: Path) -> Path:
    return path.with_name(f"{path.name}.scratch")


def tidy(path: Path) -> None:
    """Remove what an engine leaves behind that holds nothing committed."""
    shutil.rmtree(scratch_folder(path), ignore_errors=True)
    with suppress(OSError):
        if not log_file(path).stat().st_size:
            log_file(path).unlink()


def _create(engine: duckdb.DuckDBPyConnection, path: Path) -> None:
    draft = scratch_folder(path) / "new"
    attach_new(engine, draft, "draft")
    with engine.cursor() as cursor:
        schema.migrate(cursor, "draft", 0)
    engine.execute("CHECKPOINT draft; DETACH draft")
    draft.chmod(0o600)
    log_file(path).unlink(missing_ok=True)  # of a store that was deleted
    move_durably(draft, path)


def _upgrade(engine: duckdb.DuckDBPyConnection, path: Path, found: int) -> None:
    protect_log(path)
    try:
        with engine.cursor() as cursor:
            schema.migrate(cursor, "store", found)
    except duckdb.Error as error:
        raise HandspanError(
            f"{path} could not be upgraded from format {found}, and was left as it was: "
            f"{plain(str(error), 300)}"
        ) from error


def _format_of(engine: duckdb.DuckDBPyConnection, path: Path) -> int:
    """Looks read-only, so that a file which is refused stays as it was."""
    try:
        engine.execute(f"ATTACH {_literal(path)} AS probe (TYPE duckdb, READ_ONLY)")
        row = engine.execute("SELECT format FROM probe.handspan_format").fetchall()
        engine.execute("DETACH probe")
    except duckdb.CatalogException:
        raise HandspanError(f"{path} is a DuckDB file, but not a Handspan store") from None
    found: int = row[0][0]
    if found > schema.current_format():
        raise HandspanError(
            f"{path} is from a newer release (format {found}; this one reads up to "
            f"{schema.current_format()}). It was left as it is; upgrade Handspan"
        )
    return found


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
