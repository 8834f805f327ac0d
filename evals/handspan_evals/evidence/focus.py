"""The passages of a long input that a handoff or a brief is about.

In 100 KB of log lines almost every small number occurs, and any other can be derived. So only the
passages around words and values that are rare there, and that the agents used, count in full.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from handspan_evals.evidence.inputs import Source
from handspan_evals.evidence.text import Range, find_token, find_word

SHORT = 4000  # a source of at most this many characters is read whole
_BLOCK = 200
_RARE = 12  # occurrences
_MAX_BLOCKS = 8
_MAX_ANCHORS = 200


@dataclass(frozen=True, slots=True)
class Focus:
    ranges: tuple[Range, ...]

    def __contains__(self, offset: int) -> bool:
        index = bisect_right(self.ranges, offset, key=lambda passage: passage[0])
        return index > 0 and offset < self.ranges[index - 1][1]


def focus_on(source: Source, anchors: Iterable[str]) -> Focus:
    """`anchors` are stems and value tokens."""
    folded = source.folded
    if len(folded) <= SHORT:
        return Focus(((0, len(folded)),))
    weights: Counter[int] = Counter()
    for anchor in sorted(anchors, key=lambda anchor: (-len(anchor), anchor))[:_MAX_ANCHORS]:
        if len(anchor) >= (4 if anchor.isascii() else 2) and (places := _places(folded, anchor)):
            for block in {place // _BLOCK for place in places}:
                weights[block] += _RARE // len(places)
    best = weights.most_common(_MAX_BLOCKS)
    blocks = sorted(block for block, weight in best if weight * 4 >= best[0][1])
    ranges: list[Range] = []
    for block in blocks:
        start, end = _whole_lines(folded, (block - 1) * _BLOCK, (block + 2) * _BLOCK)
        if ranges and start <= ranges[-1][1]:
            start = ranges.pop()[0]
        ranges.append((start, end))
    return Focus(tuple(ranges))


def _places(folded: str, anchor: str) -> list[int]:
    """Where a rare anchor occurs; nothing for a common one."""
    find = find_word if anchor.isalpha() else find_token
    places: list[int] = []
    at = find(folded, anchor, 0)
    while at >= 0:
        if len(places) == _RARE:
            return []
        places.append(at)
        at = find(folded, anchor, at + 1)
    return places


def _whole_lines(folded: str, start: int, end: int) -> Range:
    start, end = max(0, start), min(len(folded), end)
    before = folded.rfind("\n", max(0, start - _BLOCK), start)
    after = folded.find("\n", end, end + _BLOCK)
    return (start if before < 0 else before + 1), (end if after < 0 else after)
