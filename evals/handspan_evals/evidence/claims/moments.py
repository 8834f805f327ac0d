"""Checks the dates and times of a handoff, and finds the durations between known ones."""

from __future__ import annotations

import re
from calendar import monthrange
from functools import reduce
from itertools import chain, combinations, islice, pairwise, product

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.claims.checking import UNSUPPORTED, Case, Ruling, supported, unchecked
from handspan_evals.evidence.claims.figures import Figure
from handspan_evals.evidence.dates import MONTHS, Day
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.results import Citation, ClaimKind, Verdict
from handspan_evals.evidence.text import find_token
from handspan_evals.evidence.units import DAY, NUMBER_WORDS, TIME, UNITS, Unit

_ZONE = Cue(
    r"""utc|gmt|[ecmp][sd]?t|ces?t|bst|ist|jst|kst|sgt|aes?t|mes?z|eastern|central|mountain|pacific
    local|time ?zone|\w+ time"""
)
_RELATIVE_DAY = Cue(
    r"today|tonight|tomorrow|yesterday|overnight|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|next week",
    "heute|morgen|gestern|demain|hier|mañana|ayer|amanhã|ontem|domani|ieri|завтра|вчера",
    "明天|昨天|今天|明日|昨日|내일|어제",
)
_SHORT_DATES = ("{m}/{d}", "{d}/{m}", "{m:02}/{d:02}", "{d:02}/{m:02}", "{d:02}.{m:02}", "{d}.{m}.")
_OFFSET = re.compile(r"\+[01]\d:[03]0|(?<=:\d\d:\d\d)-[01]\d:00")
_SPELLED_SPAN = re.compile(rf"\b({'|'.join(NUMBER_WORDS)})[ -](minute|hour|day|week|month)s?\b")
_NAMED_TIMES = {0: ["midnight"], 720: [" noon", "midday"]}
_NEXT_DAY = re.compile(
    r"\d\d ?\(?\+1\b|\bday (?:before|after)\b|\b(?:next|following|previous) day\b"
)
_QUARTER = re.compile(r"\bq[1-4]\b|quarter|year")
_MAX_MATCHES = 50
_MAX_MOMENTS = 16
_MINUTES_A_DAY = 1440


def check_date(case: Case, mention: Mention) -> Ruling:
    for source, found in case.dates:
        same = any(day.matches(other) for day in mention.days for other in found.days)
        if same and case.counts_for(mention, source, found.start, case.distinct_dates):
            citation = source.cite(found.start, found.end)
            if source.kind is Kind.ARGUMENTS:
                return unchecked("the run's own argument", citation)
            return supported(citation)
    day = mention.days[0]
    year = day.year or _year(case)
    forms = [form.format(m=day.month, d=day.day) for form in _SHORT_DATES]
    forms += [f"{year}{day.month:02}{day.day:02}"]
    forms += [] if day.year else [f"{day.month:02}-{day.day:02}", f"{day.month:02}{day.day:02}"]
    if written := _find_near(case, forms):
        return supported(written)
    if _bounds_a_period(case, day, year):
        return unchecked("the start or end of a period")
    return _date_by_arithmetic(case, mention, day, year)


def _bounds_a_period(case: Case, day: Day, year: int) -> bool:
    """The first or last day of a quarter, or of a month that the inputs lead to."""
    is_first = day.day == 1
    if not is_first and day.day != monthrange(year, day.month)[1]:
        return False
    known = _known_days(case)
    if not known or any(span >= 28 for span in _spans(case, DAY)):
        return True
    if day.month % 3 == is_first:
        return (
            any(other.year in (None, year) for other in known)
            or _QUARTER.search(case.statement.context[:500].lower()) is not None
        )
    names = [name for name, month in MONTHS.items() if month == day.month]
    return any((day.month - other.month) % 12 in (0, 1, 11) for other in known) or any(
        map(case.inputs.has_word, [*names, f"-{day.month:02}"])
    )


