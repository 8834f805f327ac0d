"""Times as people write them in filters."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from handspan_collector.errors import HandspanError

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(text: str) -> datetime:
    """An age such as `7d`, or an ISO 8601 date or time; one with no zone is local."""
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhdw])", text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: float(age[1])})
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise HandspanError(
            f"{text!r} is not a time: write an age such as 7d or 2h, or a date such as 2026-01-31"
        ) from None
