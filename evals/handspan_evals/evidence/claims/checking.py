"""What the checks of one handoff share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import TypeVar

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.claims.figures import Figures
from handspan_evals.evidence.dates import Dated, Timed, find_compact, find_dates, find_times
from handspan_evals.evidence.focus import Focus, focus_on
from handspan_evals.evidence.inputs import Inputs, Kind, Source
from handspan_evals.evidence.languages import Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.results import Citation, Verdict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import line_around, stems, terms, tokens

Moment = TypeVar("Moment", Dated, Timed)

_MAX_MOMENTS = 4000  # of one source
_FEW_MOMENTS = 40
_MAX_CALENDAR_TEXT = 400_000


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    source: Citation | None = None
    note: str = ""


UNSUPPORTED = Ruling(Verdict.UNSUPPORTED)


def supported(source: Citation) -> Ruling:
    return Ruling(Verdict.SUPPORTED, source)


def unchecked(why: str, source: Citation | None = None) -> Ruling:
    return Ruling(Verdict.UNCHECKED, source, why)


@dataclass(frozen=True, eq=False)
class Case:
    """A handoff beside the inputs that it must rest on."""

    statement: Statement
    mentions: Sequence[Mention]
    inputs: Inputs
    year: int | None = None  # in which it was written

    @cached_property
    def focus(self) -> dict[Source, Focus]:
        sources = self.inputs.evidence
        anchors: frozenset[str] = frozenset()
        if any(len(source.folded) > SHORT for source in sources):
            anchors = tokens(f"{self.statement.text[:SHORT]} {self.statement.context[:SHORT]}")
        return {source: focus_on(source, anchors) for source in sources}

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.focus.items())

    @cached_property
    def dates(self) -> list[tuple[Source, Dated]]:
        """Those in focus first."""
        return self._moments(
            lambda text: chain(
                find_dates(text), (m for m in find_compact(text) if isinstance(m, Dated))
            )
        )

    @cached_property
    def times(self) -> list[tuple[Source, Timed]]:
        return self._moments(
            lambda text: chain(
                find_times(text), (m for m in find_compact(text) if isinstance(m, Timed))
            )
        )

    @cached_property
    def distinct_dates(self) -> int:
        return len({found.days for _, found in self.dates})

    @cached_property
    def record_counts(self) -> frozenset[int]:
        """About how many lines, objects or strings each result has, with and without its bulk."""
        texts = (text for s in self.inputs.of(Kind.RESULT) for text in {s.gist, s.text})
        return frozenset(
            max(t.count("\n") + 1, t.count("},") + 1, t.count('",') // 2) for t in texts
        )

    def is_near(self, source: Source, offset: int) -> bool:
        return source.kind is Kind.ARGUMENTS or offset in self.focus[source]

    def agrees(self, mention: Mention, source: Source, offset: int) -> bool:
        """Whether the words at a place in a source are about what a mention is about."""
        low, high = line_around(source.text, offset, offset, 80)
        return not self.neighbours(mention).isdisjoint(terms(source.text[low:high]))

    def counts_for(self, mention: Mention, source: Source, offset: int, rivals: int) -> bool:
        """Among many dates or times, one that matches may do so by chance."""
        if rivals <= _FEW_MOMENTS or self.is_near(source, offset):
            return True
        return self.statement.language is not Language.ENGLISH or self.agrees(
            mention, source, offset
        )

    def sentence(self, mention: Mention) -> str:
        start, end = self.statement.sentence_at(mention.start)
        return self.statement.folded[max(start, mention.start - 300) : min(end, mention.end + 300)]

    def neighbours(self, mention: Mention) -> frozenset[str]:
        """The stems around a mention, which say what it measures."""
        start, end = self.statement.sentence_at(mention.start)
        low, high = line_around(self.statement.text, mention.start, mention.end, 80)
        before = stems(self.statement.text[max(start, low) : mention.start])[-5:]
        after = stems(self.statement.text[mention.end : min(end, high)])[:3]
        return frozenset(stem for stem in (*before, *after) if len(stem) > 2 or not stem.isascii())

    def _moments(self, find: Callable[[str], Iterable[Moment]]) -> list[tuple[Source, Moment]]:
        found: list[tuple[Source, Moment]] = []
        for source in self.inputs.sources:
            text = source.folded
            moments = list(islice(find(text[:_MAX_CALENDAR_TEXT]), _MAX_MOMENTS))
            if source in self.focus and (
                len(moments) == _MAX_MOMENTS or len(text) > _MAX_CALENDAR_TEXT
            ):
                moments += [  # it was not read to its end
                    replace(moment, start=start + moment.start, end=start + moment.end)
                    for start, end in self.focus[source].ranges
                    for moment in find(text[start:end])
                ]
            found += ((source, moment) for moment in moments)
        return sorted(found, key=lambda pair: not self.is_near(pair[0], pair[1].start))
