"""A sibling's handoff, as values with the words that say what each is of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.languages import FUNCTION_WORDS
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.numerals import Reading, measure
from handspan_evals.evidence.results import Claim, ClaimKind
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import stems, terms, words
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS, TEMPERATURE, conversions

CLAUSE_END = re.compile(r"[;:] |, (?!\d{4})| and | but | so | while | - |—|[，；]")

_CLAUSES = re.compile(rf'(?<!")(?:{CLAUSE_END.pattern})')  # a key stays with its value

# Where a value comes from is not what it is of.
_SOURCE = re.compile(
    r"^\W*(?:\w+[ '-]){1,4}?(?:says?|shows?|lists?|reports?|counts?|gives?|puts?|records?"
    r"|states?|has)\b"
    r"|\b(?:according to|per|based on|from|in|using|via) (?:the|our) (?:[\w-]+ ?){1,2}"
    r"|\b(?:according to|laut|selon|según) \w+|\([^()]*\)"
)
_LIGHT = terms(
    """total totalled come cost run stay take took last show say list report count give find found
    currently current approximately around roughly now stand set use amount number figure value
    get check look read"""
)
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\b[A-Za-z]{1,12}-?\d[\w-]*|\b[A-Z]{1,2}\b|#\d+")
_NAME = re.compile(r'(?:(?<=[a-z:,] )|(?<=": "))[A-Z][a-z]+(?: [A-Z][a-z]+){0,2}\b')
_SPELLED = re.compile(rf"\b(?:{'|'.join(NUMBER_WORDS)})(?=[ -](?!of )[a-z])")
_DAYS_AND_MONTHS = re.compile(
    r"\w+days?|january|february|march|april|may|june|july|august|september|october|november|december"
)
OPPOSITES = frozenset(
    frozenset(pair.split("/"))
    for pair in re.findall(
        r"\S+",
        """enabled/disabled active/inactive valid/expired valid/invalid open/closed paid/unpaid
        approved/rejected available/unavailable passed/failed passing/failing allowed/prohibited
        supported/unsupported compatible/incompatible encrypted/unencrypted healthy/unhealthy
        refundable/non-refundable public/private signed/unsigned covered/excluded
        active/cancelled active/canceled active/suspended active/expired confirmed/cancelled
        approved/denied approved/pending paid/overdue paid/outstanding running/stopped
        online/offline on/off released/held green/red passed/red granted/pending granted/refused
        left/right locked/unlocked settled/unpaid delivered/lost vacant/occupied""",
    )
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b|\bnon-|\bout of (?=stock)|: false")
_PERFECT = re.compile(
    r"\b(?:has|was)(?: not|n't| never)?(?: yet| been| already)* ([a-z]+ed|paid|sent)\b"
)
_ID = re.compile(
    r"(?<![\w-])(?:[a-z\d]{1,8}-\d{3,12}|[a-z]{2,8}-[a-z]\d{1,4}|[a-z]{1,4}\d{3,12}|#\d{3,12}|\d{3,12}-[a-z]{2,4}(?<!-day))\b"
)
_UP_OR_DOWN = re.compile(r"\bis (up|down)(?:\.?$| (?:right )?now| and running)")
_STATES = frozenset().union(*OPPOSITES)
_STATE = re.compile(r"(?!(?:on|off|left|right) \w)\b[a-z-]+")
_WORD = re.compile("[a-z]+")
_MAX_VALUES = 40
_MAX_TEXT = 4000


def without_sources(text: str) -> str:
    return _SOURCE.sub(" ", text.lower())


def subject_of(text: str, *, with_sources: bool = False) -> frozenset[str]:
    """Short stems, so that "employs" meets "employees"."""
    text = _without_homonyms(text if with_sources else without_sources(text))
    return frozenset(t[:5] if t.isalpha() else t for t in meanings(text) - _LIGHT)


def _without_homonyms(text: str) -> str:
    """The stem of "founded" is a light word."""
    return re.sub(r"\b[Ff]ounded\b", "established", text) if "ounded" in text else text


def proper_names(text: str) -> list[str]:
    """Capitalised words within a sentence, and codes. Acronyms mostly name the system asked."""
    return [name.lower() for name in _PROPER_NAME.findall(text[:_MAX_TEXT])]


def names_in(text: str) -> frozenset[str]:
    return subject_of(" ".join(proper_names(text)), with_sources=True)


@dataclass(frozen=True, eq=False)
class Report:
    run_id: str
    brief: str
    statement: Statement
    mentions: Sequence[Mention]
    claims: Sequence[Claim] = ()

    @cached_property
    def asked(self) -> frozenset[str]:
        return subject_of(self.brief[:_MAX_TEXT], with_sources=True)

    @cached_property
    def names(self) -> frozenset[str]:
        """In its brief."""
        return names_in(self.brief)

    @cached_property
    def everything(self) -> frozenset[str]:
        return self.asked | subject_of(self.statement.text[:_MAX_TEXT], with_sources=True)

    @cached_property
    def values(self) -> list[Value]:
        names = [
            Mention(ClaimKind.NAME, *match.span(), match[0].lower())
            for match in _NAME.finditer(self.statement.text, 0, _MAX_TEXT)
            if not _DAYS_AND_MONTHS.fullmatch(match[0].lower())
        ]
        mentions = [*self.figures[:_MAX_VALUES], *names[:_MAX_VALUES]]
        return [Value(self, m, kind) for m in mentions if (kind := _measure(m))]

    @cached_property
    def figures(self) -> list[Mention]:
        """Its mentions, and the numbers that it spells."""
        folded = self.statement.folded
        spelled = []
        for match in _SPELLED.finditer(folded, 0, _MAX_TEXT):
            _, unit, end = measure(folded, *match.span())
            if unit is not None or match[0] != "one":
                reading = Reading(NUMBER_WORDS[match[0]], 1)
                spelled.append(
                    Mention(ClaimKind.NUMBER, match.start(), end, match[0], (reading,), 1, unit)
                )
        return [*self.mentions, *spelled]

    @cached_property
    def by_measure(self) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for value in self.values:
            found.setdefault(value.measure, []).append(value)
        return found

    @cached_property
    def sources(self) -> dict[int, str]:
        """By a claim's offset, the line that bears it out."""
        return {claim.start: claim.source.quote for claim in self.claims if claim.source}

    @cached_property
    def clauses(self) -> list[Clause]:
        return [
            Clause(clause.strip(), self.statement.folded[start : min(end, start + 400)])
            for start, end in self.statement.sentences[:_MAX_VALUES]
            for clause in _CLAUSES.split(self.statement.text[start : min(end, start + 400)])
        ]

    def holds(self, value: Mention) -> bool:
        if value.kind is ClaimKind.NAME:
            return value.token.split()[-1] in self.statement.folded
        return any(are_equal(value, mention) for mention in self.figures)


