"""How one text differs from another, word by word, in bounded time."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]

_WORD = re.compile(r"\d+(?:[.,]\d+)+|\w+|\s+|[^\w\s]")
# Matching is quadratic, so a longer stretch of change is reported as replaced whole.
_MAX_WORDS = 1200
_MIN_SIMILARITY = 0.5
_CONTEXT = 80


def differences(before: str, after: str) -> list[Piece]:
    """The changes in order, with long unchanged stretches shortened to their ends."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    pieces: list[Piece] = [
        ("same", "".join(old[:head])),
        *_changes(old[head : len(old) - tail], new[head : len(new) - tail]),
        ("same", "".join(old[len(old) - tail :])),
    ]
    return [(kind, _shortened(text) if kind == "same" else text) for kind, text in pieces if text]


def _shared(old: list[str], new: list[str]) -> int:
    unequal = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unequal, min(len(old), len(new)))


def _changes(old: list[str], new: list[str]) -> list[Piece]:
    replaced: list[Piece] = [("removed", "".join(old)), ("added", "".join(new))]
    if max(len(old), len(new)) > _MAX_WORDS:
        return replaced
    # Spaces match everywhere, and would shred two unrelated texts into confetti.
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    if matcher.ratio() < _MIN_SIMILARITY:
        return replaced
    pieces: list[Piece] = []
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action == "equal":
            pieces.append(("same", "".join(old[old_start:old_end])))
        else:
            pieces.append(("removed", "".join(old[old_start:old_end])))
            pieces.append(("added", "".join(new[new_start:new_end])))
    return pieces


def _shortened(text: str) -> str:
    return text if len(text) <= 3 * _CONTEXT else f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"
