"""Turn the filter options into a selection of sessions."""

from __future__ import annotations

from typing import Any

from handspan_collector.model.rows import Selection
from handspan_evals.times import parse_time


def select(since: str | None = None, until: str | None = None, **fields: Any) -> Selection:
    return Selection(
        since=parse_time(since) if since else None,
        until=parse_time(until) if until else None,
        **fields,
    )
