"""The signs that two siblings' values, or two of their statements, are at odds about one thing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from handspan_evals.evidence.conflicts.parent import Parent
from handspan_evals.evidence.conflicts.reports import (
    OPPOSITES,
    Clause,
    Report,
    Value,
    are_equal,
    subject_of,
)
from handspan_evals.evidence.conflicts.sameness import differences, were_asked_about_others
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.results import Conflict
from handspan_evals.evidence.text import values
from handspan_evals.evidence.weighing import Signs

_CONDITIONAL = re.compile(r"\W*(?:with|without|after|before|if|once|when|including|excluding)\b")
_WITH = re.compile(r"\b(?:with|after|incl(?:uding|\.)?) (?:[\d.%]+ )?(\w{3,})")
_WITHOUT = re.compile(r"\b(?:without|before|plus|ex(?:cl(?:uding|\.)?)?) (?:[\d.%]+ )?(\w{3,})")
_PER = re.compile(
    r"\b(?:per|an?|each|every) (day|week|month|year|hour|night|head|person|unit)|/(\w+)"
)
_ZONE = re.compile(
    r"\b(?:utc|gmt|[cemp][sd]?t|ces?t|[bij]st|eastern|pacific|central|local)\b|\w+(?= time\b)"
)
_PAST = Cue("was|were|had|used to|previous~|earlier|then|last|ago|old|original~|planned|budget~")
_COMPARES = Cue("compare~?|versus|vs|each|both|cheaper|which|change~?|trend|or")
_RULE = "conflicting-handoffs"


class Pairing:
    """Two siblings' handoffs, under their parent."""

    def __init__(self, a: Report, b: Report, parent: Parent) -> None:
        self._a, self._b, self._parent = a, b, parent

    def suspicions(self) -> Iterator[tuple[Conflict, Signs]]:
        for measure, own in self._a.by_measure.items():
            for x, y in product(own, self._b.by_measure.get(measure, ())):
                if self._may_be_at_odds(x, y):
                    signs = self._of_values(x, y) | self._of_the_pair
                    yield self._conflict(x, y, x.setting & y.setting), signs
        for first, second in product(self._a.clauses, self._b.clauses):
            may_differ = first.is_negated != second.is_negated or (first.states and second.states)
            if may_differ and _are_opposed(first, second):
                signs = self._of_clauses(first, second) | self._of_the_pair
                yield self._conflict(first, second, first.subject & second.subject), signs

    def _conflict(self, x: Value | Clause, y: Value | Clause, shared: frozenset[str]) -> Conflict:
        return Conflict(
            subject=_named(x.sentence, shared),
            run_ids=(self._a.run_id, self._b.run_id),
            values=(x.text, y.text),
            sentences=(x.sentence, y.sentence),
        )

    def _may_be_at_odds(self, x: Value, y: Value) -> bool:
        """They have a word in common, and neither the siblings nor their parent give both."""
        a, b = self._a, self._b
        are_alone, common = x.is_the_answer and y.is_the_answer, len(x.nearby & y.nearby)
        fewer = min(len(x.nearby), len(y.nearby))
        if not are_alone and 6 * common < max(1, fewer):
            return False
        used = self._parent.repeats(x) + self._parent.repeats(y)
        if used == 2:
            return False
        if not used and (3 * common < max(4, fewer) or len(x.clause & y.clause) < 2):
            return False  # with no word from the parent, they must be plainly of one thing
        if not (are_alone or x.clause & y.setting or y.clause & x.setting):
            return False
        if _are_in_two_zones(x, y) or _are_with_and_without(x, y):
            return False
        return not (b.holds(x.mention) or a.holds(y.mention)) or _fill_one_blank(x, y)

    def _of_values(self, x: Value, y: Value) -> Signs:
        a, b, parent = self._a, self._b, self._parent
        shared = x.clause & y.clause
        telling = {token for token in shared - (a.names & b.names) if token.isalpha()}
        used = [value for value in (x, y) if parent.repeats(value)]
        first, second = (" ".join(value.around).lower() for value in (x, y))
        ratio = _ratio(x, y)
        in_favour = {
            "words in common": min(1, len(telling) / 3),
            "one's words are all in the other": bool(shared) and shared in (x.clause, y.clause),
            "one's result labels it in the other's words": bool(
                x.origin & y.clause or y.origin & x.clause
            ),
            "of a size": ratio is not None and ratio < 2,
            "the parent took one": bool(used),
        }
        against = {
            "nothing but a name in common": not telling,
            "an id": x.measure == "id",
            "a time of day": x.measure == "time",
            "of another size": ratio is not None and ratio > 4,
            "among many of their kind": min(
                1, len(a.by_measure[x.measure]) * len(b.by_measure[x.measure]) / 12
            ),
            "one is under a condition": bool(_CONDITIONAL.match(x.sentence.lower()))
            != bool(_CONDITIONAL.match(y.sentence.lower())),
            "one is of the past": bool(_PAST.search(first)) != bool(_PAST.search(second)),
            "for different periods": _PER.findall(first) != _PER.findall(second),
            "one follows from the other": self._follows(x, y),
            "the parent doubts it": any(map(parent.doubts, used)),
        }
        against |= differences(a, " ".join(x.around), b, " ".join(y.around))
        return Signs(_RULE, in_favour, against)

    def _of_clauses(self, x: Clause, y: Clause) -> Signs:
        shared = x.subject & y.subject
        in_favour = {
            "opposite states": bool(x.states and y.states and x.is_negated == y.is_negated),
            "one denies the other's state": bool(x.states & y.states),
            "one denies the other's deed": bool(x.deed) and x.deed == y.deed,
            "one denies the other's words": x.is_negated != y.is_negated
            and (x.denied or y.denied) <= shared,
            "statements about one id": x.id is not None and x.id == y.id,
            "statements with words in common": min(1, len(shared) / 3),
            "statements that are mostly alike": len(shared) / max(1, len(x.subject | y.subject)),
        }
        against = differences(self._a, x.without_states, self._b, y.without_states)
        return Signs(_RULE, in_favour, against)

    @cached_property
    def _of_the_pair(self) -> Signs:
        a, b, parent = self._a, self._b, self._parent
        common = len(a.everything & b.everything) / max(1, len(a.everything | b.everything))
        fans_out = were_asked_about_others(a, b, f"{parent.task.lower()} {parent.said.folded}")
        ids = [{name for name in report.names if not name.isalpha()} for report in (a, b)]
        against = {
            "a fan-out": fans_out,
            "a fan-out over items": fans_out and not (ids[0] and ids[0] == ids[1]),
            "the task compares things": bool(_COMPARES.search(parent.task.lower())),
            "the parent may have noticed": parent.may_have_noticed,
            "the parent has a reservation": parent.draws_a_contrast,
        }
        return Signs(_RULE, {"the handoffs have much in common": min(1, 2 * common)}, against)

    def _follows(self, x: Value, y: Value) -> bool:
        """Another figure is their difference, sum or ratio, as a part is to its whole."""
        if not (x.mention.readings and y.mention.readings):
            return False
        low, high = sorted(value.mention.readings[0].value for value in (x, y))
        links = {high - low, high + low, high / low if low else 0} - {low, 2, 3}
        is_a_complement = x.measure.startswith("share") and abs(high + low - 100) < 1e-6
        return is_a_complement or any(
            abs(link - figure) <= link / 200 for link in links for figure in self._figures
        )

    @cached_property
    def _figures(self) -> list[float]:
        reports = (self._a, self._b, self._parent.report)
        return [m.readings[0].value for report in reports for m in report.figures if m.readings]


