"""A handoff beside its brief and its run's results: which pieces of them it tells of."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.focus import focus_on
from handspan_evals.evidence.inputs import Inputs, Kind, Source
from handspan_evals.evidence.key_findings.asks import Asks, asks_of
from handspan_evals.evidence.key_findings.pieces import Piece, pieces_of
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import starts_of, terms
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS

_NAME = re.compile(
    r'(?<=[^.!?] )[A-Z][a-z]+|^\W*[A-Z][a-z]+(?= [A-Z]|[,:]|  | \|)|(?<=")[A-Z][a-z]+'
)
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+|\b[A-Za-z]+-?\d[\w-]*")
_LIST_BREAK = re.compile(",| and |、| und | et | y ")
_ORDERS = starts_of(
    terms(
        """find get tell report return list check read look search give use summarise summarize
        need want know say show go run work make anything every"""
    )
)
RULE = "dropped-finding"
ANSWERS = "answers"  # the list that like calls make
_MAX_SOURCES = 30
# Among more, some piece stands out by chance.
_MAX_PIECES = 80
_MAX_SENTENCES = 30
_ONE_ROW = 300  # characters of an answer that is one row among like answers


@dataclass(frozen=True, eq=False)
class Trace:
    """What is peculiar to a piece, and how much of that the handoff has."""

    own: frozenset[str]
    heard: frozenset[str]
    share: float
    is_named: bool  # the handoff has a name, an id or a figure of it

    @property
    def is_told(self) -> bool:
        return self.is_named or self.share >= 0.3


@dataclass(frozen=True, eq=False)
class Result:
    """The pieces that one call returned, or a series of calls with one row each."""

    traces: dict[Piece, Trace]

    @cached_property
    def told(self) -> list[Piece]:
        return [piece for piece, trace in self.traces.items() if trace.is_told]

    @cached_property
    def untold(self) -> list[Piece]:
        return [piece for piece, trace in self.traces.items() if not trace.is_told]


@dataclass(frozen=True, eq=False)
class Review:
    brief: str
    handoff: Statement
    inputs: Inputs

    @cached_property
    def asks(self) -> Asks:
        return asks_of(self.brief.lower(), self.handoff.language)

    @cached_property
    def asked(self) -> frozenset[str]:
        return starts_of(meanings(self.brief)) - _ORDERS

    @cached_property
    def names(self) -> frozenset[str]:
        return names_in(self.brief)

    @cached_property
    def items(self) -> frozenset[str]:
        """The words of the things that the brief lists after its first."""
        lists = map(_LIST_BREAK.split, self.brief.split(". "))
        return starts_of(meanings(" ".join(item for items in lists for item in items[1:])))

    @cached_property
    def said(self) -> frozenset[str]:
        """A number in words counts as its digits."""
        counts = (NUMBER_WORDS.get(word, 0) for word in self.handoff.folded[:SHORT].split())
        return starts_of(meanings(self.handoff.text)).union(str(n) for n in counts if n > 1)

    @cached_property
    def calls(self) -> dict[str, frozenset[str]]:
        """The words of each call's name and arguments, by its span."""
        calls = self.inputs.of(Kind.ARGUMENTS)[-_MAX_SOURCES:]
        return {call.span_id: starts_of(meanings(call.raw[:1000])) for call in calls}

    @cached_property
    def used(self) -> frozenset[str]:
        return frozenset().union(*self.calls.values())

    @cached_property
    def ids_used(self) -> frozenset[str]:
        return frozenset(token for token in self.used if len(token) > 1 and not token.isalpha())

    @cached_property
    def results(self) -> list[Result]:
        sources = self.inputs.of(Kind.RESULT)[-_MAX_SOURCES:]
        if sum(s.raw.count(". ") for s in sources if len(s.raw) <= SHORT) > _MAX_SENTENCES:
            return []
        is_long = any(len(source.raw) > SHORT for source in sources)
        anchors = meanings(self.brief) | meanings(self.handoff.text) if is_long else ()
        cut, left = {}, _MAX_PIECES
        for source in sources:
            cut[source] = list(islice(pieces_of(source, focus_on(source, anchors)), left + 1))
            if (left := left - len(cut[source])) < 0:
                return []
        results = [self._trace(pieces) for pieces in _grouped(cut)]
        # An answer that is told as a row may still have lost one of its members.
        told = (row.source for r in results for row in r.told if row.list_id == ANSWERS)
        return [*results, *(self._trace(cut[source]) for source in told if len(cut[source]) > 1)]

    def _trace(self, pieces: Sequence[Piece]) -> Result:
        counts = Counter(token for piece in pieces for token in piece.held)
        traces = {}
        for piece in pieces:
            own = frozenset(token for token in piece.held if counts[token] == 1)
            if telling := frozenset(t for t in own if len(t) > 1 or t > "z") or own:
                heard = telling & self.said
                news = heard - self.asked
                names = starts_of(meanings(" ".join(_NAME.findall(piece.text)))) if news else ()
                is_named = any(t in names or not (t.isalpha() or len(t) < 2) for t in news)
                share = (len(heard) + len(news)) / (len(telling) + len(telling - self.asked))
                traces[piece] = Trace(telling, heard, share, is_named)
        return Result(traces)


def names_in(text: str) -> frozenset[str]:
    """Capitalised words within a sentence, and codes."""
    return starts_of(meanings(" ".join(_CAPITALISED.findall(text))))


def _grouped(cut: dict[Source, list[Piece]]) -> Iterable[list[Piece]]:
    """One tool that was asked about several things has returned a list."""
    kinds = {source: (source.label, _outline(source.gist)) for source in cut}
    series = Counter(kinds.values())
    groups: defaultdict[object, list[Piece]] = defaultdict(list)
    for source, pieces in cut.items():
        if series[kinds[source]] < 2 or not pieces:
            groups[source] += pieces
        elif any(piece.list_id for piece in pieces) or len(source.gist) > _ONE_ROW:
            groups[kinds[source]] += pieces
        else:
            groups[kinds[source]].append(replace(pieces[0], end=pieces[-1].end, list_id=ANSWERS))
    return groups.values()


def _outline(text: str) -> str:
    """Equal for like answers: their first key or column, or else just that they are prose."""
    first = re.match(r"\W*([^\W\d]+)(?=\"?[:=,]| {2}| \||\t)", text)
    return first[1] if first else str(min(2, text.count("\n")))
