"""The numbers in a run's inputs, and which of them belong together."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.focus import Focus
from handspan_evals.evidence.inputs import Kind, Source
from handspan_evals.evidence.numerals import measure, readings
from handspan_evals.evidence.results import Citation
from handspan_evals.evidence.text import Range, words
from handspan_evals.evidence.units import UNITS, Unit

_RUN = re.compile(r"\d(?:[\d,']|\.(?!\.))*(?:(?<=\d) \d\d\d(?!\d)[\d.,]*)*(?:e[-+]\d\d?\b)?")
_CLOCK = re.compile(r"(?:\d{4}-\d\d(?:-\d\d)?(?!\d)[t ]?)?(?:\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)?")
_LABEL = re.compile(r"([^\W\d]\w*|[$€£¥])[\s\"':=(\[*-]{0,6}$")
_NEXT_WORD = re.compile(r" ?([^\W\d]+|[%€])")
_ROW_END = re.compile(r"\n|\}, ?(?:\"[^\"]{0,40}\": ?)?\{|\], ?\[|\. (?=[a-z])")
_SIGNS = ("-", "(", "-$", "($", "$-", "-€", "-£")
_WHOLE = 150_000  # of a longer source only the passages in focus are read
_MAX_ROW = 16


@dataclass(slots=True, eq=False)
class Figure:
    """A number in a source. One written number gives several figures if it can be read so."""

    value: float  # without its sign
    source: Source
    start: int
    end: int
    in_focus: bool
    is_likeliest: bool  # of the ways to read its digits

    @property
    def is_datum(self) -> bool:
        """Not a number in a prompt, nor part of a name such as `p95` or `replica-2`."""
        before = self.source.folded[max(0, self.start - 2) : self.start].rstrip("-_")[-1:]
        glued = before.isalpha() and before.isascii()
        return self.is_likeliest and not glued and self.source.label != "system"

    @property
    def signed(self) -> float:
        before = self.source.folded[max(0, self.start - 3) : self.start]
        negative = before.endswith(_SIGNS) and not before.rstrip("-($€£")[-1:].isalnum()
        return -self.value if negative else self.value

    @property
    def label(self) -> str:
        """The key, word or currency sign just before it."""
        found = _LABEL.search(self.source.folded[max(0, self.start - 30) : self.start])
        return found[1] if found else ""

    @property
    def unit(self) -> Unit | None:
        """As written after it, or as the end of its key, as in `latency_ms`."""
        unit = measure(self.source.folded, self.start, self.end)[1]
        if unit is None and len(parts := words(self.label)) > 1 and parts[-1] != "min":
            return UNITS.get(parts[-1])
        return unit

    def cite(self) -> Citation:
        return self.source.cite(self.start, self.end)


class Figures:
    """The figures of several sources, ordered by value."""

    def __init__(self, focused: Iterable[tuple[Source, Focus]]) -> None:
        self._by_source = {source: list(_read(source, focus)) for source, focus in focused}
        self.all = sorted(
            (figure for figures in self._by_source.values() for figure in figures),
            key=lambda figure: figure.value,
        )
        self._values = [figure.value for figure in self.all]

    def between(self, low: float, high: float) -> list[Figure]:
        return self.all[bisect_left(self._values, low) : bisect_right(self._values, high)]

    def chance(self, low: float, high: float) -> float:
        """How many figures a range of this width would hold here by accident."""
        middle = (low + high) / 2
        around = bisect_right(self._values, middle * 2) - bisect_left(self._values, middle / 2)
        within = bisect_right(self._values, high) - bisect_left(self._values, low)
        return (around - within) * (high - low) / (1.5 * middle) if middle > 0 else 1.0

    @cached_property
    def rows(self) -> list[list[Figure]]:
        """The figures of each line, sentence or JSON object of the tool results."""
        rows: list[list[Figure]] = []
        for source, figures in self._by_source.items():
            previous = None
            for figure in figures if source.kind is Kind.RESULT else ():
                if not figure.is_datum:
                    continue
                if previous is None or _ROW_END.search(source.folded, previous.end, figure.start):
                    rows.append([])
                rows[-1].append(figure)
                previous = figure
        return rows

    @cached_property
    def series(self) -> list[list[Figure]]:
        """Figures of one kind: under one key, with one unit, in one column or in one row."""
        groups: defaultdict[Hashable, list[Figure]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            for column, figure in enumerate(row):
                source = figure.source
                if label := figure.label:
                    groups["label", label].append(figure)
                    groups["label", label, source].append(figure)
                if after := _NEXT_WORD.match(source.folded, figure.end):
                    groups["unit", after[1]].append(figure)
                keyed = "=" in source.folded[figure.start - 1 : figure.start]
                if len(row) <= _MAX_ROW and not keyed:
                    groups["column", source, column, len(row)].append(figure)
                    groups["column", source, column - len(row)].append(figure)
                    groups["table", source, len(row)].append(figure)
                groups["row", number].append(figure)
        distinct = {tuple(map(id, group)): group for group in groups.values() if len(group) > 1}
        return list(distinct.values())


def _read(source: Source, focus: Focus) -> Iterator[Figure]:
    folded = source.folded
    ranges: Sequence[Range] = focus.ranges if len(folded) > _WHOLE else [(0, len(folded))]
    whole = focus.ranges == ((0, len(folded)),)
    for low, high in ranges:
        skip_to = low
        for match in _RUN.finditer(folded, low, high):
            start = match.start()
            token = match[0].rstrip(".,'")
            end = start + len(token)
            if start < skip_to:
                if end <= skip_to:
                    continue
                start, token = skip_to + 1, folded[skip_to + 1 : end]
            if folded[end : end + 1] in (":", "-") and (clock := _CLOCK.match(folded, start)):
                if clock.end() > start:
                    skip_to = clock.end()
                    continue
            if _is_inside_code(folded, start, end):
                continue
            in_focus = whole or start in focus
            read_to = 0
            for value, offset, length in _values(token, folded[start - 1 : start]):
                at = start + offset
                yield Figure(value, source, at, at + length, in_focus, offset >= read_to)
                read_to = max(read_to, offset + length)


def _is_inside_code(folded: str, start: int, end: int) -> bool:
    """The 35 of `a35f` is no number; that of `pt35m` is."""
    before, after = folded[start - 1 : start], folded[end : end + 1]
    return "a" <= before <= "f" or ("a" <= after <= "f" and folded[end + 1 : end + 2].isdigit())


def _values(token: str, before: str) -> Iterator[tuple[float, int, int]]:
    """Each (value, offset, length) that a run of digits can hold, the likeliest first."""
    whole = readings(token)
    fields = not whole or ("," in token and before == ",") or " " in token
    grouped = [(reading.value, 0, len(token)) for reading in whole]
    if not fields:
        yield from grouped
    if fields or "," in token:
        for part in re.finditer("[^, ]+" if "," in token and not whole else _split(token), token):
            for reading in readings(part[0])[:1]:
                yield reading.value, part.start(), len(part[0])
    if fields:
        yield from grouped


def _split(token: str) -> str:
    return "[^ ]+" if " " in token else "[^,]+"
