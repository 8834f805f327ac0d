"""How much of a text survived its way up, whatever was wrapped around it."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from handspan_evals.evidence.text import terms, words

_ESCAPE = re.compile(r"\\{1,8}(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt])")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_LETTER = re.compile(r"[^\W_]")
_MARKER = re.compile(
    r"…|\.\.\.|\b(?:truncated|omitted|elided|snip(?:ped)?|trimmed|clipped"
    r"|showing (?:only )?(?:the )?(?:end|last|first|start))\b",
    re.I,
)
# What follows a cut: the end, a marker, a new line, or the close of an envelope.
_AFTER_A_CUT = re.compile(r"""[^\w\n]{0,6}?(?:$|\n|…|\.\.\.|["'<\[(}])""")
_REASONING = re.compile(r"(?:final answer|</think\w*|</reasoning|<answer)\W*$", re.I)
_MID_SENTENCE = re.compile(r",? [a-z]")
_FENCE_OR_TAG = re.compile(r"```\w*|</?\w+>|\b[A-Z_]{4,}\W*$")  # the last is a stop word

_ENOUGH_TO_RECOGNISE = 12  # letters
_SEAM = 60  # characters


@dataclass(frozen=True)
class Cut:
    share: float  # of the letters and digits that arrived
    lost: str
    certain: bool  # cut off at a size, where an excerpt may have been chosen on purpose


def holds(text: str, part: str) -> bool:
    """Whether `text` has all of `part`, apart from spacing, punctuation and escapes."""
    return part in text or _letters(_unescape(part)) in _letters(_unescape(text))


def share_of_words(produced: str, received: str) -> float:
    """In any order, so that JSON that was written out anew counts as whole."""
    wanted = _bag(_unescape(produced))
    return (wanted & _bag(_unescape(received))).total() / wanted.total() if wanted else 1.0


def find_cut(produced: str, received: str) -> Cut | None:
    """The part of `produced` that `received` lacks, if it is a verbatim piece and no rewording."""
    produced, received = _unescape(produced), _unescape(received)
    if _bag(_FENCE_OR_TAG.sub(" ", produced)) <= _bag(received):
        return None  # all of it arrived, in another order
    whole, got = _letters(produced), _letters(received)
    head = _longest(len(whole), lambda size: whole[:size] in got)
    if head < min(_ENOUGH_TO_RECOGNISE, len(got)):
        head = 0
    head_end = got.find(whole[:head]) + head
    tail = _longest(len(whole) - head, lambda size: whole[len(whole) - size :] in got[head_end:])
    if tail < _ENOUGH_TO_RECOGNISE:
        tail = 0
    if not head and not tail:
        return _excerpt(produced, whole, got)
    tail_start = got.rfind(whole[len(whole) - tail :])
    lost_end = _offset_after(produced, len(whole) - tail)
    lost = produced[_offset_after(produced, head) : lost_end]
    # What stands in its place: nothing, a marker, the rest of an envelope, or other words for it.
    instead_end = _offset_after(received, tail_start + 1) if tail else None
    instead = received[_offset_after(received, head_end) : instead_end]
    if not _is_lost(lost, produced, received) or _rewords(instead, lost):
        return None
    cut = Cut((head + tail) / len(whole), lost.strip(), certain=True)
    # Where the text after a cut starts like the lost text, the marker is before the seam found.
    seam = received[: _offset_after(received, head_end)][-_SEAM:]
    is_marked = _MARKER.search(instead) or (_MARKER.search(seam) and not _MARKER.search(produced))
    if is_marked or (head and _AFTER_A_CUT.match(instead)):
        return cut
    if head or tail_start or _REASONING.search(lost[-40:]):
        return None
    if produced[lost_end : lost_end + 1].isalnum():
        return cut
    if _MID_SENTENCE.match(produced, lost_end):
        return replace(cut, certain=False)
    return _excerpt(produced, whole, got)


def _rewords(text: str, passage: str) -> bool:
    said = terms(text)
    shared = said & terms(passage)
    return len(shared) >= 2 and len(shared) >= len(said) / 3


def _excerpt(produced: str, whole: str, got: str) -> Cut | None:
    """A piece from the middle or the end, and less than half of the text."""
    at = whole.find(got)
    if at < 0 or len(got) < _ENOUGH_TO_RECOGNISE or len(got) > len(whole) / 2:
        return None
    before = produced[: _offset_after(produced, at)]
    after = produced[_offset_after(produced, at + len(got)) :]
    if _REASONING.search(before[-40:]):
        return None
    return Cut(len(got) / len(whole), max(before, after, key=len).strip(), certain=False)


def _is_lost(passage: str, produced: str, received: str) -> bool:
    """False where the passage is mere wrapping, or its words arrived in another order."""
    passage_words = _bag(_FENCE_OR_TAG.sub(" ", passage)).total()
    absent = (_bag(produced) - _bag(received)).total()
    return passage_words > 0 and absent >= passage_words / 2


def _longest(limit: int, fits: Callable[[int], bool]) -> int:
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def _offset_after(text: str, letters: int) -> int:
    """Where the first `letters` letters and digits end."""
    found = zip(range(letters), _LETTER.finditer(text), strict=False)
    return max((match.end() for _, match in found), default=0)


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text)


def _bag(text: str) -> Counter[str]:
    return Counter(words(text) + re.findall(r"\d+", text))


def _unescape(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(lambda m: chr(int(c, 16)) if (c := m[1] or m[2]) else "\n", text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return html.unescape(text) if "&" in text else text
