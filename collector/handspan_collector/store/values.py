"""Attribute values as JSON in which each long text is a hash, so that a trace holds it once.

Short strings, numbers, booleans, null and lists stand for themselves. Every object is a tag:

    {"text": HASH}                            a long string
    {"join": [HASH, ...]}                     a long string, in pieces that others may share
    {"array": [HASH, ...], "separator": ","}  a `JsonArray`
    {"bytes": STRING}                         base64, itself packed
    {"float": "nan"}                          also "inf" and "-inf"
    {"map": {KEY: VALUE}}

All of this is part of the stored format. So are the sizes and the places to cut: a resent span is
known by the digest of its packed form.
"""

from __future__ import annotations

import math
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from handspan_collector.model.raw import Attributes, JsonArray, Value

_LONG = 96
_WORTH_CUTTING = 4096
_SHORTEST_PIECE = 512
# Where one message may end and the next begin, best first: in JSON, in a repr, in a plain prompt.
_SEAMS = ("},{", "}, {", "},\n", "), ", "\n\n", "\\n\\n", "\n", "\\n", '", "', '","')
_MANY_PIECES = 16

_from_json = msgspec.json.Decoder().decode


class Packer:
    """Packs values of one trace, and collects in `fresh` the texts that `stored` lacks."""

    def __init__(self, stored: set[int]) -> None:
        self.fresh: dict[int, str] = {}
        self._stored = stored
        self._hashes: dict[str, int] = {}
        self._tags: dict[str, object] = {}

    def attributes(self, attributes: Attributes) -> dict[str, object]:
        # The hottest loop of the store, so the commonest cases make no call.
        packed: dict[str, object] = dict(attributes)
        tags = self._tags
        for key, value in attributes.items():
            if type(value) is str:
                if len(value) >= _LONG:
                    packed[key] = tags.get(value) or self._string(value)
            elif type(value) is not int:
                packed[key] = self.value(value)
        return packed

    def value(self, value: Value) -> object:
        if isinstance(value, JsonArray):
            known = self._hashes.get
            items = [known(item) or self._hash(item) for item in value.items]
            return {"array": items, "separator": value.separator}
        if isinstance(value, str):
            return value if len(value) < _LONG else self._tags.get(value) or self._string(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {"map": self.attributes(value)}
        if isinstance(value, bytes):
            return {"bytes": self.value(b64encode(value).decode())}
        return value

    def _string(self, text: str) -> object:
        seam = _seam_in(text) if len(text) >= _WORTH_CUTTING else None
        tag: object
        if seam is None:
            tag = {"text": self._hash(text)}
        else:
            tag = {"join": [self._hash(piece) for piece in _pieces(text, seam)]}
        self._tags[text] = tag
        return tag

    def _hash(self, text: str) -> int:
        digest = xxh3_64_intdigest(text.encode())
        if digest not in self._stored:
            self.fresh[digest] = text
        self._hashes[text] = digest
        return digest


class InlinePacker(Packer):
    """For log records of no trace. They are deleted one by one, so they share no text."""

    def __init__(self) -> None:
        super().__init__(set())

    def value(self, value: Value) -> object:
        if isinstance(value, JsonArray):
            return {"array": value.items, "separator": value.separator}
        return super().value(value)

    def _string(self, text: str) -> object:
        return text


def _seam_in(text: str) -> str | None:
    """The best kind that goes on into the second half of the text, else the best that it has."""
    seams = [seam for seam in _SEAMS if seam[0] in text]  # one character is found far faster
    for start in (len(text) // 2, 0):
        for seam in seams:
            if text.find(seam, start) >= 0:
                return seam
    return None


def _pieces(text: str, seam: str) -> Iterator[str]:
    """Cuts depend on the content alone, so a history that grows keeps its earlier pieces."""
    start = 0
    while (end := text.find(seam, start + _SHORTEST_PIECE)) >= 0:
        yield text[start : end + 1]
        start = end + 1
    yield text[start:]


class Unpacker:
    """Unpacks values of one trace. Equal strings come back as one object."""

    def __init__(self, texts: Mapping[int, str]) -> None:
        self._texts = texts
        self._shared: dict[str, str] = {}
        self._joined: dict[tuple[int, ...], str] = {}

    def attributes_of_record(self, text: str) -> Attributes:
        """From JSON. Strings in many pieces stay in pieces until they are asked for."""
        packed = _from_json(text)
        if '{"join":' not in text:
            return self.attributes(packed)
        pieces = {
            key: tuple(self._texts[piece] for piece in value["join"])
            for key, value in packed.items()
            if type(value) is dict and len(value.get("join", ())) >= _MANY_PIECES
        }
        values = self.attributes(packed | dict.fromkeys(pieces))
        return _JoinedOnUse(values, pieces) if pieces else values

    def attributes(self, packed: dict[str, Any]) -> dict[str, Value]:
        share, unpack = self._shared.setdefault, self.value
        return {
            share(key, key): share(value, value) if type(value) is str else unpack(value)
            for key, value in packed.items()
        }

    def value(self, packed: Any) -> Value:
        if type(packed) is not dict:
            if type(packed) is list:
                return [self.value(item) for item in packed]
            plain: Value = packed
            return plain
        texts = self._texts
        if "text" in packed:
            return texts[packed["text"]]
        if "array" in packed:
            items = [item if type(item) is str else texts[item] for item in packed["array"]]
            return JsonArray(tuple(items), packed["separator"])
        if "join" in packed:
            pieces = tuple(packed["join"])
            if pieces not in self._joined:
                self._joined[pieces] = "".join([texts[piece] for piece in pieces])
            return self._joined[pieces]
        if "map" in packed:
            return self.attributes(packed["map"])
        if "bytes" in packed:
            return b64decode(str(self.value(packed["bytes"])))
        return float(packed["float"])


class _JoinedOnUse(Mapping[str, Value]):
    """If each span kept its request body whole, a run's memory would grow with its square."""

    __slots__ = ("_pieces", "_values")

    def __init__(self, values: dict[str, Value], pieces: dict[str, tuple[str, ...]]) -> None:
        self._values, self._pieces = values, pieces

    def __getitem__(self, key: str) -> Value:
        return "".join(self._pieces[key]) if key in self._pieces else self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))


def readable(value: Value) -> object:
    """A value as JSON for people to query: a `JsonArray` is the string that was sent."""
    if isinstance(value, dict):
        return {key: readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [readable(item) for item in value]
    if isinstance(value, JsonArray) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return b64encode(value).decode() if isinstance(value, bytes) else value
