"""What speaks against two siblings' words being about one thing."""

from __future__ import annotations

import re
from itertools import pairwise

from handspan_evals.evidence.conflicts.reports import (
    Report,
    proper_names,
    subject_of,
    without_sources,
)
from handspan_evals.evidence.languages import FUNCTION_WORDS
from handspan_evals.evidence.text import stem, words

# Values with words from different sides of one group measure different things.
_CONTRASTS = tuple(
    [subject_of(side.replace("/", " "), with_sources=True) for side in group.split()]
    for group in (
        "gross net",
        "fiscal calendar/january",
        "minimum/min/lowest maximum/max/peak/highest average/mean median",
        "staging production development sandbox",
        "opens/starts/began closes/ends",
        "departs/leaves arrives/lands",
        "adult child senior student",
        "daily weekly monthly annual/yearly hourly",
        "budget/planned/target/limit actual/spent forecast",
        "previous/old/baseline latest/new",
        "inbound/return outbound",
        "morning afternoon evening",
        "spring summer autumn winter",
        "north south east west",
        "domestic international",
        "monday tuesday wednesday thursday friday saturday sunday",
        "january february march april june july august september october november december",
    )
)
_YEARS = {str(year) for year in range(1900, 2100)}


def differences(a: Report, x_clause: str, b: Report, y_clause: str) -> dict[str, float]:
    x, y = subject_of(x_clause), subject_of(y_clause)
    whole = subject_of(x_clause, with_sources=True), subject_of(y_clause, with_sources=True)
    first, second = _modifiers(x_clause), _modifiers(y_clause)
    own_a, own_b = x - b.everything, y - a.everything
    return {
        "their words contrast": _contrast(*whole),
        "their briefs contrast": _contrast(a.asked, b.asked),
        "one noun, qualified two ways": any(
            first[noun] != second[noun] and first[noun] not in y and second[noun] not in x
            for noun in first.keys() & second.keys()
        ),
        "each has a word of its brief's that the other lacks": bool(
            own_a & a.asked and own_b & b.asked
        ),
        "one has a word of its brief's that the other lacks": bool(
            own_a & a.asked or own_b & b.asked
        ),
        "words that the other lacks": min(1, (len(own_a) + len(own_b)) / 6),
    }


def _contrast(x: frozenset[str], y: frozenset[str]) -> bool:
    for group in _CONTRASTS:
        mine = {n for n, side in enumerate(group) if side & x}
        theirs = {n for n, side in enumerate(group) if side & y} if mine else None
        if theirs and not mine & theirs:
            return True
    return False


def _modifiers(clause: str) -> dict[str, str]:
    """The word between an article and a noun."""
    found = ["the", *words(clause)]
    return {
        stem(noun): stem(word)[:5]
        for before, (word, noun) in zip(found, pairwise(found[1:]), strict=False)
        if before in ("the", "a", "an", "our", "its", "their")
        and FUNCTION_WORDS.isdisjoint((word, noun))
        and word not in ("current", "total")
    }


def were_asked_about_others(a: Report, b: Report, parent_words: str) -> bool:
    """A fan-out over items, as against one question put to two sources."""
    x, y = (set(re.findall(r"\w+", without_sources(r.brief[:3000]))) for r in (a, b))
    if 0 < len(x - y) <= 2 and 0 < len(y - x) <= 2 and len(x & y) >= 0.6 * len(x | y):
        # Of two questions about one id, the items are those that the parent speaks of.
        is_of_one_id = any(len(word) > 3 and word.isdigit() for word in (x & y) - _YEARS)
        if not is_of_one_id or any(word in parent_words for word in x ^ y if len(word) > 3):
            return True
    # A name in one brief alone is an item if the parent uses it, and else a source.
    own_a, own_b = (
        {
            n
            for n in proper_names(one.brief)
            if n not in f"{other.brief} {other.statement.text}".lower()
        }
        for one, other in ((a, b), (b, a))
    )
    return bool(own_a and own_b) and any(name in parent_words for name in own_a | own_b)
