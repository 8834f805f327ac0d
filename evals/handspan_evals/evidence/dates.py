"""Dates and times of day, in the forms that people and programs write them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

_MONTH_NAMES = (
    "january jan januar janvier enero janeiro gennaio januari января stycznia",
    "february feb februar février febrero fevereiro febbraio februari февраля lutego",
    "march mar märz mars marzo março maart марта marca",
    "april apr avril abril aprile апреля kwietnia",
    "may mai mayo maio maggio mei мая maja",
    "june jun juni juin junio junho giugno июня czerwca",
    "july jul juli juillet julio julho luglio июля lipca",
    "august aug août agosto augustus августа sierpnia",
    "september sep sept septembre septiembre setembro settembre сентября września",
    "october oct oktober okt octobre octubre outubro ottobre октября października",
    "november nov novembre noviembre novembro ноября listopada",
    "december dec dezember dez décembre diciembre dezembro dicembre декабря grudnia",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

# Each pattern starts at a digit, which lets the engine skip all other text quickly.
_DATE = re.compile(
    r"\d(?<!\d\d)(?:"
    r"(?P<ymd>\d{3}(?:[-/.]|[年년] ?)\d\d?(?:[-/.]|[月월] ?)\d\d?(?!\d)[日일]?)"
    r"|(?P<dmy>\d?(?P<mark>[-/.])\d\d?(?P=mark)(?:(?:19|20)\d\d|(?<=/)\d\d)(?![\d/]|\.\d))"
    r"|(?P<md>\d?[月월] ?\d\d?[日일号])"
    r"|(?P<day>\d?(?!\d|[.,:]\d)(?:st|nd|rd|th|er|º)?))"
)
_MONTH_AFTER = re.compile(
    r"(?:(?:-| to | and )\d\d?(?:st|nd|rd|th)?)?\.?(?: of | de |[ /-])?([^\W\d_]{3,10})\b"
    r"(?:\.?(?:,? | de |[/-])((?:19|20)\d\d)\b)?"
)
_MONTH_BEFORE = re.compile(r"\b([^\W\d_]{3,10})\.? {1,2}(?:the |\d\d?(?:-| to | and ))?$")
_YEAR_AFTER = re.compile(r"(?: \d\d:\d\d:\d\d(?: [a-z]{3,4})?)?,? ((?:19|20)\d\d)\b")
_TIME = re.compile(
    r"(\d(?<![\d:.]\d)\d?)(?:(?::|h(?=\d\d\b)|[時点时시] ?)(\d\d)(?::\d\d(?:\.\d+)?)?(?!\d)[分분]?"
    r"|(?:\.(\d\d))?(?= ?(?:[ap]\.?m\b|uhr\b|o'clock)|[時点时](?![間间])))(?: ?([ap])\.?m\b)?"
)
_COMPACT = re.compile(r"(2(?<![\w.-]2)0[1-4]\d)([01]\d)([0-3]\d)(?:t([0-2]\d)([0-5]\d)|(?!\d))")
_EPOCH = re.compile(r"1(?<![\d.]1)[4-9]\d{8}(?=(?:\d{3}){0,3}(?!\d))")


@dataclass(frozen=True, slots=True)
class Day:
    month: int
    day: int
    year: int | None = None

    def matches(self, other: Day) -> bool:
        years = self.year is None or other.year is None or self.year == other.year
        return years and (self.month, self.day) == (other.month, other.day)

    def ordinal(self, default_year: int) -> int:
        return date(self.year or default_year, self.month, 1).toordinal() + self.day - 1


@dataclass(frozen=True, slots=True)
class Dated:
    start: int
    end: int
    days: tuple[Day, ...]  # 03/04/2025 has two


@dataclass(frozen=True, slots=True)
class Timed:
    start: int
    end: int
    minutes: tuple[int, ...]  # since midnight; 8:15 has two


def find_dates(folded: str) -> Iterator[Dated]:
    for match in _DATE.finditer(folded):
        start, end = match.span()
        if match["day"] is not None:
            if not folded[start - 1 : start].isalnum() and (found := _named(folded, start, end)):
                yield found
            continue
        parts = [int(part) for part in re.findall(r"\d+", match[0])]
        if match["ymd"]:
            days = [Day(parts[1], parts[2], parts[0])]
        elif match["md"]:
            days = [Day(parts[0], parts[1])]
        else:
            year = parts[2] + (2000 if parts[2] < 100 else 0)
            days = [Day(parts[1], parts[0], year), Day(parts[0], parts[1], year)]
        if valid := tuple(filter(_is_valid, days)):
            yield Dated(start, end, valid)


def _named(folded: str, start: int, end: int) -> Dated | None:
    """A day of the month with the month's name before or after it."""
    number = int(folded[start:end].rstrip("stndrheº"))
    low = max(0, start - 22)
    if folded.startswith(" of ", end) and folded[end - 1].isdigit():
        return None  # "Amendment 2 of June 2024"; a day is "the 2nd of June"
    if (after := _MONTH_AFTER.match(folded, end)) and after[1] in MONTHS:
        year = int(after[2]) if after[2] else None
        found = Dated(start, after.end(), (Day(MONTHS[after[1]], number, year),))
    elif (before := _MONTH_BEFORE.search(folded[low:start])) and before[1] in MONTHS:
        if folded[end : end + 1].isalpha() or folded[end : end + 1] == "%":
            return None
        after = _YEAR_AFTER.match(folded, end)
        day = Day(MONTHS[before[1]], number, int(after[1]) if after else None)
        found = Dated(low + before.start(), after.end() if after else end, (day,))
    else:
        return None
    return found if _is_valid(found.days[0]) else None


def _is_valid(day: Day) -> bool:
    return 1 <= day.month <= 12 and 1 <= day.day <= 31 and 1000 <= (day.year or 2000) <= 2200


def find_times(folded: str) -> Iterator[Timed]:
    for match in _TIME.finditer(folded):
        hour, minute = int(match[1]), int(match[2] or match[3] or 0)
        if hour > 24 or minute > 59:
            continue
        if match[4]:
            hours = [hour % 12 + (12 if match[4] == "p" else 0)]
        elif 1 <= hour <= 12 and match[1][0] != "0":
            hours = [hour, hour + 12]
        else:
            hours = [hour]
        yield Timed(*match.span(), tuple(hour % 24 * 60 + minute for hour in hours))


def find_compact(folded: str) -> Iterator[Dated | Timed]:
    """The forms that only programs write: 20250301, 20250301T1730, and Unix times, read as UTC."""
    for match in _COMPACT.finditer(folded):
        if _is_valid(day := Day(int(match[2]), int(match[3]), int(match[1]))):
            yield Dated(*match.span(), (day,))
            if match[4]:
                yield Timed(*match.span(), (int(match[4]) * 60 + int(match[5]),))
    for match in _EPOCH.finditer(folded):
        moment = datetime.fromtimestamp(int(match[0]), UTC)
        day = Day(moment.month, moment.day, moment.year)
        yield Dated(*match.span(), (day,))
        yield Timed(*match.span(), (moment.hour * 60 + moment.minute,))
