"""A record that is missing from a list which the brief wants whole."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from handspan_evals.evidence.key_findings import asks
from handspan_evals.evidence.key_findings.review import DEALT_WITH, GRAVE, Review, key_finding
from handspan_evals.evidence.numerals import spelled
from handspan_evals.evidence.records import Record, figures_in, is_header
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.topics import meanings

_NOT_A_USE = re.compile(
    r":\d+[:-]\s*(?:#|//|\*|/\*|--|import |from \S+ import|def |class |func |function )"
    r"|\.(?:md|rst|txt):|test|changelog|vendor/|node_modules"
)
_SWITCH = re.compile(
    r"\b(?:no|not|none|false|null|true|yes)\b|(?<![\w.,:-])0(?![\w.:])|(?<=\":)0\b"
)


def list_members(review: Review) -> Iterator[KeyFinding]:
    cue = asks.FOR_ALL.search(review.request, review.handoff.language)
    if cue is None or asks.FOR_SOME.search(review.request):
        return
    wanted = meanings(
        re.split(r"[.,;:]| (?:in|from|for|of|on|and|so) ", review.request[cue.end() :])[0]
    )
    for source, members in review.lists:
        for record, kept in _List(review, members).judge(wanted):
            yield key_finding(source, record.start, record.end, kept=kept)


def odd_ones_out(review: Review) -> Iterator[KeyFinding]:
    """A record that is graver, or closer to the brief, than the ones reported from its list."""
    narrowing = (asks.FOR_SOME, asks.FOR_WHAT_APPLIES)
    if review.is_english and not any(cue.search(review.request) for cue in narrowing):
        for source, members in review.lists:
            for record in _List(review, members).outranking():
                yield key_finding(source, record.start, record.end, kept=False)


class _List:
    def __init__(self, review: Review, members: Sequence[Record]) -> None:
        self._review, self._members = review, members
        self._held = [member.meanings for member in members]
        self._traits = [_traits(member) for member in members]
        counts = Counter(token for held in self._held for token in held)
        own = [frozenset(t for t in held if counts[t] == 1) - review.asked for held in self._held]
        traces = [review.trace(marks) for marks in own]
        self._kept = [i for i, t in enumerate(traces) if t >= 0.3 or len(own[i] & review.said) > 1]
        self._absent = [i for i, t in enumerate(traces) if own[i] and not t and i not in self._kept]
        if is_header(members[0].text, members[1].text):
            self._absent = [index for index in self._absent if index]

    def judge(self, wanted: frozenset[str]) -> Iterator[tuple[Record, bool]]:
        kept = self._kept
        if not kept or (len(kept) == 1 and not self._was_chosen_by_the_brief(kept[0])):
            return
        alike = [index for index in self._absent if self._is_like(index, kept, wanted)]
        if len(alike) <= len(kept) and not (alike and self._allows_for(len(kept) + len(alike))):
            yield from ((self._members[index], index in kept) for index in sorted(kept + alike))

    def outranking(self) -> Iterator[Record]:
        review, kept = self._review, [self._held[index] for index in self._kept]
        if len(kept) < max(1, len(self._absent)) or asks.AND_MORE.search(review.handoff.folded):
            return
        reported = frozenset().union(*kept)
        chosen_by = frozenset.intersection(*kept) & review.asked
        for index in self._absent:
            held = self._held[index]
            is_first = index == 0 and not any(map(str.isdigit, self._members[0].text))
            new = held - reported - review.said
            if (
                is_first
                or not chosen_by <= held
                or DEALT_WITH.search(self._members[index].text.lower())
            ):
                continue
            if new & GRAVE and (new & review.asked or not asks.FOR_THE_GOOD.search(review.request)):
                yield self._members[index]

    def _was_chosen_by_the_brief(self, index: int) -> bool:
        """It has a word of the brief's that some records lack, and the brief sets no range."""
        request = self._review.request
        if (
            asks.SOME_RANGE.search(request)
            or asks.AT_LEAST.search(request)
            or asks.AT_MOST.search(request)
        ):
            return False
        chosen_by = self._held[index] & self._review.asked
        if self._members[index].shape == "location":
            return bool(asks.FOR_EVERY_ONE.search(request))  # the search has chosen them
        is_prose = self._members[index].shape == "bullet"
        if is_prose or len(self._review.asked - chosen_by - self._review.used) > 1:
            return False  # or it was chosen by the rest of the brief, in other words
        return any(not chosen_by <= held for held in self._held[1:])

    def _is_like(self, index: int, kept: Sequence[int], wanted: frozenset[str]) -> bool:
        """Whether no property of the reported records sets them apart from this one."""
        shared = frozenset.intersection(*(self._traits[at] for at in kept))
        member, request = self._members[index], self._review.request
        if len(kept) == 1:  # all of its words are shared, so only those of the brief can count
            switches = {trait for trait in shared if trait.startswith("switches")}
            chosen_by = self._held[kept[0]] & self._review.asked | switches
            return chosen_by <= self._held[index] | self._traits[index] and bool(
                index or figures_in(member.text) or member.shape.startswith("object")
            )
        if not shared <= self._traits[index]:
            return False
        over = [bool(DEALT_WITH.search(self._members[at].text.lower())) for at in (index, *kept)]
        if over[0] and not any(over[1:]) and asks.FOR_THE_GOOD.search(request):
            return False
        if member.shape == "location" and _NOT_A_USE.search(member.text.lower()):
            return False
        rows = [figures_in(self._members[at].text) for at in (index, *kept)]
        floor, ceiling = bool(asks.AT_LEAST.search(request)), bool(asks.AT_MOST.search(request))
        if floor or ceiling:
            return _lies_among(rows, floor=floor, ceiling=ceiling)
        has_header = 0 not in kept and not figures_in(self._members[0].text)
        data = self._traits[has_header:]
        selects = any(not shared <= traits for traits in data) and len(kept) < len(data) - 1
        all_wanted = bool(wanted) and wanted <= shared | self._review.used
        if asks.SOME_RANGE.search(request) and not all_wanted:
            return _lies_among(rows) and bool(shared & self._review.asked or selects)
        return (
            selects
            or all_wanted
            or bool(shared & wanted)
            or (member.shape == "location" and bool(shared & self._review.asked))
        )

    def _allows_for(self, total: int) -> bool:
        """The handoff gives the full count, or says that it names only some."""
        folded = self._review.handoff.folded
        count = "|".join([str(total), "-".join(spelled(float(total)))])
        return bool(
            re.search(rf"(?<![\w.:/-])(?:{count}) [a-z]", folded) or asks.AND_MORE.search(folded)
        )


def _traits(record: Record) -> frozenset[str]:
    """What a choice among records could rest on: words, switches, and which cells are filled."""
    text = record.text.lower()
    traits = {token for token in record.meanings if token.isalpha()}
    if not record.shape.startswith(("lead", "coded", "bullet", "location")):
        traits.add(f"switches {_SWITCH.findall(text)}")
    if record.shape == "columns":
        traits.add(f"cells {len(re.findall(' {2,}', text.strip()))}")
    return frozenset(traits)


def _lies_among(
    rows: Sequence[Sequence[float]], *, floor: bool = True, ceiling: bool = True
) -> bool:
    """Whether the first row passes any threshold that the others do."""
    if len({len(row) for row in rows}) > 1 or not rows[0]:
        return False
    return all(
        (not floor or min(rest) <= value) and (not ceiling or value <= max(rest))
        for value, *rest in zip(*rows, strict=True)
    )
