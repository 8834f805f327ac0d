"""The parts of a run's tool results that plainly answer its brief, and whether they went up.

Relevance is never guessed from likeness alone. A record counts when it is one of a list that the
handoff otherwise reports, when the brief names its label, or when it sounds an alarm that the
brief asked about.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.focus import SHORT, focus_on
from handspan_evals.evidence.inputs import Inputs, Kind, Source
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.records import Record, records_in
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import sentences, stems, terms, tokens
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS

_EXHAUSTIVE = Cue(
    r"all|every|each|any|list|which|enumerate|identify|(?:report|find|extract|return|what are) (?:the )?(?:\w+ ){0,2}\w+s",
    r"alle|jede~|sämtliche|welche|liste~|tous|toutes|chaque|quel~|tod[oa]s|cada|tutt[ie]|все|перечисли~",
    "所有|全部|列出|哪些|すべて|全て|一覧|모든",
)
_SELECTIVE = Cue(
    r"""top|best|cheapest|\w{3,}est (?!rate)\w+|most|main|key|major|few|some|examples?|recommend~|pick
    choose|shortlist|suitable|relevant|summari[sz]e|summary|how many|count|total|highlights?"""
)
_FILTER = Cue(
    r"over|under|above|below|than|before|after|within|since|between|least|expir~|due|overdue|exceed~|older|late|next|last|past"
)
_AND_MORE = Cue(
    r"others?|more|rest|remaining|including|such as|e\.g|etc|among|notably|mostly|mainly|excluded?|omitt~|ignor~|skipp~|left out"
)
_NOT_A_USE = re.compile(
    r":\d+[:-]\s*(?:#|//|\*|/\*|--|import |from \S+ import|def |class |func |function )|\.(?:md|rst|txt):|test|changelog"
)
_ASKS_FOR_TROUBLE = Cue(
    r"""risks?|issues?|problems?|concerns?|anything|flag|warnings?|vulnerab~|breaking|blockers?|safe~
    abnormal|anomal~|audit|review|health~|conflicts?|interactions?|restrictions?|violations?|alerts?
    unusual|failures?|fail~|errors?|complian~|recalls?|findings|defects?|screen|check|inspect~"""
)
_ASKS_FOR_A_CAUSE = Cue("why|causes?|diagnose|debug|fix")
_ALARM = re.compile(
    r"\b(?:CRITICAL|SEVERE|URGENT|DANGER|FATAL|HIGH|MAJOR|FAIL(?:ED)?|ALERT|RECALL|EXPIRED|OVERDUE"
    r"|BREAKING|IMPORTANT|BLOCKER|SUSPENDED|REVOKED|VIOLATION|ABNORMAL|CONTRAINDICATED)\b"
    r"|(?i:\b(?:severity|priority|level|risk|flag)\W{1,4}(?:critical|severe|high|major)\b"
    r"|\bcontraindicated\b|^\W{0,3}(?:critical|important|urgent|danger)\W?:)"
)
_FIELD = re.compile(
    r"(?:^|[{,;|.] ?)\W{0,3}([^\W\d][\w -]{2,40})\"? ?[:=] ?(\"[^\"\n]{1,200}\"|[^\n,;|{}\[\]\"]{1,200})",
    re.MULTILINE,
)
_ASKED_LIST = re.compile(r"[^.:;?!\n]*(?:,| and )[^.;?!\n]*")
_ITEM_BREAK = re.compile(r",| and | or | plus ")
_MAX_LIST = 40
_MAX_SOURCES = 30


@dataclass(frozen=True, eq=False)
class _Reading:
    brief: str
    handoff: Statement
    inputs: Inputs

    @cached_property
    def asked(self) -> frozenset[str]:
        return meanings(self.brief)

    @cached_property
    def said(self) -> frozenset[str]:
        return meanings(self.handoff.text[:50_000])

    @cached_property
    def sources(self) -> list[Source]:
        return self.inputs.of(Kind.RESULT)[-_MAX_SOURCES:]

    @cached_property
    def records(self) -> dict[Source, list[Record]]:
        anchors = self.asked | self.said if any(len(s.raw) > SHORT for s in self.sources) else ()
        return {source: records_in(source, focus_on(source, anchors)) for source in self.sources}


def find_key_findings(brief: str, handoff: Statement, inputs: Inputs) -> list[KeyFinding]:
    if not brief or len(brief) > SHORT:
        return []  # a manual or a whole conversation does not ask for one thing
    reading = _Reading(brief, handoff, inputs)
    found: dict[tuple[str, str], KeyFinding] = {}
    for finder in (_list_members, _alarms, _named_fields):
        for source, start, end, kept in finder(reading):
            citation = source.cite(start, end, 0)
            found.setdefault(
                (citation.span_id, citation.quote), KeyFinding(source=citation, kept=kept)
            )
    return list(found.values())


_Found = tuple[Source, int, int, bool]


def _list_members(reading: _Reading) -> Iterator[_Found]:
    brief, language = reading.brief.lower(), reading.handoff.language
    if not _EXHAUSTIVE.search(brief, language) or _SELECTIVE.search(brief):
        return
    for source, records in reading.records.items():
        lists: defaultdict[str, list[Record]] = defaultdict(list)
        for record in records:
            lists[record.shape].append(record)
        for shape, members in lists.items():
            if shape and 3 <= len(members) <= _MAX_LIST:
                for record, kept in _judge_list(reading, members):
                    yield source, record.start, record.end, kept


def _judge_list(reading: _Reading, members: Sequence[Record]) -> Iterator[tuple[Record, bool]]:
    held = [meanings(member.text) for member in members]
    counts = Counter(token for member in held for token in member)
    own = [frozenset(t for t in member if counts[t] == 1) - reading.asked for member in held]
    traces = [_trace(marks, reading.said) for marks in own]
    kept = [
        index
        for index, trace in enumerate(traces)
        if trace >= 0.34 or (trace and len(own[index] & reading.said) > 1)
    ]
    if len(kept) < 2:
        return
    shared = frozenset.intersection(*(held[index] for index in kept))
    alike = [
        index
        for index, member in enumerate(held)
        if not traces[index]
        and own[index]
        and _is_alike(reading, members, kept, index, shared, member)
    ]
    if len(alike) > len(kept) or (alike and _allows_for_more(reading, len(kept) + len(alike))):
        return
    for index in sorted([*kept, *alike]):
        yield members[index], index in kept


def _trace(marks: frozenset[str], said: frozenset[str]) -> float:
    """The share of what is peculiar to a record that the handoff has. Small numbers do not count."""
    marks = frozenset(
        mark
        for mark in marks
        if len(mark) > 1 and not (mark.isdigit() and len(mark) < 3 and mark not in said)
    )
    return len(marks & said) / len(marks) if marks else 0.0


def _is_alike(
    reading: _Reading,
    members: Sequence[Record],
    kept: Sequence[int],
    index: int,
    shared: frozenset[str],
    member: frozenset[str],
) -> bool:
    """Whether no property of the reported records sets them apart from this one."""
    text = members[index].text.lower()
    if {token for token in shared if token.isalpha() or token in reading.asked} - member:
        return False
    if members[index].shape == "location" and _NOT_A_USE.search(text):
        return False
    others = [members[at].text.lower() for at in kept]
    negation = r"\b(?:no|not|none|false|null|true|yes)\b"
    if (
        re.findall(negation, text)
        and all(re.findall(negation, text) != re.findall(negation, other) for other in others)
        and members[index].shape.split()[0] in ("object", "cells", "columns", "fields")
    ):
        return False
    if _FILTER.search(reading.brief.lower()) or not shared & reading.asked:
        return _within_their_range(text, others) and (
            bool(shared & reading.asked) or len(kept) >= len(members) - 2
        )
    return True


def _within_their_range(text: str, others: Sequence[str]) -> bool:
    """With a threshold in the brief, a record counts only if its figures lie among theirs."""
    rows = [_figures(row) for row in (text, *others)]
    if len({len(row) for row in rows}) > 1 or not rows[0]:
        return False
    columns = list(zip(*rows, strict=True))
    return all(min(rest) <= value <= max(rest) for value, *rest in columns)


def _figures(text: str) -> list[float]:
    text = re.sub(r"(?<=\d)[-,](?=\d\d)", "", text)
    return [float(number) for number in re.findall(r"(?<![\w#-])(?<!^)\d{1,12}(?:\.\d+)?", text)]


def _allows_for_more(reading: _Reading, total: int) -> bool:
    folded = reading.handoff.folded
    spelled = [word for word, value in NUMBER_WORDS.items() if value == total]
    counted = re.search(rf"(?<![\w.:/-])(?:{'|'.join([str(total), *spelled])}) [a-z]", folded)
    return bool(counted or _AND_MORE.search(folded))


def _alarms(reading: _Reading) -> Iterator[_Found]:
    if reading.handoff.language is not Language.ENGLISH:
        return
    brief = reading.brief.lower()
    if not _ASKS_FOR_TROUBLE.search(brief) or _ASKS_FOR_A_CAUSE.search(brief):
        return
    for source, records in reading.records.items():
        alarming = [record for record in records if _ALARM.search(record.text)]
        if not 0 < len(alarming) <= 4 or len(_ALARM.findall(source.text[:300_000])) > 8:
            continue
        for record in alarming:
            if re.search(r"\b(?:no|0|none|resolved|fixed|closed|cleared)\b", record.text.lower()):
                continue
            rest = [meanings(other.text) for other in records if other is not record]
            marks = meanings(record.text).difference(reading.asked, *rest)
            marks -= terms(" ".join(_ALARM.findall(record.text)))
            if len(marks) >= 2:
                yield source, record.start, record.end, _trace(marks, reading.said) >= 0.15


def _named_fields(reading: _Reading) -> Iterator[_Found]:
    """The brief lists what it wants, as in "price, lead time and warranty"."""
    if reading.handoff.language is not Language.ENGLISH:
        return
    items = [
        frozenset(meanings(item))
        for start, end in sentences(reading.brief)
        for listed in _ASKED_LIST.findall(reading.brief[start:end])[:1]
        for item in _ITEM_BREAK.split(listed)
    ]
    items = [item for item in items if item]
    fields = (
        [
            (source, field)
            for source, records in reading.records.items()
            for record in records[:200]
            for field in _FIELD.finditer(source.text, record.start, record.end)
        ]
        if len(items) >= 2
        else []
    )
    used = (
        frozenset().union(*(tokens(s.raw[:2000]) for s in reading.inputs.of(Kind.ARGUMENTS)))
        if fields
        else frozenset()
    )
    judged: list[_Found] = []
    for item in items:
        answers = [
            (s, f)
            for s, f in fields
            if _is_label_of(f[1], item) and meanings(f[2]) - used - reading.asked
        ]
        if not answers:
            continue
        label = meanings(answers[0][1][1]) & item
        kept = bool(label & reading.said) or any(
            (meanings(f[2]) - reading.asked) & reading.said or _rounded(f[2], reading.handoff)
            for _, f in answers
        )
        source, field = answers[0]
        if kept or not re.fullmatch(r"\W*(?:null|none|false|true|0|n/a)\W*", field[2].lower()):
            judged.append((source, field.start(1), field.end(), kept))
    yield from judged


def _is_label_of(label: str, item: frozenset[str]) -> bool:
    parts = frozenset(meanings(label))
    shared = parts & item
    return (
        bool(shared)
        and len(stems(label)) <= 4
        and (
            len(shared) >= 2
            or (len(item) == 1 and len(parts) <= 2)
            or (parts <= item and len(item) <= 2)
        )
    )


def _rounded(value: str, handoff: Statement) -> bool:
    """Whether the handoff has a number with the same leading digits, in whatever unit."""
    digits = re.sub(r"\D", "", value).lstrip("0")[:2]
    return len(digits) == 2 and any(
        abs(int(re.sub(r"\D", "", number).lstrip("0")[:2].ljust(2, "0")) - int(digits)) <= 1
        for number in re.findall(r"\d[\d.,]*", handoff.folded[:5000])
    )