def _are_opposed(x: Clause, y: Clause) -> bool:
    """One says that something is so, and the other that it is not."""
    is_negated = x.is_negated != y.is_negated
    if any(frozenset(states) in OPPOSITES for states in product(x.states, y.states)):
        return not is_negated and not x.states & y.states
    return (
        is_negated
        and 4 * len(x.starts & y.starts) >= max(1, min(len(x.starts), len(y.starts)))
        and bool((x.denied or y.denied) & x.subject & y.subject)
    )


def _fill_one_blank(x: Value, y: Value) -> bool:
    """Both say "the primary of the cluster is", and each names the other's value as the standby."""
    frame = x.around[0].lower()
    is_one_frame = frame == y.around[0].lower() and frame.endswith(" is ") and len(x.clause) > 1
    return is_one_frame and x.measure != "name" and not are_equal(x.mention, y.mention)


def _ratio(x: Value, y: Value) -> float | None:
    if not (x.mention.readings and y.mention.readings):
        return None
    low, high = sorted(
        m.readings[0].value * (m.unit.factor if m.unit else 1) for m in (x.mention, y.mention)
    )
    return high / max(low, 1e-9)


def _are_in_two_zones(x: Value, y: Value) -> bool:
    if x.measure not in ("time", "date"):
        return False
    first, second = (_ZONE.findall(value.sentence.lower()) for value in (x, y))
    gaps = (a - b for a, b in product(x.mention.minutes, y.mention.minutes))
    return bool(first and second) and first != second and all(gap % 15 == 0 for gap in gaps)


def _are_with_and_without(x: Value, y: Value) -> bool:
    """One is "before VAT" and the other "including VAT"."""
    first, second = (" ".join(value.around).lower() for value in (x, y))
    return any(
        not set(_WITHOUT.findall(one)).isdisjoint(_WITH.findall(other))
        for one, other in ((first, second), (second, first))
    )


def _named(sentence: str, shared: frozenset[str]) -> str:
    found = re.findall(r"[\w-]+", sentence.lower())
    return " ".join([word for word in found if subject_of(word) & shared and not values(word)][:4])