class Clause:
    def __init__(self, text: str, sentence: str) -> None:
        folded = text.lower()
        self._sentence = sentence
        self.text = self.sentence = text
        self.states = _STATES.intersection(_STATE.findall(folded))
        if running := _UP_OR_DOWN.search(folded):
            self.states |= {"online" if running[1] == "up" else "offline"}
        self.is_negated = bool(_NEGATION.search(folded))

    @cached_property
    def starts(self) -> frozenset[str]:
        return _starts(self.text.lower())

    @cached_property
    def subject(self) -> frozenset[str]:
        return subject_of(self.text)

    @cached_property
    def denied(self) -> frozenset[str]:
        """The words that its negation governs, or the key of a field that is false."""
        folded = self.text.lower()
        if (negation := _NEGATION.search(folded)) is None:
            return frozenset()
        governed = (
            folded if negation[0] == ": false" else " ".join(folded[negation.end() :].split()[:3])
        )
        return subject_of(governed.removesuffix("false,"))

    @cached_property
    def id(self) -> str | None:
        """Of the one thing that its sentence is about."""
        ids = set(_ID.findall(self._sentence))
        return ids.pop() if len(ids) == 1 else None

    @cached_property
    def deed(self) -> str | None:
        """What has happened to it, or has not, as in "has not shipped"."""
        done = _PERFECT.search(self.text.lower())
        return done[1] if done else None

    @property
    def without_states(self) -> str:
        return " ".join(
            word for word in self.text.split() if word.strip(".").lower() not in _STATES
        )


