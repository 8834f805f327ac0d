"""Figures as people read them, the same in every output."""

from __future__ import annotations

import math
from datetime import datetime

from handspan_collector import display
from handspan_evals.review.model import Estimate, Measure, Review
from handspan_evals.review.periods import short_date, zone


def amount(measure: Measure, value: float | None) -> str:
    match measure.unit:
        case "score":
            return display.score(value)
        case "share":
            return share(value)
        case "tokens":
            return display.count(value)
        case "usd":
            return cost(value)
        case "seconds":
            return display.duration(value)


def cost(usd: float | None) -> str:
    """One run may cost a fraction of a cent, and a change in it must still show."""
    if usd is None or not 0 < usd < 0.01:
        return display.cost(usd)
    return f"${usd:.{1 - math.floor(math.log10(usd))}f}"


def share(value: float | None) -> str:
    """Neither rare nor nearly all is rounded to none or all."""
    if value is None or not (0 < value < 0.0995 or 0.995 <= value < 1):
        return display.percent(value)
    return "<0.1%" if value < 0.001 else f"{min(value, 0.999):.1%}"


def interval(measure: Measure, estimate: Estimate) -> str:
    if estimate.value is None:
        return "not measured"
    if estimate.low is None:
        return "too few runs"
    return f"{amount(measure, estimate.low)}–{amount(measure, estimate.high)}"


def when(moment: datetime, timezone: str) -> str:
    local = moment.astimezone(zone(timezone))
    return f"{short_date(local)}, {local:%H:%M}"


def scope(review: Review) -> str:
    """What was reviewed, after the period's own dates."""
    filters = "".join(f" · {name} {value}" for name, value in review.filters.items())
    return f"against {review.previous.label} · {review.period.timezone}{filters}"


def method(review: Review) -> str:
    return (
        f"A change is named only when it is beyond noise. This review made "
        f"{display.plural(review.tests, 'comparison')}, with each session counted once, and allows "
        "for them all: with nothing changed, at most 1 review in 20 names a change. A version or "
        "model that a change goes with is a lead to follow, not a proof."
    )


def unlisted(review: Review) -> str:
    others = review.other_problems
    rest = (
        f" {others:,} rarer {'one is' if others == 1 else 'ones are'} not listed." if others else ""
    )
    return f"Findings of one rule, agent and subject.{rest}"
