"""How numbers and trace text are written for people, in terminals, pages and reports alike."""

from __future__ import annotations

import re

UNKNOWN = "–"

# Control characters, and those that reorder text or cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, limit: int | None = None) -> str:
    """Trace text as one line that cannot drive a terminal, cut to `limit` characters."""
    if limit is not None and len(text) > limit * 8:
        text = text[: limit * 8] + "…"
    line = _UNSAFE.sub("\ufffd", " ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def cell(text: str) -> str:
    """Trace text that a spreadsheet will not read as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text


def count(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value):,}"


def score(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.2f}"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0%}"


def cost(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    if 0 < usd < 0.00005:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
