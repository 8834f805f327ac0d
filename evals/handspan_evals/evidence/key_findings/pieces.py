"""Cuts a tool result into the pieces that a handoff may keep or drop: rows, members, sentences."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.bulk import skeleton
from handspan_evals.evidence.focus import Focus
from handspan_evals.evidence.inputs import Source
from handspan_evals.evidence.records import figures_in, is_header, shape_of
from handspan_evals.evidence.text import Range, sentences, starts_of
from handspan_evals.evidence.topics import meanings

_JSON_TOKEN = re.compile(r'"[^"\n]*"|[][{},]')
_OPENS_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*[{"\[])')
_NESTED = re.compile(r'"[^"\n]*": ?(?=[\[{])')
_LINE = re.compile(r"[^\n]+")
_SWITCH = re.compile(
    r"(?<![\w.:/-])(?:yes|no|true|false|null|none|[yntf0])(?![\w.:/-])|(?<=\":)\w+"
)
_LABEL = re.compile(r'\W{0,3}([^\W\d][\w -]{2,40})"? ?(?:[:=]|\.{3})')
_ROWS = ("cells", "columns", "fields", "location", "pair", "coded", "bullet")
_ENDS = (".", "。", "!", "?", ":")
_FIELD = re.compile(r"\s*[\w ]{1,40}: |#")
_MAX_PIECE = 700
_MAX_DEPTH = 5


@dataclass(frozen=True, eq=False)
class Piece:
    source: Source
    start: int
    end: int
    list_id: str = ""  # equal for the rows of one list
    heading: str = ""  # the key of its array, or the line that names its columns

    @cached_property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @cached_property
    def folded(self) -> str:
        return self.text.lower()

    @cached_property
    def held(self) -> frozenset[str]:
        return starts_of(meanings(self.text))

    @cached_property
    def label(self) -> frozenset[str]:
        """The words of its key, or else of its heading."""
        key = _LABEL.match(self.folded)
        return starts_of(meanings(key[1] if key else self.heading))

    @cached_property
    def traits(self) -> frozenset[str]:
        """What a choice among rows could rest on: its words, and its switches by their place."""
        switches = (f"{at}={word}" for at, word in enumerate(_SWITCH.findall(self.folded)))
        own = (switch for switch in switches if switch[-1].isalpha() or switch.endswith("=0"))
        return frozenset(filter(str.isalpha, self.held)).union(own)

    @cached_property
    def figures(self) -> list[float]:
        is_csv = self.list_id.startswith("fields")
        return figures_in(" " + (self.text.replace(",", " ") if is_csv else self.text))


def pieces_of(source: Source, focus: Focus) -> Iterator[Piece]:
    for start, end in focus.ranges:
        if _OPENS_JSON.match(source.text, start, end) and "}\n{" not in source.text[start:end]:
            found = list(_of_json(source, start, end))
            yield from found or _of_lines(source, start, end)
        else:
            yield from _of_lines(source, start, end)


def _of_lines(source: Source, start: int, end: int) -> Iterator[Piece]:
    lines = [line for line in _LINE.finditer(source.text, start, end) if line[0].strip(" -+|=:")]
    shapes = [_list_of(line[0]) if len(line[0]) <= _MAX_PIECE else "" for line in lines]
    counts = Counter(shapes)
    headings: dict[str, str] = {}
    for at, (line, shape) in enumerate(zip(lines, shapes, strict=True)):
        if not shape or counts[shape] < 2:
            members = list(_of_json(source, *line.span())) if _OPENS_JSON.match(line[0]) else []
            yield from members or (
                Piece(source, line.start() + a, line.start() + min(b, a + _MAX_PIECE))
                for a, b in sentences(line[0])
            )
        elif shape not in headings and _names_columns(line[0], lines[at + 1][0], shape):
            headings[shape] = line[0]
        else:
            yield Piece(source, *line.span(), shape, headings.setdefault(shape, ""))


def _list_of(line: str) -> str:
    if line.startswith('{"'):
        return line.partition(":")[0]
    shape = shape_of(line)
    if shape.startswith(_ROWS) or shape == "lead 0":
        return shape
    is_prose_or_a_field = line.rstrip().endswith(_ENDS) or _FIELD.match(line)
    return "" if is_prose_or_a_field else skeleton(line.replace("_", ""))[:4]


def _names_columns(line: str, below: str, shape: str) -> bool:
    is_a_table = shape.startswith(("cells", "fields")) or line.isupper()
    return is_header(line, below) or (is_a_table and not re.search(r"\b\d|:", line))


def _of_json(
    source: Source, start: int, end: int, key: str = "", depth: int = 0
) -> Iterator[Piece]:
    parts = list(_parts(source.text, start, end))
    is_array = source.text[start:end].lstrip()[:1] == "["
    for low, high in parts:
        nested = _NESTED.match(source.text, low, high)
        opens = source.text[low] in "[{"
        if is_array and len(parts) > 1 and high - low <= _MAX_PIECE:
            yield Piece(source, low, high, f"array {key}", key)
        elif depth < _MAX_DEPTH and (nested or opens) and source.text[high - 2] not in "[{":
            inside = nested.end() if nested else low
            yield from _of_json(source, inside, high, nested[0] if nested else key, depth + 1)
        else:
            yield Piece(source, low, min(high, low + _MAX_PIECE), heading=key)


def _parts(text: str, start: int, end: int) -> Iterator[Range]:
    """The members of an object, or the elements of an array."""
    depth = 0
    for token in _JSON_TOKEN.finditer(text, start, end):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 1 and token[0] in "[{":
            start = token.end()
        elif (depth == 1 and token[0] == ",") or depth <= 0:
            if part := text[start : token.start()].strip():
                low = text.index(part, start)
                yield low, low + len(part)
            start = token.end()
            if depth <= 0:
                return
