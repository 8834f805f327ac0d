"""Just enough reading of English for a join. The evals read text far more closely."""

from __future__ import annotations

import re

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[:=]")
_FILLER = {"a", "an", "the", "of", "in", "on", "at", "to", "for", "and", ":", "="}
_FILLER |= {"is", "are", "was", "were", "do", "does", "did"}
_NEGATIONS = frozenset(("not", "no", "never"))
# Besides verbs that end in -s or -ed. After any other word a number is a name, as in "shard 2".
_BEFORE_A_VALUE = _FILLER | {"about", "after", "by", "found", "got", "had", "have", "only", "took"}


def stems(text: str) -> list[str]:
    return [_stem(word) for word in _words(text) if word not in _FILLER]


def mentions(text: str, topic: str) -> bool:
    return topic.casefold() in text.casefold() or set(stems(topic) or [""]) <= set(stems(text))


def frame_of(claim: str) -> tuple[tuple[str, ...], tuple[object, ...]]:
    """What a claim is about, and what it says of that: its values, and whether it is denied."""
    words = _words(claim)
    frame: list[str] = []
    values: list[object] = [not _NEGATIONS.isdisjoint(words)]
    for before, word in zip(["=", *words], words, strict=False):
        if word[0].isdigit() and (before in _BEFORE_A_VALUE or before.endswith(("s", "ed"))):
            frame.append("#")
            values.append(re.sub(r",|\.0+$", "", word))
        elif word not in _FILLER and word not in _NEGATIONS:
            frame.append(_stem(word))
    return tuple(frame), tuple(values)


def _words(text: str) -> list[str]:
    text = re.sub(r"\bcan(?:not|['’]t)\b", "can not", text.casefold())
    return _WORD.findall(re.sub(r"n['’]t\b", " not", text))


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word)
