"""What the searches for key findings share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.focus import focus_on
from handspan_evals.evidence.inputs import Inputs, Kind, Source
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.records import Record, lists_of, records_in
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import sentences, split_sentences, terms
from handspan_evals.evidence.topics import meanings, share_kept
from handspan_evals.evidence.units import NUMBER_WORDS

GRAVE = terms(
    """critical severe urgent blocker fatal danger cancelled failed failing expired overdue breach
    recall suspended revoked violation fraud lawsuit outage unpaid missing rejected denied leak
    corrupt vulnerable unsafe hazard contraindicated discontinued delinquent"""
)
DEALT_WITH = Cue(r"no|0 \w+|none|resolved|fixed|closed|cleared|false positive|duplicate")

_LEAVES_OUT = Cue("strip|omit|redact|(?:leave|keep) out")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_ALIKE = 5  # letters at the start of two words
_MAX_SOURCES = 30
_MAX_LIST = 40
_MAX_PASSAGES = 60


@dataclass(frozen=True, eq=False)
class Passage:
    """A sentence of a record, or a member of a JSON object."""

    source: Source
    start: int
    end: int

    @property
    def folded(self) -> str:
        return self.source.folded[self.start : self.end]

    @property
    def is_a_sentence(self) -> bool:
        return self.folded.count(" ") >= 4

    @cached_property
    def meanings(self) -> frozenset[str]:
        return meanings(self.source.text[self.start : self.end])


@dataclass(frozen=True, eq=False)
class Review:
    """A handoff beside its brief and the run's latest results."""

    brief: str
    handoff: Statement
    inputs: Inputs

    @cached_property
    def request(self) -> str:
        return self.brief.lower()

    @property
    def is_english(self) -> bool:
        return self.handoff.language is Language.ENGLISH

    @cached_property
    def asked(self) -> frozenset[str]:
        return meanings(self.brief)

    @cached_property
    def names(self) -> frozenset[str]:
        """The proper names in the brief."""
        return meanings(" ".join(_CAPITALISED.findall(self.brief)))

    @cached_property
    def items(self) -> list[frozenset[str]]:
        """The things that the brief lists, without its verbs."""
        wishes = (s for s in split_sentences(self.brief) if not _LEAVES_OUT.search(s.lower()))
        objects = (sentence.partition(" ")[2] for sentence in wishes)
        lists = (re.split(",| and | or | plus ", text) for text in objects)
        return [meanings(item) for listed in lists if len(listed) > 1 for item in listed]

    @cached_property
    def said(self) -> frozenset[str]:
        """A number in words counts as its digits."""
        counts = (NUMBER_WORDS.get(word, 0) for word in self.handoff.folded[:SHORT].split())
        return meanings(self.handoff.text).union(str(count) for count in counts if count > 1)

    @cached_property
    def said_starts(self) -> frozenset[str]:
        return starts_of(self.said)

    @cached_property
    def unanswered(self) -> frozenset[str]:
        """The starts of the brief's words that neither the calls nor the handoff take up."""
        return starts_of(self.asked - self.used - self.names) - self.said_starts

    @cached_property
    def used(self) -> frozenset[str]:
        """The names and arguments of its calls."""
        calls = self.inputs.of(Kind.ARGUMENTS)[:_MAX_SOURCES]
        return meanings(" ".join(call.raw[:1000] for call in calls))

    @cached_property
    def records(self) -> dict[Source, list[Record]]:
        sources = self.inputs.of(Kind.RESULT)[-_MAX_SOURCES:]
        anchors = self.asked | self.said if any(len(s.raw) > SHORT for s in sources) else ()
        return {source: records_in(source, focus_on(source, anchors)) for source in sources}

    @cached_property
    def lists(self) -> list[tuple[Source, list[Record]]]:
        found = ((source, lists_of(records)) for source, records in self.records.items())
        return [
            (s, members)
            for s, lists in found
            for members in lists
            if 3 <= len(members) <= _MAX_LIST
        ]

    @cached_property
    def passages(self) -> list[Passage]:
        """None where the results are too many for one passage to stand out."""
        if sum(map(len, self.records.values())) > _MAX_PASSAGES:
            return []
        return [
            Passage(source, record.start + start, record.start + end)
            for source, records in self.records.items()
            for record in records
            for start, end in sentences(record.text)
        ]

    def trace(self, marks: frozenset[str]) -> float:
        """How much the handoff has of what is peculiar to a record. Small numbers tell nothing."""
        telling = frozenset(m for m in marks if len(m) > (2 if m.isdigit() else 1) or m[0] > "z")
        return share_kept(telling or marks, self.said)


def start_of(token: str) -> str:
    """Equal for words that stems keep apart, such as "succeeded" and "success"."""
    return token[:_ALIKE] if token.isalpha() else token


def starts_of(tokens: Iterable[str]) -> frozenset[str]:
    return frozenset(map(start_of, tokens))


def key_finding(source: Source, start: int, end: int, *, kept: bool) -> KeyFinding:
    return KeyFinding(source=source.cite(start, end, 0), kept=kept)
