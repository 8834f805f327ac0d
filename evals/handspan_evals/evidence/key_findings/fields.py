"""A field that the brief names, as in "price, lead time and warranty"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_evals.evidence.inputs import Source
from handspan_evals.evidence.key_findings import asks
from handspan_evals.evidence.key_findings.review import DEALT_WITH, GRAVE, Review, key_finding
from handspan_evals.evidence.numerals import measure
from handspan_evals.evidence.records import is_header
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.text import stems
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS, UNITS

_FIELD = re.compile(
    r"(?:^|[{,;|.] ?)\W{0,3}([^\W\d][\w -]{2,40})\"? ?[:=] ?"
    r"(\"[^\"\n]{1,200}\"|\[[^\]\n]{1,200}\]|(?:[^\n,;|{}\[\]\"]|,(?=\d)){1,200})",
    re.MULTILINE,
)
_TITLE = re.compile(r"[A-Z]{2,8}-\d+ ")
_ENTRY = re.compile(r'"([^"]{3,100})"')
_ASKS_WHY = re.compile(r"\bwhy\b|\bcause\b|diagnos")
_LEAVES_IT_OPEN = re.compile(r"next step|unclear|not clear|unknown|further|no obvious|would be")
_NOTHING = re.compile(r"\W*(?:null|none|false|true|0|n/a)?\W*")
_SPELLED_AMOUNT = re.compile(rf"\b({'|'.join(NUMBER_WORDS)}|an?)[ -](\w+)")
_ASKS_FOR_A_PRICE = re.compile(r"how much|\bcosts?\b|\btotal\b")
_ASKS_FOR_A_LIST = re.compile(r"(?:list|which|what)(?: are)?(?: all)?(?: the)? (\w+s)\b")
_MAX_RECORDS = 200


def named_fields(review: Review) -> Iterator[KeyFinding]:
    items = list(review.items)
    if _ASKS_FOR_A_PRICE.search(review.request) and "total" not in review.said:
        items.append(meanings("total"))
    if _ASKS_WHY.search(review.request) and _gives_no_cause(review.handoff.folded):
        items += [meanings("reason"), meanings("cause")]
    if listed := _ASKS_FOR_A_LIST.match(review.request):
        items.append(meanings(listed[1]))
    if not items or not review.is_english:
        return
    fields = [
        (source, field)
        for source, records in review.records.items()
        for record in records[:_MAX_RECORDS]
        if ":" in record.text or "=" in record.text
        for field in _FIELD.finditer(source.text, record.start, record.end)
        if not (field[1][-1].isdigit() and field[2][0].isdigit())  # a time of day
        and not _TITLE.match(field[1])
    ]
    for item in items:
        answers = [(source, field) for source, field in fields if _is_label_of(field[1], item)]
        others = " ".join(field[2] for _, field in fields if not _is_label_of(field[1], item))
        known = review.used | review.asked if answers else frozenset()
        if not any(meanings(field[2]) - known for _, field in answers):
            continue
        known |= meanings(others[:4000])
        given = [_is_given(review, field[2], known) for _, field in answers]
        is_cause = item <= meanings("reason cause")
        source, first = answers[given.index(False) if is_cause and not all(given) else 0]
        kept = (
            all(given) if is_cause else any(given) or bool(meanings(first[1]) & item & review.said)
        )
        if kept or not _NOTHING.fullmatch(first[2].lower()):
            yield from _entries(review, source, first) if kept and len(answers) == 1 else ()
            yield key_finding(source, first.start(1), first.end(), kept=kept)


def _entries(review: Review, source: Source, field: re.Match[str]) -> Iterator[KeyFinding]:
    """The entries missing from a short array, of which the handoff names others."""
    entries = list(_ENTRY.finditer(source.text, *field.span(2))) if field[2][0] == "[" else []
    absent = [entry for entry in entries if not review.trace(meanings(entry[1]) - review.asked)]
    if "{" not in field[2] and 0 < len(absent) * 2 <= len(entries) <= 6:
        yield from (key_finding(source, *entry.span(1), kept=False) for entry in absent)


def named_items(review: Review) -> Iterator[KeyFinding]:
    """The brief lists things, the handoff answers for some, and a record answers for another."""
    items = review.items
    if not review.is_english or asks.SWEEPING.search(review.handoff.folded):
        return
    for item in items:
        own = item.difference(*(other for other in items if other is not item))
        marks = frozenset(
            mark for mark in own if mark in GRAVE or not (mark.isalpha() or mark.isdigit())
        )
        if not marks or own & review.said or not any(other & review.said for other in items):
            continue
        holders = [
            (source, record)
            for source, records in review.records.items()
            for record in records[:_MAX_RECORDS]
            if record.meanings & marks
            and not (
                record is records[0]
                and is_header(record.text, source.text[record.end : record.end + 200])
            )
        ]
        for source, record in holders if len(holders) == 1 else ():
            news = record.meanings - review.asked
            is_grave = record.meanings & GRAVE and not DEALT_WITH.search(record.text.lower())
            if is_grave and news and not review.trace(news):
                yield key_finding(source, record.start, record.end, kept=False)


def _gives_no_cause(handoff: str) -> bool:
    return bool(_LEAVES_IT_OPEN.search(handoff)) and not asks.GIVES_A_CAUSE.search(handoff)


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
        or (parts <= item and len(item) <= 4 and len(label) > 6)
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
