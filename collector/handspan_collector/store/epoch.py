"""A moment as the whole numbers that the engines compare, with no rounding through a float."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta


def microseconds(moment: datetime) -> int:
    return (moment.astimezone(UTC) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def nanoseconds(moment: datetime) -> int:
    """Within the unsigned 64 bits that hold a span's times."""
    return min(max(0, microseconds(moment) * 1000), 2**64 - 1)
