"""A field that the brief names, as in "price, lead time and warranty"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_evals.evidence.key_findings.review import Review, key_finding
from handspan_evals.evidence.numerals import measure
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.text import split_sentences, stems
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS, UNITS

_FIELD = re.compile(
    r"(?:^|[{,;|.] ?)\W{0,3}([^\W\d][\w -]{2,40})\"? ?[:=] ?"
    r"(\"[^\"\n]{1,200}\"|\[[^\]\n]{1,200}\]|(?:[^\n,;|{}\[\]\"]|,(?=\d)){1,200})",
    re.MULTILINE,
)
_ITEM_BREAK = re.compile(r",| and | or | plus ")
_NOTHING = re.compile(r"\W*(?:null|none|false|true|0|n/a)?\W*")
_SPELLED_AMOUNT = re.compile(rf"\b({'|'.join(NUMBER_WORDS)}|an?)[ -](\w+)")
_ASKS_FOR_A_PRICE = re.compile(r"how much|\bcosts?\b|\btotal\b")
_MAX_RECORDS = 200


def named_fields(review: Review) -> Iterator[KeyFinding]:
    lists = (_ITEM_BREAK.split(sentence) for sentence in split_sentences(review.brief))
    items = [meanings(item) for listed in lists if len(listed) > 1 for item in listed]
    if _ASKS_FOR_A_PRICE.search(review.request) and "total" not in review.said:
        items.append(meanings("total"))
    if not items or not review.is_english:
        return
    fields = [
        (source, field)
        for source, records in review.records.items()
        for record in records[:_MAX_RECORDS]
        for field in _FIELD.finditer(source.text, record.start, record.end)
    ]
    for item in items:
        answers = [(source, field) for source, field in fields if _is_label_of(field[1], item)]
        others = " ".join(field[2] for _, field in fields if not _is_label_of(field[1], item))
        known = review.used | review.asked if answers else frozenset()
        if not any(meanings(field[2]) - known for _, field in answers):
            continue
        source, first = answers[0]
        kept = bool(meanings(first[1]) & item & review.said) or any(
            _is_given(review, field[2], known | meanings(others[:4000])) for _, field in answers
        )
        if kept or not _NOTHING.fullmatch(first[2].lower()):
            yield key_finding(source, first.start(1), first.end(), kept=kept)


def _is_given_in_words(review: Review, value: str) -> bool:
    """As "three weeks" gives 21 days."""
    number = re.search(r"\d{1,9}", value)
    unit = measure(value, *number.span())[1] if number else None
    for count, name in _SPELLED_AMOUNT.findall(review.handoff.folded):
        other = UNITS.get(name)
        if number and other is not None and (unit is None or unit.dimension == other.dimension):
            ratio = NUMBER_WORDS.get(count, 1) * other.factor / max(1, int(number[0]))
            if unit is None or 0.9 < ratio / unit.factor < 1.1:
                return True
    return False


def _is_label_of(label: str, item: frozenset[str]) -> bool:
    parts = meanings(label)
    shared = parts & item
    if not shared or len(stems(label)) > 4:
        return False
    return (
        len(shared) > 1
        or (len(item) == 1 and len(parts) <= 2)
        or (parts <= item and len(item) <= 2)
    )


def _is_given(review: Review, value: str, elsewhere: frozenset[str]) -> bool:
    """In its own words, or as a number with the same leading digits in whatever unit."""
    marks = (meanings(value) - elsewhere) or meanings(value)
    if review.trace(marks) >= 0.2 or any(not mark.isalpha() for mark in marks & review.said):
        return True
    if _is_given_in_words(review, value.lower()):
        return True
    digits = re.sub(r"\D", "", value).lstrip("0")[:2]
    numbers = re.findall(r"[1-9][\d.,]*", review.handoff.folded[:5000])
    leading = (int(re.sub(r"\D", "", number)[:2].ljust(2, "0")) for number in numbers)
    return len(digits) == 2 and any(abs(number - int(digits)) <= 1 for number in leading)