def _date_by_arithmetic(case: Case, mention: Mention, day: Day, year: int) -> Ruling:
    # An earlier date of the handoff's is checked for itself.
    earlier = [other for m in case.mentions if m.end <= mention.start for other in m.days]
    known = _known_days(case) or earlier
    gaps = {abs(day.ordinal(year) - other.ordinal(year)) for other in known}
    spans = _spans(case, DAY)
    for gap in gaps:
        for span in spans:
            slack = 1 + span // 25 + (span * 0.4 + 2 if "business" in case.statement.folded else 0)
            if abs(gap - span) <= slack:
                return Ruling(Verdict.DERIVED, note=f"{span:.0f} days from a known date")
    if any(other.day == day.day or other.day == day.day + 1 for other in known) and any(
        span >= 28 for span in spans
    ):
        return unchecked("whole months from a known date")
    language = case.statement.language
    texts = [
        case.sentence(mention),
        *(s.gist.lower() for s in case.inputs.evidence if len(s.gist) <= SHORT),
    ]
    if min(gaps, default=0) <= 7 and any(_RELATIVE_DAY.search(text, language) for text in texts):
        return unchecked("it may follow from a day of the week")
    if min(gaps, default=9) <= 1 and any(_NEXT_DAY.search(text) for text in texts):
        return Ruling(Verdict.DERIVED, note="a day from a known date")
    if min(gaps, default=9) <= 1 and _ZONE.search(case.sentence(mention)):
        return unchecked("it may be in another time zone")
    if min(gaps, default=9) <= 1 and case.times and _spans(case, 3600):
        return unchecked("some hours from a known time may be the next day")
    if language is not Language.ENGLISH and not known:
        return unchecked("the inputs may write dates in a form that is not read")
    return UNSUPPORTED


def check_time(case: Case, mention: Mention) -> Ruling:
    for source in case.inputs.evidence:
        if len(mention.token) >= 8 and (at := find_token(source.folded, mention.token)) >= 0:
            return supported(source.cite(at, at + len(mention.token)))
    same = (
        (source, found)
        for source, found in case.times
        # A time with seconds may be rounded up.
        if any(
            0 <= a - b <= (found.end - found.start > 5)
            for a in mention.minutes
            for b in found.minutes
        )
    )
    for source, found in islice(same, _MAX_MATCHES):
        if case.counts_for(mention, source, found.start, len(case.times)):
            return supported(source.cite(found.start, found.end))
    hour, minute = divmod(mention.minutes[0], 60)
    compact = f"{hour:02}{minute:02}"
    forms = [compact, f"t{compact}00", f"{hour}.{minute:02}", f"{minute} {hour} *"]
    if written := _find_near(case, forms):
        return supported(written)
    if named := _find_near(case, _NAMED_TIMES.get(mention.minutes[0], [])):
        return supported(named)
    if (as_length := _as_a_length(case, mention)) is not None:
        return as_length
    others = [m for other in case.mentions if other is not mention for m in other.minutes]
    sentence = case.sentence(mention)
    known = _known_minutes(case) or (others if _ZONE.search(sentence) else [])
    gaps = {(a - b) % _MINUTES_A_DAY for a in mention.minutes for b in known}
    gaps |= {_MINUTES_A_DAY - gap for gap in gaps}
    if any(gap % 30 == 0 for gap in gaps) and (
        _ZONE.search(f"{case.statement.folded} {case.statement.context[:500].lower()}")
        or case.statement.language is not Language.ENGLISH
    ):
        return unchecked("it may be in another time zone")
    spans = _spans(case, 60)
    offsets = {o for s in case.inputs.of(Kind.RESULT) for o in _OFFSET.findall(s.folded, 0, SHORT)}
    crosses_zones = len(offsets) > 1 or _ZONE.search(sentence)
    if crosses_zones and any((gap - span) % 30 == 0 for gap in gaps for span in spans):
        return unchecked("it may be in another time zone")
    for span in {*spans, *(a + b for a, b in combinations(spans[:12], 2))}:
        if any(abs(gap - span) < 1 for gap in gaps):
            return Ruling(Verdict.DERIVED, note=f"{span:.0f} minutes from a known time")
    before = sentence[: sentence.find(mention.token)][-12:]
    if minute % 5 == 0 and any(
        word in before for word in ("by ", "about", "around", "before", "after")
    ):
        return unchecked("a rough time")
    if minute == 0 and _find_near(case, [str(hour % 12 or 12), str(hour), f"{hour:02}"]):
        return unchecked("the inputs may give the hour alone")
    return UNSUPPORTED


def _as_a_length(case: Case, mention: Mention) -> Ruling | None:
    """1:45:30 may be how long something took, and 5:00 a pace."""
    if not re.fullmatch(r"\d+(?::\d\d)+", mention.token):
        return None
    length = reduce(lambda total, part: total * 60 + int(part), mention.token.split(":"), 0)
    for figure in case.figures.between(length - 0.5, length + 0.5):
        if figure.in_focus:
            return supported(figure.cite())
    if case.statement.folded.startswith((" per", "/", " /", " min"), mention.end):
        return unchecked("a pace, not a time of day")
    return None


