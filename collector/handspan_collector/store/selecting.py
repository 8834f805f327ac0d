"""What a selection means, as conditions that each engine writes in its own SQL."""

from __future__ import annotations

from datetime import UTC
from typing import Literal, NamedTuple

from handspan_collector.model.rows import Selection

# `text` looks in these columns of `sessions`; the last is a list.
SEARCHED = ("session_id", "trace_id", "task", "worst_message", "agents")
# The keys of `Store.choices`, each with its column of `sessions`; the last two are lists.
CHOICES = {
    "project": "project",
    "service": "service",
    "environment": "environment",
    "version": "version",
    "agent": "agents",
    "rule": "rules",
}


class Condition(NamedTuple):
    """`has`: the list in the column holds the value. `in`: the value is a list.

    `mentions`: one of the `SEARCHED` columns holds the value, in any case. `failing`: errors and
    warnings add up to more than 0. These two have no column.
    """

    test: Literal["=", ">=", "<", "in", "has", "mentions", "failing"]
    column: str
    value: object


def on_any_row(selection: Selection) -> list[Condition]:
    """The conditions on columns that every derived table has."""
    since, until, trace_ids = selection.since, selection.until, selection.trace_ids
    return _set(
        Condition(">=", "started_at", since and since.astimezone(UTC)),
        Condition("<", "started_at", until and until.astimezone(UTC)),
        Condition("=", "project", selection.project),
        Condition("=", "service", selection.service),
        Condition("=", "environment", selection.environment),
        Condition("=", "version", selection.version),
        Condition("in", "trace_id", None if trace_ids is None else list(trace_ids)),
    )


def on_the_session(selection: Selection) -> list[Condition]:
    """The conditions on columns of `sessions`. Other tables reach them through `trace_id`."""
    return _set(
        Condition("=", "case_id", selection.case_id),
        Condition("has", "agents", selection.agent),
        Condition("has", "rules", selection.rule),
        Condition("mentions", "", selection.text or None),
        Condition("failing", "", selection.failing or None),
    )


def _set(*conditions: Condition) -> list[Condition]:
    return [condition for condition in conditions if condition.value is not None]
