"""Whether two siblings speak of one thing."""

from __future__ import annotations

import re
from itertools import pairwise

from handspan_evals.evidence.conflicts.reports import (
    Report,
    Value,
    names_in,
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
_CALENDAR = frozenset().union(*_CONTRASTS[-1], *_CONTRASTS[-2])
_YEARS = {str(year) for year in range(1900, 2100)}
_CONDITIONAL = re.compile(r"\W*(?:with|without|after|before|if|once|when|including|excluding)\b")


def is_one_thing(x: Value, y: Value) -> bool:
    a, b = x.report, y.report
    shared = x.clause & y.clause
    if not shared:
        return False
    both_named = a.names & b.names
    if shared <= _CALENDAR | both_named and not _is_of_one_name(x, y):
        return False
    same_label = not (set(x.labels) - {""}).isdisjoint(y.labels)
    same_role = x.measure == "name" and len(shared) > 2 and shared in (x.clause, y.clause)
    same_label = same_label or same_role
    is_labelled_alike = same_role or (x.labels[0] == y.labels[0] and same_label)
    if x.measure in ("name", "id", "year") and not is_labelled_alike:
        return False
    subjects = [v.setting | (v.report.asked if v.is_the_answer else frozenset()) for v in (x, y)]
    wider = subjects[0] & subjects[1] | both_named
    wider |= (x.setting | y.setting) & a.asked & b.asked
    counted = x.labels[1] in y.labels or y.labels[1] in x.labels
    whole = (
        same_label
        and shared in (x.clause, y.clause)
        and (len(shared) > 1 or (counted and all((x.labels[1], y.labels[1]))))
    )
    if not whole and len(wider) < 2 + (len(shared) == 1 and not same_label and not both_named):
        return False
    one_question = x.is_the_answer and y.is_the_answer and len(shared & a.asked & b.asked) > 1
    if x.measure == "number" and not same_label and len(shared) < 3 and not one_question:
        return False
    if len(x.setting & y.setting) < 0.3 * min(len(x.setting), len(y.setting)):
        return False
    if bool(_CONDITIONAL.match(x.sentence.lower())) != bool(_CONDITIONAL.match(y.sentence.lower())):
        return False
    return not are_different_things(a, " ".join(x.around), b, " ".join(y.around))


def _is_of_one_name(x: Value, y: Value) -> bool:
    """Sharing only a name, as in "runs PostgreSQL 15.4", it must be the label of both."""
    return bool(x.labels[0]) and x.labels[0] == y.labels[0] and x.measure == "number"


def are_different_things(a: Report, x_clause: str, b: Report, y_clause: str) -> bool:
    x, y = subject_of(x_clause), subject_of(y_clause)
    whole = subject_of(x_clause, with_sources=True), subject_of(y_clause, with_sources=True)
    for group in _CONTRASTS:
        for texts in (whole, (a.asked, b.asked)):
            mine, theirs = ({n for n, side in enumerate(group) if side & text} for text in texts)
            if mine and theirs and not mine & theirs:
                return True
    first, second = _modifiers(x_clause), _modifiers(y_clause)
    if any(
        first[noun] != second[noun] and first[noun] not in y and second[noun] not in x
        for noun in first.keys() & second.keys()
    ):
        return True  # a list price and a contract price
    # Each was asked about, or names, something that the other never mentions.
    own_a = (x - b.everything) & (a.asked | names_in(f"a {x_clause}"))
    own_b = (y - a.everything) & (b.asked | names_in(f"a {y_clause}"))
    return bool(own_a and own_b)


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
