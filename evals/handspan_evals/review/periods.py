"""The span of days under review, and the one before it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from handspan_collector.errors import HandspanError
from handspan_evals.settings.review import ReviewSettings, Weekday

LONGEST_DAYS = 366
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Period:
    """Whole days of a time zone, so a week with a change of clocks still has seven."""

    first: date
    last: date
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        zone(self.timezone)
        if self.last < self.first:
            raise HandspanError(f"the period ends ({self.last}) before it starts ({self.first})")
        if self.days > LONGEST_DAYS:
            raise HandspanError(f"a review covers at most {LONGEST_DAYS} days, not {self.days:,}")

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def start(self) -> datetime:
        return self.midnight(0)

    @property
    def end(self) -> datetime:
        return self.midnight(self.days)

    @property
    def label(self) -> str:
        first, last = self.first, self.last
        if first == last:
            return f"{short_date(last)} {last.year}"
        if first.year != last.year:
            return f"{short_date(first)} {first.year} – {short_date(last)} {last.year}"
        opening = first.day if first.month == last.month else short_date(first)
        return f"{opening} – {short_date(last)} {last.year}"

    def midnight(self, day: int) -> datetime:
        """When a day begins, counted from the first, which is 0."""
        return datetime.combine(self.first + day * _DAY, time(), zone(self.timezone))

    def shifted(self, periods: int) -> Period:
        step = periods * self.days * _DAY
        return Period(self.first + step, self.last + step, self.timezone)


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise HandspanError(
            f"{name!r} is not a time zone: write one such as Europe/Berlin"
        ) from None


def choose_period(
    settings: ReviewSettings,
    now: datetime,
    *,
    week: str | None = None,
    first: str | None = None,
    last: str | None = None,
    timezone: str | None = None,
) -> Period:
    """By default, the seven days that end today. `first` and `last` are both included."""
    timezone = timezone or settings.timezone
    today = now.astimezone(zone(timezone)).date()
    if week is None:
        end = _day(last, today) if last else today
        return Period(_day(first, today) if first else end - 6 * _DAY, end, timezone)
    if first or last:
        raise HandspanError("give a week or a range of days, not both")
    named = {"this": today, "last": today - 7 * _DAY}
    within = named.get(week.lower()) or _day(week, today)
    starts_on = get_args(Weekday).index(settings.week_starts)
    start = within - (within.weekday() - starts_on) % 7 * _DAY
    return Period(start, start + 6 * _DAY, timezone)


def _day(text: str, today: date) -> date:
    """A date, an ISO week's Monday, or so many days or weeks ago."""
    try:
        if age := re.fullmatch(r"(\d{1,4})([dw])", text.strip()):
            day = today - int(age[1]) * (7 if age[2] == "w" else 1) * _DAY
        else:
            day = date.fromisoformat(text.strip().upper())
    except ValueError:
        day = date.min
    if not 1970 <= day.year <= 2200:
        raise HandspanError(
            f"{text!r} is not a day: write a date such as 2026-01-31, a week such as 2026-W05, "
            "or an age such as 14d"
        )
    return day
