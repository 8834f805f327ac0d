"""The rows, members and sentences of a run's results, and which of them the handoff tells of."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.inputs import Kind, Source
from handspan_evals.evidence.key_findings.review import Passage, Review, start_of
from handspan_evals.evidence.records import Record, is_header
from handspan_evals.evidence.text import Range, sentences
from handspan_evals.evidence.topics import meanings

_JSON_TOKEN = re.compile(r'"[^"\n]*"|[][{},]')
# Among more, some piece stands out by chance.
_MAX_PIECES = 60
_MAX_SENTENCES = 30
_NAME = re.compile(r"(?<=[^.!?] )[A-Z][a-z]+|^[A-Z][a-z]+(?= [A-Z]|[,:]|  )")
_TABLES = ("cells", "columns", "fields")
_BY_CHANCE = 0.15  # the share of a long sentence's words that any handoff on its subject has


@dataclass(frozen=True, eq=False)
class Piece(Passage):
    shape: str  # equal for the rows of one list; else "member" or "sentence"

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def is_a_row(self) -> bool:
        return self.shape.startswith(("object", "row", "coded", "pair", *_TABLES))


class Coverage:
    """The pieces that one tool returned, against the handoff. Some are neither told nor untold."""

    def __init__(self, review: Review, pieces: Sequence[Piece]) -> None:
        counts = Counter(token for piece in pieces for token in piece.meanings)
        headers = [a for a, b in pairwise(pieces[:3]) if is_header(a.text, b.text)][:1]
        self.pieces = [piece for piece in pieces if piece not in headers]
        self.own = {p: frozenset(t for t in p.meanings if counts[t] == 1) for p in self.pieces}
        self.told: list[Piece] = []
        self.untold: list[Piece] = []
        for piece, own in self.own.items():
            telling = {t for t in own if len(t) > 2 or not t.isdigit()} or own
            heard = {t for t in telling if start_of(t) in review.said_starts}
            names = meanings(" ".join(_NAME.findall(piece.text))) - review.asked
            is_faint = len(heard) - len(heard & review.asked) / 2 < _BY_CHANCE * len(telling)
            if not heard or (is_faint and all(t.isalpha() and t not in names for t in heard)):
                self.untold += [piece] if telling else []
            elif heard - review.asked or len(heard) * 2 >= len(telling):
                self.told.append(piece)

    def beside(self, piece: Piece) -> list[Piece]:
        """The other rows of its list."""
        if piece.shape in ("", "member", "sentence"):
            return []
        return [other for other in self.pieces if other.shape == piece.shape and other is not piece]


def coverage_by_tool(review: Review) -> list[Coverage]:
    whole = (source.text for source in review.inputs.of(Kind.RESULT) if len(source.raw) <= SHORT)
    if sum(text.count(". ") for text in whole) > _MAX_SENTENCES:
        return []
    if sum(map(len, review.records.values())) > _MAX_PIECES:
        return []
    calls = Counter(source.label for source in review.records)
    by_tool: defaultdict[object, list[Piece]] = defaultdict(list)
    for source, records in review.records.items():
        # One small object from each of several calls is one row of a list.
        is_row = calls[source.label] > 1 and len(records) == 1 and records[0].text[0] == "{"
        for record in records:
            pieces = [Piece(source, record.start, record.end, "row")] if is_row else None
            by_tool[source.label if is_row else source] += pieces or _pieces(source, record)
    if sum(map(len, by_tool.values())) > _MAX_PIECES:
        return []
    return [Coverage(review, pieces) for pieces in by_tool.values()]


def _pieces(source: Source, record: Record) -> list[Piece]:
    is_object = record.text.startswith(("{", "[{")) and not record.shape.startswith("object")
    if not is_object and record.shape.startswith(("object", "location", *_TABLES)):
        return [Piece(source, record.start, record.end, record.shape)]
    ranges = list(_members(record.text)) if is_object else sentences(record.text)
    shape = "member" if is_object else "sentence" if len(ranges) > 1 else record.shape
    pieces = (Piece(source, record.start + a, record.start + b, shape) for a, b in ranges)
    return [piece for piece in pieces if piece.meanings]


def _members(text: str) -> Iterator[Range]:
    """Of an object, which may be alone in an array."""
    depth, start = 0, text.index("{") + 1
    for token in _JSON_TOKEN.finditer(text, start - 1):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if (depth == 1 and token[0] == ",") or depth == 0:
            yield start + text.startswith(" ", start), token.start()
            start = token.end()
            if depth == 0:
                return
