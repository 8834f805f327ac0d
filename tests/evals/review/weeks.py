from datetime import timedelta

from handspan_evals.review.compute import review
from handspan_evals.review.periods import Period
from tests.support.rows import MONDAY, digest, save, summary

WEEK = Period(MONDAY.date(), MONDAY.date() + timedelta(6))
LATER = MONDAY + timedelta(30)


def week(ago, sessions, runs, days=range(7), **fields):
    """`runs(n)` gives the nth session's runs. They are spread over these days of the week."""
    return [
        summary(
            digest((ago, sessions, days, fields, runs(0), n)),
            *runs(n),
            at=MONDAY + timedelta(days[n * len(days) // sessions] - 7 * ago, seconds=n),
            **fields,
        )
        for n in range(sessions)
    ]


def reviewed(store, *weeks, period=WEEK, selection=None, now=LATER):
    if weeks:
        save(store, [session for sessions in weeks for session in sessions])
    return review(store, period, selection, public_url="https://handspan.example/", now=now)


def group(result, agent=None, service="shop"):
    (found,) = (g for g in result.groups if (g.service, g.agent) == (service, agent))
    return found
