"""What DuckDB's errors mean to a user."""

from __future__ import annotations

import re
from pathlib import Path

import duckdb

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError, StoreUnavailableError

_PASSING = (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.TransactionException, OSError)


def ends_the_engine(error: Exception) -> bool:
    """As a checkpoint on a full disk does. The log still has every commit, so we open it anew."""
    fatal = isinstance(error, duckdb.FatalException | duckdb.InternalException)
    return fatal or (isinstance(error, _PASSING) and "invalidated" in str(error))


def explained(error: Exception, path: Path) -> HandspanError:
    cause = plain(str(error).rpartition("Original error: ")[2], 400)
    if "not a valid DuckDB" in cause:
        return HandspanError(f"{path} is not a Handspan store")
    if "version number" in cause:
        return HandspanError(f"{path} is from a newer release; upgrade Handspan")
    if re.search("Corrupt database|not read enough bytes|Serialization Error", cause):
        return HandspanError(f"{path} is damaged; restore a backup ({cause})")
    passing = isinstance(error, _PASSING) or ends_the_engine(error)
    kind = StoreUnavailableError if passing else HandspanError
    return kind(f"Cannot use the store {path}: {cause}")
