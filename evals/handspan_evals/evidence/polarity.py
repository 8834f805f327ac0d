"""Whether a sentence turns the sense of the passage that it rests on."""

from __future__ import annotations

import re
from collections.abc import Collection

from handspan_evals.evidence.text import stems, terms, words

_NEGATION = re.compile(
    r"\b(?:not|no|never|without|none|neither|nor|cannot|unable|fail|lack)\w{0,3}\b|n't"
)
_NEGATIVE_PREFIX = re.compile(r"(?:un|dis|in|im|non|ir)(\w{4,})")
_ABSOLUTES = frozenset({"only", "all", "always", "never", "solely", "exclusively"})
_OPPOSITES = tuple(
    (terms(one), terms(other))
    for one, other in (
        (
            "increase rise rose grow grew growth higher gain improve raise boost expand",
            "decrease fall fell decline drop lower loss reduce less worsen cut shrink",
        ),
        ("accept agree approve confirm support", "reject decline refuse deny oppose disagree"),
        ("success succeed win won pass", "fail lose lost"),
        ("strong high good better best positive", "weak low bad worse poor negative worst"),
        ("easy simple", "hard difficult complex"),
        ("cheap free affordable", "expensive costly"),
        ("early earlier", "late later"),
        ("include enable allow", "exclude disable forbid"),
        ("start begin open", "end stop close"),
        ("large big long", "small short"),
        ("fast quick", "slow"),
    )
)


def negated_terms(text: str) -> frozenset[str]:
    """The stems that closely follow a negation."""
    folded = text.lower()
    after = (folded[found.end() : found.end() + 50] for found in _NEGATION.finditer(folded))
    return frozenset(stem for part in after for stem in stems(part)[:4])


def reversals(
    sentence: str, passage: str, source_words: Collection[str], source_negated: frozenset[str]
) -> float:
    """How many signs there are of a changed sense: a negation, an opposite, an absolute."""
    folded, own, theirs = sentence.lower(), terms(sentence), terms(passage)
    denied = (stems(folded[found.end() :])[:2] for found in _NEGATION.finditer(folded))
    count = float(any(source_negated.isdisjoint(after) for after in denied))
    for pair in _OPPOSITES:
        count += any(own & a and theirs & b and not theirs & a for a, b in (pair, pair[::-1]))
    for word in set(words(sentence)):
        root = _NEGATIVE_PREFIX.fullmatch(word)
        count += root is not None and word not in source_words and root[1] in source_words
    return count + len(_ABSOLUTES.intersection(words(sentence)).difference(words(passage))) / 2
