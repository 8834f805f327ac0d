"""Why a number that no input states or yields may be honest all the same."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.claims.checking import Case, Ruling, supported, unchecked
from handspan_evals.evidence.claims.credit import Wording
from handspan_evals.evidence.claims.fields import contradicted_count
from handspan_evals.evidence.dates import Day
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.text import find_token
from handspan_evals.evidence.units import SHARE, TIME, UNITS

SMALL_COUNT = 12
_MAX_COUNT = 60  # models do not count further by eye
_MAX_RIVALS = 60
_MAX_COUNTED = 200_000  # characters
_BOUND = Cue(
    r"""over|under|above|below|(?:more|less|fewer|greater|higher|lower|longer|older) than|within
    at (?:least|most)|exceed~|beyond""",
    r"""über|unter|mehr als|weniger als|plus de|moins de|más de|menos de|mais de|oltre|meno di
    более|менее|свыше""",
    "超过|不到|低于|高于",
)
_ASKS_TO_JUDGE = Cue("assess|classify|rate|score|rank|grade|evaluate|judge|triage|review|screen")
_RATING = Cue(
    r"scor(?:e|es|ed)|rat(?:ed|ing)|i(?:'d)? rate|confidence|\d+ ?(?:/|out of) ?(?:5|10|100)"
)
_GLOSS = re.compile(r"\b(?:i\.e\.|a\.k\.a\.?|also known as|stands for)[^();]*$")
_DAY_AND_MONTH = re.compile(r"(\d\d?)\.(\d\d?)\.(?!\d)")
_FILE_AND_COLON = re.compile(r"\.[a-z]{1,4}:$")
_IN_A_UNIT = re.compile(r"\bin ([a-z°]+)")
_ASKS_TO_COUNT = re.compile(r"count\b|.*\bhow many\b")
_NETWORK = re.compile(r"\.\d{1,3}/([12]?\d|3[0-2])\b")
_CODE = re.compile(r"(?:http|status|port|rfc|iso|ieee|pep|sha|aes|tls|utf|error|step|top)[ -]?$")


def excuse(case: Case, mention: Mention) -> Ruling | None:
    value, language = mention.readings[0].value, case.statement.language
    before = case.statement.folded[max(0, mention.start - 18) : mention.start]
    if value in (0, 1) or (value == 100 and mention.unit is not None):
        return unchecked("too common a number to check")
    if _BOUND.search(before, language) or before.rstrip().endswith(("<", ">", "≤", "≥")):
        return unchecked("a bound, not a measurement")
    if _is_own_rating(case, mention):
        return unchecked("the run's own rating")
    if _is_in_the_unit_asked_for(case, mention):
        return unchecked("the brief asks for it in a unit that no input has")
    if _glosses_a_term(case, mention):
        return unchecked("it explains a term")
    if mention.token.isdecimal() and (ruling := _whole_number(case, mention, before)):
        return ruling
    if short := _DAY_AND_MONTH.match(case.statement.folded, mention.start):
        for source, found in case.dates:
            if any(Day(int(short[2]), int(short[1])).matches(day) for day in found.days):
                return supported(source.cite(found.start, found.end))
    for source in case.inputs.of(Kind.ARGUMENTS):
        for token in (mention.token, mention.token.replace(",", "")):
            if (at := find_token(source.folded, token)) >= 0:
                return unchecked("the run's own argument", source.cite(at, at + len(token)))
    if language is Language.OTHER and len(mention.token.strip("0.,")) < 3:
        return unchecked("too small to check in this language")
    return None


def amid_arithmetic(case: Case, mention: Mention, derived: Sequence[Mention]) -> Ruling | None:
    """The search for arithmetic is bounded, so it gives way where a sentence plainly calculates.

    Not where the number looks like a garbled copy of a figure that the handoff does not give.
    """
    start, end = case.statement.sentence_at(mention.start)
    beside_derived = len(derived) > 2 or any(start <= other.start < end for other in derived)
    wording = Wording(case.statement, mention)
    results = case.inputs.of(Kind.RESULT)
    if wording.is_cued and any(len(source.gist) > SHORT for source in results):
        return unchecked("its operands may lie anywhere in a long result")
    operands = [figure for figure in case.figures.data if figure.in_focus]
    if len(operands) < 2 or not (beside_derived or wording.says_worked_out):
        return None
    value = mention.readings[0].value
    given = {reading.value for other in case.mentions for reading in other.readings}
    for figure in case.figures.between(value / 2, value * 2):
        unused = figure.in_focus and figure.is_likeliest and figure.value not in given
        if unused and not beside_derived and case.agrees(mention, figure.source, figure.start):
            return None
    unit = mention.unit
    if not beside_derived and unit is not None and unit.dimension != SHARE:
        units = (f.unit for f in operands[:100] if f.unit or f.source.kind is Kind.RESULT)
        if not any(other is None or other.dimension == unit.dimension for other in units):
            return None
    return unchecked("it seems worked out, by steps that were not found")


def is_a_slip(case: Case, mention: Mention) -> bool:
    """It has the digits of a figure that the handoff does not give, in another order."""
    digits, value = sorted(filter(str.isdigit, mention.token)), mention.readings[0].value
    if len(set(digits) - {"0"}) < 2 or len(digits) < 3:
        return False
    given = {reading.value for other in case.mentions for reading in other.readings}
    return any(
        figure.in_focus
        and figure.value not in given
        and sorted(filter(str.isdigit, figure.source.folded[figure.start : figure.end])) == digits
        for figure in case.figures.between(value / 9, value * 9)[:_MAX_RIVALS]
    )


def _is_in_the_unit_asked_for(case: Case, mention: Mention) -> bool:
    """The brief names its unit and no result does, so the run had to convert."""
    if mention.unit is None:
        return False
    asked = _IN_A_UNIT.findall(case.statement.context[:500].lower())
    if mention.unit not in map(UNITS.get, asked):
        return False
    return all(figure.unit != mention.unit for figure in case.figures.data[:100])


def _is_own_rating(case: Case, mention: Mention) -> bool:
    """It was asked to judge, and its inputs hold no score that it could be misquoting."""
    if not _asks_to_judge(case.statement.context[:500]):
        return False
    results = case.inputs.of(Kind.RESULT)
    return bool(_RATING.search(case.sentence(mention))) and not any(
        _RATING.search(source.gist[:SHORT].lower()) for source in results
    )


@lru_cache(maxsize=16)  # asked for each number of a handoff
def _asks_to_judge(brief: str) -> bool:
    return bool(_ASKS_TO_JUDGE.search(brief.lower()))


def _glosses_a_term(case: Case, mention: Mention) -> bool:
    """After "i.e.", or the size of a network: it follows from a term, by common knowledge."""
    start = case.statement.sentence_at(mention.start)[0]
    before = case.statement.folded[max(start, mention.start - 60) : mention.start]
    if _GLOSS.search(before):
        return True
    if "/" not in case.statement.folded:
        return False
    sizes = (2 ** (32 - int(bits)) for bits in _NETWORK.findall(case.sentence(mention)))
    return any(0 <= size - mention.readings[0].value <= 5 for size in sizes)


def _whole_number(case: Case, mention: Mention, before: str) -> Ruling | None:
    value, token = mention.readings[0].value, mention.token
    if mention.unit is None and _CODE.search(before):
        return unchecked("the name of a standard or a code")
    if (before.endswith(("line ", "column ")) or _FILE_AND_COLON.search(before)) and (
        place := case.inputs.find(f":{token}")
    ):
        return supported(place)  # "0:31:" is no time of day
    is_an_hour = value <= 24 and case.statement.folded.startswith(
        (" h", "h"), mention.start + len(token)
    )
    if is_an_hour or len(token) == 4:
        minute = int(value) * 60 if is_an_hour else int(value) // 100 * 60 + int(value) % 100
        for source, time in case.times if is_an_hour or token[0] == "0" else ():
            if minute in time.minutes and case.is_near(source, time.start):
                return supported(source.cite(time.start, time.end))
    is_ordinal = case.statement.folded.startswith(("st", "nd", "rd", "th"), mention.end)
    if value <= 31 and (is_ordinal or case.statement.language is Language.OTHER):
        for source, found in case.dates:
            if case.is_near(source, found.start) and any(day.day == value for day in found.days):
                return supported(source.cite(found.start, found.end))
    for source in case.inputs.evidence if len(token) >= 10 else ():
        if len(source.folded) <= SHORT and token[-9:] in re.sub(r"[ ().-]", "", source.folded):
            return unchecked("a phone number in another form")
    if 1900 <= value <= 2100 and _is_known_year(case, int(value)):
        return unchecked("a year")
    sides = (case.figures.between(side, side) for side in (value - 1, value + 1))
    if value > 100 and all(any(figure.in_focus for figure in side) for side in sides):
        return unchecked("it lies within a stated range")
    if _could_be_count(case, mention):
        return contradicted_count(case, mention) or unchecked("it could be a count")
    for source in case.inputs.evidence if len(token) > 3 and mention.unit is None else ():
        if len(source.folded) <= SHORT and (at := source.folded.find(token)) >= 0:
            return supported(source.cite(at, at + len(token)))  # the end of a card number
    return None


def _is_known_year(case: Case, year: int) -> bool:
    if year == case.year or case.inputs.find(str(year)):
        return True
    known = {day.year for _, found in case.dates for day in found.days if day.year}
    known |= {int(figure.value) for figure in case.figures.between(1900, 2100)}
    return any(abs(year - other) <= 1 for other in known or {case.year or 0})


def _could_be_count(case: Case, mention: Mention) -> bool:
    value, unit = mention.readings[0].value, mention.unit
    if unit is not None and (unit.dimension != TIME or unit.factor < 3600):
        return False
    if (value <= SMALL_COUNT and unit is None) or value == len(case.inputs.of(Kind.ARGUMENTS)):
        return True
    results = case.inputs.of(Kind.RESULT)
    if any(value <= n <= _MAX_COUNT or abs(value - n) <= 2 for n in case.record_counts):
        return True
    items = sum(source.gist.count(",") + source.gist.count("\n") + 1 for source in results)
    if value <= min(items, _MAX_COUNT) and _ASKS_TO_COUNT.match(
        case.statement.context[:200].lower()
    ):
        return True
    if sum(len(source.raw) for source in results) < 20 * value:
        return False
    beside = (other.token for other in case.mentions if 0 < abs(other.start - mention.start) < 80)
    for word in {*case.neighbours(mention), *beside}:
        count = sum(source.folded.count(word, 0, _MAX_COUNTED) for source in results)
        if count == value or value <= count <= _MAX_COUNT:
            return True
    return False