def durations(case: Case, low: float, high: float, unit: Unit) -> str | None:
    """Whether two known moments lie between `low` and `high` of a unit of time apart."""
    factor = unit.factor
    if factor < 1:
        return None
    if factor <= 60:
        for first, second in combinations(_known_seconds(case), 2):
            if low * factor <= abs(first - second) <= high * factor:
                return "the time between two known moments"
    if factor < DAY:
        if (total := _total_of_ranges(case)) and low * factor <= total * 60 <= high * factor:
            return "the sum of several spans of time"
        for a, b in combinations(_known_minutes(case), 2):
            for gap in (abs(a - b), _MINUTES_A_DAY - abs(a - b)):
                if low * factor - 59 <= gap * 60 <= high * factor + 59:
                    return f"the time from {a // 60:02}:{a % 60:02} to {b // 60:02}:{b % 60:02}"
    if factor >= 3600:
        year = _year(case)
        ordinals = {day.ordinal(year) for day in _known_days(case)}
        for a, b in combinations(sorted(ordinals), 2):
            # Both ends may count, and an age is rounded down.
            if low * factor - DAY <= (b - a) * DAY <= (high + 0.5) * factor + DAY:
                return "the time between two known dates"
    return None


def _total_of_ranges(case: Case) -> int:
    """The minutes in all of the ranges such as 08:00-16:30."""
    near = [(source, found) for source, found in case.times if case.is_near(source, found.start)]
    lengths = [
        (end.minutes[0] - start.minutes[0]) % _MINUTES_A_DAY
        for (source, start), (other, end) in pairwise(near)
        if source is other and source.folded[start.end : end.start].strip(" z") in ("-", "to", "->")
    ]
    return sum(lengths) if len(lengths) > 1 else 0


def _find_near(case: Case, forms: list[str]) -> Citation | None:
    """Forms too short to be read as a date or a time, unless one is being looked for."""
    for source, form in product(case.inputs.sources, forms):
        at = find_token(source.folded, form)
        if at >= 0 and (len(form) >= 8 or case.is_near(source, at)):
            return source.cite(at, at + len(form))
    return None


def _year(case: Case) -> int:
    near = (found for source, found in case.dates if case.is_near(source, found.start))
    days = chain((day for found in near for day in found.days), *(m.days for m in case.mentions))
    years = (day.year for day in days if day.year)
    return next(years, None) or case.year or 2000


def _known_days(case: Case) -> list[Day]:
    own = [day for m in case.mentions if m.kind is ClaimKind.DATE for day in m.days]
    given = [day for s, found in case.dates if case.is_near(s, found.start) for day in found.days]
    shared = [day for day in own if any(day.matches(other) for other in given)]
    return list(dict.fromkeys([*shared, *given]))[: 2 * _MAX_MOMENTS]


def _known_minutes(case: Case) -> list[int]:
    own = [minute for m in case.mentions for minute in m.minutes]
    given = [m for s, found in case.times if case.is_near(s, found.start) for m in found.minutes]
    return list(dict.fromkeys([*(m for m in own if m in given), *given]))[:_MAX_MOMENTS]


def _known_seconds(case: Case) -> list[int]:
    texts = [m.token for m in case.mentions if m.kind is ClaimKind.TIME]
    texts += [s.folded[t.start : t.end] for s, t in case.times if case.is_near(s, t.start)]
    clocks = (re.match(r"(\d+):(\d+):(\d+)", text) for text in texts)
    seconds = (int(c[1]) * 3600 + int(c[2]) * 60 + int(c[3]) for c in clocks if c)
    return list(dict.fromkeys(seconds))[:_MAX_MOMENTS]


def _spans(case: Case, factor: float) -> list[float]:
    """The lengths of time in the handoff and its inputs, in units of `factor` seconds."""
    found = [
        reading.value * m.unit.factor / factor
        for m in case.mentions
        if m.unit is not None and m.unit.dimension == TIME
        for reading in m.readings
    ]
    for figure in [figure for figure in case.figures.all if figure.in_focus][:400]:
        unit = figure.unit
        if unit is not None and unit.dimension == TIME:
            found.append(figure.value * unit.factor / factor)
        elif _is_a_term(figure):
            found.append(figure.value)
    texts = [
        case.statement.folded,
        *(s.folded for s in case.inputs.evidence if len(s.raw) <= SHORT),
    ]
    for count, name in (pair for text in texts for pair in _SPELLED_SPAN.findall(text)):
        found.append(NUMBER_WORDS[count] * UNITS[f"{name}s"].factor / factor)
    return [span for span in dict.fromkeys(found) if span >= 1]


def _is_a_term(figure: Figure) -> bool:
    """A bare number of days, as in `due_days: 30` and "2/10 net 30"."""
    if figure.source.folded.startswith((" net", ", net"), figure.end):
        return True
    label = figure.label
    return figure.unit is None and any(word in label for word in ("net", "day", "term", "dur"))
