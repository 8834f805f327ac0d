from datetime import UTC, date, datetime, timedelta

import pytest

from handspan_collector.errors import HandspanError
from handspan_evals.review.periods import Period, choose_period
from handspan_evals.settings.review import ReviewSettings

SUNDAY_NIGHT = datetime(2026, 3, 8, 23, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("settings", "options", "label"),
    [
        ({}, {}, "2 – 8 Mar 2026"),
        ({"timezone": "Asia/Tokyo"}, {}, "3 – 9 Mar 2026"),
        ({}, {"week": "this", "timezone": "Asia/Tokyo"}, "9 – 15 Mar 2026"),
        ({"week_starts": "sunday"}, {"week": "this"}, "8 – 14 Mar 2026"),
        ({}, {"week": "last"}, "23 Feb – 1 Mar 2026"),
        ({}, {"week": "2026-W01"}, "29 Dec 2025 – 4 Jan 2026"),
        ({}, {"week": "2026-01-14"}, "12 – 18 Jan 2026"),
        ({}, {"first": "2026-02-01", "last": "2026-02-28"}, "1 – 28 Feb 2026"),
        ({}, {"first": "2w"}, "22 Feb – 8 Mar 2026"),
        ({}, {"first": "0d"}, "8 Mar 2026"),
    ],
)
def test_choosing_a_period(settings, options, label):
    assert choose_period(ReviewSettings(**settings), SUNDAY_NIGHT, **options).label == label


def test_a_week_with_a_change_of_clocks_runs_from_midnight_to_midnight():
    period = Period(date(2026, 3, 23), date(2026, 3, 29), "Europe/Berlin")
    assert period.end.astimezone(UTC) - period.start.astimezone(UTC) == timedelta(hours=167)
    assert period.shifted(-1).end == period.start


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"week": "soon"}, "not a day"),
        ({"week": "0001-01-01"}, "not a day"),
        ({"first": "2026-03-09"}, "before it starts"),
        ({"first": "2020-01-01"}, "at most 366 days"),
        ({"week": "this", "first": "3d"}, "not both"),
        ({"timezone": "../etc"}, "not a time zone"),
        ({"timezone": "Europe"}, "not a time zone"),
    ],
)
def test_a_bad_period_is_named(options, reason):
    with pytest.raises(HandspanError, match=reason):
        choose_period(ReviewSettings(), SUNDAY_NIGHT, **options)
