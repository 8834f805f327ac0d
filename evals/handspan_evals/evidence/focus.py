"""The passages of a long input that a handoff or a brief is about.

In 100 KB of log lines almost every small number occurs, and any other can be derived. So only two
kinds of passage count in full: lines that stand out from the bulk, and those with words or values
that are rare there and that the agents used.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.inputs import Source
from handspan_evals.evidence.text import Range, find_token, find_word, line_around

_BLOCK = 200
_RARE = 12  # occurrences
_MAX_PASSAGES = 12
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
    weights: Counter[Range] = Counter()
    for anchor in sorted(anchors, key=lambda anchor: (-len(anchor), anchor))[:_MAX_ANCHORS]:
        if _can_anchor(anchor) and (places := _places(folded, anchor)):
            for passage in sorted({_passage(source, place) for place in places}):
                weights[passage] += _RARE // len(places)
    best = weights.most_common(_MAX_PASSAGES)
    chosen = [passage for passage, weight in best if weight * 4 >= best[0][1]]
    ranges: list[Range] = []
    for start, end in sorted([*chosen, *source.odd_lines]):
        if ranges and start <= ranges[-1][1] + 1:
            start, previous_end = ranges.pop()
            end = max(end, previous_end)
        ranges.append((start, end))
    return Focus(tuple(ranges))


def _can_anchor(token: str) -> bool:
    """A short number would only find the coincidence that is to be ruled out."""
    if len(token) > _BLOCK:
        return False
    if token.replace(".", "").isdigit():
        return len(token.replace(".", "").strip("0")) >= 5
    return len(token) >= (4 if token.isascii() else 2)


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


def _passage(source: Source, place: int) -> Range:
    """In bulk, the line alone. Elsewhere a block of text with its neighbours, in whole lines."""
    folded = source.folded
    if source.odd_lines:
        return line_around(folded, place, place, _BLOCK)
    start = max(0, (place // _BLOCK - 1) * _BLOCK)
    return line_around(folded, start, min(len(folded), start + 3 * _BLOCK), _BLOCK // 2)
