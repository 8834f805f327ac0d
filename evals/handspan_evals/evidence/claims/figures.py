"""The numbers in a run's inputs, and which of them belong together."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from handspan_evals.evidence.dates import MONTHS
from handspan_evals.evidence.focus import Focus
from handspan_evals.evidence.inputs import Kind, Source
from handspan_evals.evidence.languages import FUNCTION_WORDS
from handspan_evals.evidence.numerals import measure, readings
from handspan_evals.evidence.results import Citation
from handspan_evals.evidence.text import Range
from handspan_evals.evidence.units import UNITS, Unit

_RUN = re.compile(
    r"[0-9][0-9]*(?P<more>(?:[.,'][0-9]+)*(?: [0-9]{3}(?![0-9])(?:[.,][0-9]+)?)*(?:e[-+]\d\d?\b)?)"
)
_CLOCK = re.compile(r"(?:\d{4}-\d\d(?:-\d\d)?(?!\d)[t ]?)?(?:\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)?")
_HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,8}\b")
_SLASHED_DATE = re.compile(r"\d\d?/\d\d?/(?:19|20)\d\d")
_LABEL_BACKWARDS = re.compile(r"[\s\"':=(\[*-]{0,6}([$€£¥]|\w*[^\W\d])")
_NEXT_WORD = re.compile(r" ?([^\W\d]+|[%€])")
_ROW_END = re.compile(r"\n|\}, ?(?:\"[^\"]{0,40}\": ?)?\{|\], ?\[|\. (?=[a-z])")
_SIGNS = ("-", "(", "-$", "($", "$-", "-€", "-£")
_WHOLE = 150_000  # of a longer source only the passages in focus are read
_MAX_ROW = 16
_MAX_LOOSE = 12


@dataclass(slots=True, eq=False)
class Figure:
    """A number in a source. One written number gives several figures if it can be read so."""

    value: float  # without its sign
    source: Source
    start: int
    end: int
    in_focus: bool
    is_likeliest: bool = True  # of the ways to read its digits

    @property
    def signed(self) -> float:
        before = self.source.folded[max(0, self.start - 3) : self.start]
        negative = before.endswith(_SIGNS) and not before.rstrip("-($€£")[-1:].isalnum()
        return -self.value if negative else self.value

    @property
    def label(self) -> str:
        """The key, word or currency sign just before it."""
        before = self.source.folded[max(0, self.start - 40) : self.start]
        found = _LABEL_BACKWARDS.match(before[::-1])
        return found[1][::-1] if found else ""

    @property
    def unit(self) -> Unit | None:
        """As written after it, or as the end of its key, as in `latency_ms`."""
        unit = measure(self.source.folded, self.start, self.end)[1]
        if unit is None and "_" in (label := self.label) and not label.endswith("_min"):
            return UNITS.get(label.rpartition("_")[2])
        return unit

    @property
    def is_in_a_name(self) -> bool:
        """As in `p95`, `replica-2`, `27 February`, `June 2025` and `09/29/2025`."""
        folded = self.source.folded
        if 1900 <= self.value <= 2100 and self.label in MONTHS:
            return True
        if "/" in (folded[self.start - 1 : self.start], folded[self.end : self.end + 1]):
            around = _SLASHED_DATE.finditer(folded, max(0, self.start - 6), self.end + 9)
            if any(date.start() <= self.start < date.end() for date in around):
                return True
        if "a" <= folded[max(0, self.start - 2) : self.start].rstrip("-_")[-1:] <= "z":
            return True
        after = _NEXT_WORD.match(folded, self.end) if self.value <= 31 else None
        return after is not None and after[1] in MONTHS

    @property
    def is_loose(self) -> bool:
        """In running prose, with no key, sign or unit to say what it is."""
        folded = self.source.folded
        before = folded[max(0, self.start - 2) : self.start]
        if before[-1:] != " " or not (before[0].isalpha() or before[0] == "."):
            return False
        after = _NEXT_WORD.match(folded, self.end)
        if after is None:
            return folded.startswith(". ", self.end)
        return after[1] not in UNITS and self.label not in UNITS

    def cite(self) -> Citation:
        return self.source.cite(self.start, self.end)


class Figures:
    """The figures of several sources, ordered by value."""

    def __init__(self, focused: Iterable[tuple[Source, Focus]]) -> None:
        self._in_order = [figure for pair in focused for figure in _read(*pair)]
        self.all = sorted(self._in_order, key=attrgetter("value"))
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
    def data(self) -> list[Figure]:
        """Those that arithmetic may use, in order of writing. Many loose ones can make anything."""
        found = [
            figure
            for figure in self._in_order
            if figure.is_likeliest and figure.source.label != "system" and not figure.is_in_a_name
        ]
        loose = {figure for figure in found if figure.in_focus and figure.is_loose}
        return found if len(loose) <= _MAX_LOOSE else [f for f in found if f not in loose]

    @cached_property
    def rows(self) -> list[list[Figure]]:
        """The figures of each line, sentence or JSON object of the tool results."""
        rows: list[list[Figure]] = []
        for figure in self.data:
            source = figure.source
            if source.kind is Kind.RESULT:
                last = rows[-1][-1] if rows and rows[-1][-1].source is source else None
                if last is None or _ROW_END.search(source.folded, last.end, figure.start):
                    rows.append([])
                rows[-1].append(figure)
        return rows

    @cached_property
    def series(self) -> list[list[Figure]]:
        """Figures of one kind: under one key, with one unit, in one column or in one row."""
        groups: defaultdict[Hashable, list[Figure]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            source = row[0].source
            in_bulk = bool(source.odd_lines) and not row[0].in_focus
            for column, figure in enumerate(row):
                for key in _kinds(figure, column, len(row)):
                    groups[key, in_bulk].append(figure)
                groups["row", number].append(figure)
        distinct = {tuple(map(id, group)): group for group in groups.values() if len(group) > 1}
        return list(distinct.values())


def _kinds(figure: Figure, column: int, width: int) -> Iterator[Hashable]:
    source = figure.source
    if (label := figure.label) and label not in FUNCTION_WORDS:
        yield from (("label", label), ("label", label, source))
    after = _NEXT_WORD.match(source.folded, figure.end)
    if after and (after[1] in UNITS or after[1] not in FUNCTION_WORDS):
        yield "unit", after[1]
    if width <= _MAX_ROW and source.folded[figure.start - 1] != "=":
        yield from (("column", source, column, width), ("column", source, column - width))
        yield "table", source, width


def _read(source: Source, focus: Focus) -> Iterator[Figure]:
    folded = source.folded
    ranges: Sequence[Range] = focus.ranges if len(folded) > _WHOLE else [(0, len(folded))]
    whole = focus.ranges == ((0, len(folded)),)
    for low, high in ranges:
        skip_to = low
        for match in _RUN.finditer(folded, low, high):
            start, end = match.span()
            if end <= skip_to:
                continue
            start = skip_to + 1 if start < skip_to else start
            before, after = folded[start - 1 : start], folded[end : end + 1]
            if after == "x" and (hexadecimal := _HEXADECIMAL.match(folded, start)):
                value = float(int(hexadecimal[0], 16))
                yield Figure(value, source, start, hexadecimal.end(), whole or start in focus)
            if "a" <= before <= "f" or (
                "a" <= after <= "f" and folded[end + 1 : end + 2].isdigit()
            ):
                continue  # the 35 of a35f is no number; that of pt35m is
            if after in (":", "-") and (clock := _CLOCK.match(folded, start)) and clock[0]:
                skip_to = clock.end()
                continue
            token, in_focus = folded[start:end], whole or start in focus
            more = match["more"]
            if (
                len(token) < 20
                and start == match.start()
                and (not more or (len(more) != 4 and more[0] == "." and more[1:].isdigit()))
            ):
                yield Figure(float(token), source, start, end, in_focus)
                continue
            read_to = 0
            for value, offset, length in _values(token, before):
                at = start + offset
                yield Figure(value, source, at, at + length, in_focus, offset >= read_to)
                read_to = max(read_to, offset + length)


def _values(token: str, before: str) -> list[tuple[float, int, int]]:
    """Each (value, offset, length) that a run of digits can hold, the likeliest first."""
    grouped = [(reading.value, 0, len(token)) for reading in readings(token)]
    if "," not in token and " " not in token:
        return grouped
    parts = re.finditer("[^ ]+" if " " in token and grouped else "[^, ]+", token[:5000])
    fields = [
        (r.value, part.start(), len(part[0])) for part in parts for r in readings(part[0])[:1]
    ]
    # No column starts with 0, as the last group of "1 265 000" does.
    are_fields = before == "," or (" " in token and " 0" not in token)
    return fields + grouped if are_fields else grouped + fields
