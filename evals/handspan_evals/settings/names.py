"""Types that sections share, and help with mistyped names."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated

from msgspec import Meta

RuleName = Annotated[str, Meta(extra={"names": "rule"})]  # checked when the file is loaded
Share = Annotated[float, Meta(ge=0, le=1)]


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest known one, else all of them."""
    names = sorted(known)
    nearest = get_close_matches(wrong.lower(), names, n=1, cutoff=0.6)
    if nearest := nearest or [name for name in names if len(wrong) > 2 and wrong.lower() in name]:
        return f"did you mean {nearest[0]}?"
    return f"choose from {', '.join(names)}" if names else "there is none to choose from"
