"""Two handoffs in JSON that describe one thing, and differ in one field."""

from __future__ import annotations

import re
from typing import NamedTuple

from handspan_evals.evidence.calls import parsed

# These say how the run went or where it looked, which may well differ.
_OF_THE_RUN = re.compile("confiden|status|source|summary|note|checked|time|elapsed|duration|_at$")
_ROUNDING = 0.02


class Disagreement(NamedTuple):
    key: str
    values: tuple[float, float]


def disagreement(first: str, second: str) -> Disagreement | None:
    """They name the same thing in a text field, and give two numbers under one key."""
    a, b = parsed(first.strip()), parsed(second.strip())
    if not isinstance(a, dict) or not isinstance(b, dict):
        return None
    keys = [key for key in a if key in b and not _OF_THE_RUN.search(key.lower())]
    texts = [key for key in keys if isinstance(a[key], str)]
    if not texts or any(a[key] != b[key] for key in texts):
        return None
    numbers = [key for key in keys if all(_is_a_number(side[key]) for side in (a, b))]
    apart = [key for key in numbers if abs(a[key] - b[key]) > _ROUNDING * abs(a[key])]
    # With two that differ, one may say which year or which part the other is of.
    return Disagreement(apart[0], (a[apart[0]], b[apart[0]])) if len(apart) == 1 else None


def _is_a_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e30