@dataclass(frozen=True, eq=False)
class Value:
    report: Report
    mention: Mention
    measure: str  # only values of one measure can conflict

    @property
    def text(self) -> str:
        return self.report.statement.raw[self.mention.start : self.mention.end]

    @property
    def sentence(self) -> str:
        return self.report.statement.raw[slice(*self._sentence)]

    @cached_property
    def nearby(self) -> frozenset[str]:
        return _starts(self.report.statement.folded[slice(*self._sentence)])

    @cached_property
    def around(self) -> tuple[str, str]:
        """Its clause, before and after it."""
        statement, mention = self.report.statement, self.mention
        start, end = self._sentence
        breaks = CLAUSE_END.finditer(statement.folded, start, mention.start)
        low = max((found.end() for found in breaks if found[0] != ": "), default=start)
        stop = CLAUSE_END.search(statement.folded, mention.end, end)
        high = stop.start() if stop else end
        return statement.text[low : mention.start], statement.text[mention.end : high]

    @cached_property
    def clause(self) -> frozenset[str]:
        own = subject_of(" ".join(self.around).replace("( ", " "))
        return own if len(own) > 1 or len(self._rivals_in_sentence) > 1 else self.setting

    @cached_property
    def setting(self) -> frozenset[str]:
        text, (start, end) = self.report.statement.text, self._sentence
        without = f"{text[start : self.mention.start]} {text[self.mention.end : end]}"
        return subject_of(without, with_sources=True)

    @cached_property
    def labels(self) -> tuple[str, str]:
        """The words just before and just after it."""
        before = [
            stem[:5] for stem in stems(_without_homonyms(self.around[0])) if stem not in _LIGHT
        ]
        return "".join(before[-1:]), "".join(stems(self.around[1][:20])[:1])[:5]

    @cached_property
    def origin(self) -> frozenset[str]:
        """The words before it, where a result states it."""
        quote = self.report.sources.get(self.mention.start, "")
        digits = re.search(r"\d+", self.mention.token)
        before = quote.partition(digits[0])[0] if digits and digits[0] in quote else ""
        return frozenset(stem[:5] for stem in stems(before)[-3:])

    @cached_property
    def is_the_answer(self) -> bool:
        """The handoff's one value of its measure is what the brief asked for."""
        return len(self.report.by_measure[self.measure]) == 1

    @property
    def _rivals_in_sentence(self) -> list[Value]:
        start, end = self._sentence
        alike = (value for value in self.report.values if value.measure == self.measure)
        return [value for value in alike if start <= value.mention.start < end]

    @cached_property
    def _sentence(self) -> tuple[int, int]:
        start, end = self.report.statement.sentence_at(self.mention.start)
        return max(start, self.mention.start - 200), min(end, self.mention.end + 200)


def _starts(folded: str) -> frozenset[str]:
    """Of its words: a cheap first test that two texts have any in common."""
    found = _WORD.findall(folded) if folded.isascii() else words(folded)
    return frozenset([word[:3] for word in found if word not in FUNCTION_WORDS])


def _measure(mention: Mention) -> str | None:
    if mention.kind is ClaimKind.NUMBER:
        if mention.unit is not None:
            return f"{mention.unit.dimension} {mention.unit.currency}"
        is_year = mention.token.isdecimal() and 1900 <= mention.readings[0].value <= 2100
        return "year" if is_year else "number"
    if mention.kind is ClaimKind.ID:
        return "number" if re.fullmatch(r"v?\d+(?:\.\d+)+", mention.token) else "id"
    return None if mention.kind in (ClaimKind.PATH, ClaimKind.URL) else mention.kind.value


def are_equal(a: Mention, b: Mention) -> bool:
    """Allowing for rounding, units and a version given in part."""
    if a.days or a.minutes:
        same_day = any(x.matches(y) for x in a.days for y in b.days)
        return same_day or not set(a.minutes).isdisjoint(b.minutes)
    if not (a.readings and b.readings):
        first, second = (f"{m.token.removeprefix('v')}." for m in (a, b))
        return first.startswith(second) or second.startswith(first)
    if a.unit and b.unit and a.unit.dimension == TEMPERATURE and a.unit != b.unit:
        return abs(conversions(a.readings[0].value, a.unit)[0][0] - b.readings[0].value) <= 1
    first_factor, second_factor = (a.unit.factor, b.unit.factor) if a.unit and b.unit else (1, 1)
    for x in a.readings:
        for y in b.readings:
            gap = abs(x.value * first_factor - y.value * second_factor)
            if gap <= _reach(x) * first_factor or gap <= _reach(y) * second_factor:
                return True
    return False


def _reach(reading: Reading) -> float:
    """48,000 may stand for 48,212."""
    value = reading.value
    grain = (
        1000
        if value >= 10_000 and value % 1000 == 0
        else 100 * (value >= 1000 and value % 100 == 0)
    )
    return max(reading.step, grain, value / 50 * (value >= 1e5 and value % 1e4 == 0)) / 2
