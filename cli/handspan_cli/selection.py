"""Turn the filter options into a selection of sessions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from handspan_cli.output import warn
from handspan_collector.model.rows import Selection
from handspan_evals.times import parse_time

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store


def select(since: str | None = None, until: str | None = None, **fields: Any) -> Selection:
    return Selection(
        since=parse_time(since) if since else None,
        until=parse_time(until) if until else None,
        **fields,
    )


def note_unknown_names(store: Store, selection: Selection) -> None:
    """A mistyped filter selects nothing, which would look like good news."""
    from handspan_evals.settings.names import suggest

    names = ("project", "service", "environment", "version", "agent", "rule")
    wanted = {name: value for name in names if (value := getattr(selection, name))}
    known = store.choices() if wanted else {}
    for name, value in wanted.items():
        if value not in known[name]:
            warn(f"no stored session has the {name} {value}; {suggest(value, known[name])}", "note")
