"""Reviewers' entries as log records, so that an export carries them to another store."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from handspan_collector.model.raw import Batch, LogRecord
from handspan_collector.model.reviews import ReviewEntry

_EVENT = "handspan.review"


def to_records(entries: Iterable[ReviewEntry]) -> Batch:
    return Batch(
        logs=[
            LogRecord("", "", int(entry.created_at.timestamp()) * 10**9, _EVENT, _body(entry))
            for entry in entries
        ]
    )


def take_reviews(batch: Batch) -> tuple[Batch, list[ReviewEntry]]:
    """Split the entries from the other records. One that cannot be read stays a log record."""
    logs, entries = [], []
    for log in batch.logs:
        if entry := _entry(log):
            entries.append(entry)
        else:
            logs.append(log)
    return Batch(batch.spans, logs, batch.conflicts), entries


def _body(entry: ReviewEntry) -> str:
    return msgspec.json.encode(entry).decode()


def _entry(log: LogRecord) -> ReviewEntry | None:
    if log.event_name != _EVENT or not isinstance(log.body, str):
        return None
    try:
        return msgspec.json.decode(log.body, type=ReviewEntry)
    except msgspec.DecodeError:
        return None
