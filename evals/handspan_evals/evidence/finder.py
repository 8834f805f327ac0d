"""Finds a text whatever its case, spacing, escapes and thousands separators."""

from __future__ import annotations

import re

from handspan_collector.model.messages import Message
from handspan_evals.evidence.text import excerpt, readable

_MAX_QUERY = 300
_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[^\w\s*`]")
_WITHOUT_SPACING = dict.fromkeys(
    code for code in range(0x3001) if chr(code).isspace() or chr(code) in "*`_,"
)


class Finder:
    def __init__(self, query: str) -> None:
        self._pieces = _PIECE.findall(readable(query[:_MAX_QUERY]).lower())
        # What every match holds as written, to pass over most texts without a pattern.
        parts = (_unvarying(piece) if piece[0].isdigit() else piece for piece in self._pieces)
        self._needles = sorted(parts, key=len, reverse=True)
        self._joined = "".join(self._pieces).replace(",", "")
        self._quotes: dict[str, str | None] = {}

    def quote(self, text: str | None) -> str | None:
        if not text or not self._needles:
            return None
        if text not in self._quotes:
            self._quotes[text] = self._search(readable(text))
        return self._quotes[text]

    def in_message(self, message: Message) -> str | None:
        texts = (message.text, *(request.arguments for request in message.requests))
        return next(filter(None, map(self.quote, texts)), None)

    def _search(self, text: str) -> str | None:
        folded = text.lower()
        for needle in self._needles:
            if needle not in folded:
                return None
        if self._joined not in folded.translate(_WITHOUT_SPACING):
            return None  # making a pattern costs more than any search
        for match in re.finditer(r"[\s*`_]{0,4}".join(map(_pattern, self._pieces)), folded):
            before = folded[max(0, match.start() - 2) : match.start()]
            if not (match[0][0].isdigit() and re.search(r"\d[.,]?$", before)):
                return excerpt(text, *match.span())
        return None


def _unvarying(number: str) -> str:
    """All from its last three whole digits on, where no thousands separator can stand."""
    whole, point, fraction = number.partition(".")
    return whole.rpartition(",")[2][-3:] + point + fraction


def _pattern(piece: str) -> str:
    if not piece[0].isdigit():
        return re.escape(piece)
    whole, point, fraction = piece.partition(".")
    if re.fullmatch(r"\d{1,3}(?:,\d{3})+|\d{4,}", whole):
        whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", "[, ]?", whole.replace(",", ""))
    return rf"{whole}{re.escape(point + fraction)}(?!\d|\.0*[1-9])"
