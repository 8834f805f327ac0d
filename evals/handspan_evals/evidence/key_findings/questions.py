"""A question of the brief's that a result answers and the handoff does not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.dates import find_dates, find_times
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.key_findings.review import (
    DEALT_WITH,
    GRAVE,
    Passage,
    Review,
    key_finding,
)
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.text import stems, terms
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS

_ASKS_A_PRICE = re.compile(
    r"\bhow much (?:is|are|does|do|did|will|would)\b|\bwhat\b[^.?]{0,40}\bcosts?\b"
    r"|\b(?:what(?:'s| is| was| are)|get|find|report|look up) (?:out )?the (?:\w+ )?"
    r"(?:price|cost|fee|fare)s?\b"
)
_PRICE = re.compile(r"[$€£¥] ?[1-9]|\d ?(?:€|usd|eur|gbp)\b|(?:price|cost|fee|fare)\w*\W{1,4}[1-9]")
_ASKS_A_DATE = re.compile(
    r"(?:^|[.?] |, |and |out )when (?:is|was|are|does|do|did|will)\b"
    r"|\b(?:what(?:'s| is| was)|get|find|report) the (?:\w+ ){0,2}(?:date|deadline)\b"
)
_SAYS_WHEN = Cue(
    r"""\w*day|days|tonight|tomorrow|now|already|weeks?|months?|years?|hours?|minutes?|noon|midnight
    january|february|march|april|may|june|july|august|september|october|november|december"""
)
_ASKS_A_FIGURE = re.compile(r"(?:what(?:'s| is| was| were| are)|how many|how much|get|report)\b")
_FIGURE_FIELD = re.compile(r"([a-z][a-z_ ]{3,30})\"? ?[:=] ?[$€£]?(?!0\b)\d[\d.,]*(?![\d:-])")
_NO_ANSWER = Cue(r"no|not|\w+n't|cannot|unable|unknown|unclear|free|depends|varies")
_FOUND_NONE = re.compile(r"(?:\b(?:found|see|saw|are|were|is|was|shows?) |^)no ([^.,;:]{5,80})")
_ECHO = re.compile(r"quer|search|filter|count|total|hits|(?<![\w.:])0(?![\w.:])")
_OF_SEARCHING = terms("found detected recorded reported logs results listed")
_CHANGE = Cue("removed|deprecated|renamed|replaced|dropped|withdrawn|banned")
_ORDERS = terms(
    "find get tell report return list check read look search give use summarise summarize notes"
)
_LIST_BREAK = re.compile(r",| and ")
_MAX_OCCURRENCES = 2
_MIN_WORDS = 6  # a shorter handoff leaves the question's words out as a matter of course


def unanswered(review: Review) -> Iterator[KeyFinding]:
    if review.is_english:
        for finder in (_denied, _of_the_kind_asked, _on_the_subject_left_out):
            for passage in list(finder(review))[:1]:
                yield key_finding(passage.source, passage.start, passage.end, kept=False)


def _denied(review: Review) -> Iterator[Passage]:
    """It found "no failed logins for admin", and a record has every one of these words."""
    denial = _FOUND_NONE.search(review.handoff.folded)
    subject = meanings(denial[1]) - _OF_SEARCHING if denial else frozenset()
    if len(subject) < 2 or not subject <= review.asked:
        return
    if any(not token.isalpha() for token in review.asked - subject):
        return  # the brief narrows it by a date or an id
    for passage in review.passages:
        news = passage.meanings - review.asked - review.used
        is_record = any(not token.isalpha() for token in news) and not _ECHO.search(passage.folded)
        stands = is_record and not DEALT_WITH.search(passage.folded)
        if subject <= passage.meanings and stands and not review.trace(news):
            yield passage


def _of_the_kind_asked(review: Review) -> Iterator[Passage]:
    """A price, a date or a figure was asked for, one passage has it, and the handoff has none."""
    handoff, request = review.handoff.folded, review.request
    if _NO_ANSWER.search(handoff) or len(handoff.split()) < _MIN_WORDS:
        return
    holders: list[Passage] = []
    if _ASKS_A_PRICE.search(request) and not _PRICE.search(handoff):
        holders = [passage for passage in review.passages if _PRICE.search(passage.folded)]
        known = review.asked.union(*(p.meanings for p in review.passages if p not in holders))
        if any(not token.isalpha() for token in review.said - known):
            return  # it may be the price, with no sign
    elif _ASKS_A_DATE.search(request) and not _SAYS_WHEN.search(handoff):
        takes_it_up = not review.said.isdisjoint(stems(request)[-1:])  # "due on receipt"
        if not (takes_it_up or any(find_dates(handoff)) or any(find_times(handoff))):
            holders = [passage for passage in review.passages if any(find_dates(passage.folded))]
            holders = [p for p in holders if not review.trace(p.meanings - review.asked)]
    elif _ASKS_A_FIGURE.match(request) and all(map(str.isalpha, review.said - review.asked)):
        holders = [
            passage
            for passage in review.passages
            for field in _FIGURE_FIELD.finditer(passage.folded)
            if frozenset() < meanings(field[1]) <= review.asked
            and meanings(field[0]) - review.asked - review.used
        ]
    if len(holders) == 1 and NUMBER_WORDS.keys().isdisjoint(re.findall("[a-z]+", handoff)):
        yield holders[0]


def _on_the_subject_left_out(review: Review) -> Iterator[Passage]:
    """The handoff never takes up a subject of the brief's, and just one sentence is about it."""
    handoff, texts = review.handoff.folded, [s.folded for s in review.inputs.of(Kind.RESULT)]
    if sum(map(len, texts)) > SHORT:
        return  # in much text, some sentence has any two words
    if len(handoff.split()) < _MIN_WORDS or _NO_ANSWER.search(handoff):
        return
    left_out = review.asked - review.said - review.names
    left_out -= meanings(review.brief.partition(" ")[0]) | (_ORDERS - _items_of(review))
    phrases = [frozenset(pair) for pair in pairwise(stems(review.brief))]
    subjects = [phrase for phrase in phrases if len(phrase & left_out) == 2]
    subjects += [frozenset([word]) for word in sorted(left_out & _items_of(review))]
    for subject in subjects:
        rarest = min(sum(text.count(word) for text in texts) for word in subject)
        if not 0 < rarest <= _MAX_OCCURRENCES or (len(subject) > 1 and subject & review.used):
            continue
        likely = (p for p in review.passages if all(word in p.folded for word in subject))
        holders = [passage for passage in likely if subject <= passage.meanings]
        if len(holders) != 1 or not holders[0].is_a_sentence:
            continue
        passage = holders[0]
        rest = [other.meanings for other in review.passages if other is not passage]
        news = passage.meanings.difference(review.asked, *rest)
        has_value = any(not token.isalpha() for token in news)
        if passage.start == 0 or not (has_value or news & GRAVE or _CHANGE.search(passage.folded)):
            continue  # an introduction names the subject too
        if not news or news & review.said or DEALT_WITH.search(passage.folded):
            continue
        if len(subject) == 1 and (not has_value or _has_new_values(review, rest)):
            continue
        # A handoff that reports a passage as close to the brief has chosen between the two.
        closeness = len(passage.meanings & review.asked)
        reported = [held for held in rest if held & review.said - review.asked]
        if reported and (
            len(subject) == 1 or all(len(h & review.asked) < closeness for h in reported)
        ):
            yield passage


def _has_new_values(review: Review, known: list[frozenset[str]]) -> bool:
    """One of them could be the missing value, converted."""
    return not all(map(str.isalpha, review.said.difference(review.asked, *known)))


def _items_of(review: Review) -> frozenset[str]:
    """The first word of each later item, in a brief such as "find the fee and the deposit"."""
    items = _LIST_BREAK.split(review.request)[1:]
    return frozenset(
        w for item in items if item.lstrip().startswith("the ") for w in stems(item)[:1]
    )
