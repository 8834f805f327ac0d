"""Tells the few lines of a long output that stand out from the many that repeat one pattern."""

from __future__ import annotations

import re
from collections import Counter
from itertools import accumulate

from handspan_evals.evidence.text import Range

SHORT = 4000  # a text of at most this many characters is read whole
_LINES = range(8, 30_000)
_RARE = 16  # lines of one pattern
_MAX_TEXT = 1_000_000
_SKELETON = 60  # characters of a line
_PARAGRAPH = 100
_STRUCTURE = re.compile(r"[{|=\t]|  |: ")
_LETTERS_AND_DIGITS = re.compile(r"(?:[^\W_]|[ .-](?=[^\W_]))+")


def odd_lines(text: str) -> list[Range]:
    """Runs of lines whose pattern is rare. None in a short text, or in one with no bulk."""
    if not SHORT < len(text) <= _MAX_TEXT or text.count("\n") not in _LINES:
        return []
    lines = text.split("\n")
    patterns = [_pattern(line) for line in lines]
    counts = Counter(patterns)
    prose = counts["", "prose", 0]
    rare = min(_RARE, prose - 1 if prose >= 6 else len(lines) // 8)
    found: list[Range] = []
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    for start, line, pattern in zip(starts, lines, patterns, strict=False):
        if counts[pattern] <= rare:
            joins = bool(found) and found[-1][1] == start - 1
            found.append((found.pop()[0] if joins else start, start + len(line)))
    size = sum(end - start for start, end in found)
    return found if size <= min(SHORT, len(text) // 3) else []


def gist(text: str, odd: list[Range] | None = None) -> str:
    """The text without any bulk of like lines."""
    return "\n".join(text[a:b] for a, b in (odd_lines(text) if odd is None else odd)) or text


def _pattern(line: str) -> tuple[str, str, int]:
    """Its punctuation, the key of a JSON record, and roughly its length."""
    if len(line) > _PARAGRAPH and not _STRUCTURE.search(line):
        return "", "prose", 0
    key = line[:_SKELETON].partition(":")[0] if line.startswith("{") else ""
    return key, skeleton(line), len(line).bit_length()


def skeleton(line: str) -> str:
    """The first of a line's punctuation, with an `a` for each run of words."""
    return _LETTERS_AND_DIGITS.sub("a", line[:_SKELETON])[:8]
