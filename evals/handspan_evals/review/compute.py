"""The one computation behind `handspan report` and the Weekly review page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode

from handspan_collector.display import plural
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import Selection
from handspan_collector.store.interface import Store
from handspan_evals.review import problems, reading_list, timeline
from handspan_evals.review.cells import MOST_AGENTS, agent_cells, session_cells
from handspan_evals.review.changes import EVERY_SERVICE, find_changes
from handspan_evals.review.columns import Columns
from handspan_evals.review.details import Details
from handspan_evals.review.ledger import Ledger
from handspan_evals.review.model import Change, Day, Group, Review
from handspan_evals.review.periods import Period, zone
from handspan_evals.review.statistics import FEWEST_FOR_TEST, threshold
from handspan_evals.review.tables import Table

_FILTERS = ("project", "service", "environment", "version", "agent")
_BACKLOG = 0.05  # a live store always has a few traces pending
_MEMORY = 4  # periods back, in which a problem must be absent to count as new


def review(
    store: Store,
    period: Period,
    selection: Selection | None = None,
    *,
    public_url: str = "",
    now: datetime | None = None,
) -> Review:
    """Review the selected sessions that began in `period`, against the period before."""
    selection, previous = selection or Selection(), period.shifted(-1)
    url = public_url.rstrip("/")
    columns = Columns(store, selection, period)
    services = Table(columns, session_cells(columns))
    agents = Table(columns, agent_cells(columns))
    recurrences = problems.Recurrences(columns, agents.cells)
    whole = None if len(services.names) == 1 else Table(columns, services.cells, together=services)
    tests = sum(part.tests for part in (whole, services, agents, recurrences) if part)
    bar = threshold(tests)
    groups = sorted(
        [*services.groups(bar), *agents.groups(bar)],
        key=lambda group: (group.service, group.agent is not None, -group.sessions),
    )
    overall = whole.groups(bar)[0] if whole else groups[0]
    changes = find_changes(whole, services, agents, bar)

    ledger = Ledger(store.reviews())
    tracked = {*ledger.statuses, *ledger.owners}
    candidates = recurrences.candidates(bar, _seen_earlier(store, selection, period), tracked)
    if not overall.sessions:  # with no traffic, nothing is known to be gone
        candidates = [c for c in candidates if ledger.status(c.fingerprint) == "open"]
    listed = problems.shortlist(candidates, ledger)
    unlisted = len(recurrences.fingerprints.names) - len(listed) if overall.sessions else 0
    examples = {c.fingerprint: [columns.trace(n) for n in c.examples] for c in listed}
    dormant = [e for e in _left_open(store, ledger, selection, period) if e.target not in examples]
    examples |= {entry.target: [entry.trace_id] if entry.trace_id else [] for entry in dormant}
    picks = reading_list.choose(columns, services, candidates)
    queue = {columns.trace(session): reason for session, reason in picks.items()}
    pinned = pinned_traces(store, ledger, selection)
    traces = {*queue, *pinned, *(trace for traces in examples.values() for trace in traces)}
    details = Details(store, traces, ledger, url)
    listed += [problems.dormant(entry, details, groups) for entry in dormant]

    filters = {name: value for name in _FILTERS if (value := getattr(selection, name))}
    dates = {"from": period.first, "to": period.last, "timezone": period.timezone}
    days = timeline.days(services, previous)
    notices = [*_notices(period, days, now or datetime.now(UTC))]
    if left_out := agents.cells.left_out:
        notices.append(
            f"The {MOST_AGENTS} busiest agents are shown; {left_out:,} more count only in totals."
        )
    if (pending := store.status().pending) > _BACKLOG * overall.sessions:
        notices.append(f"Not yet scored, and perhaps missing here: {plural(pending, 'trace')}.")
    return Review(
        period=period,
        previous=previous,
        filters=filters,
        url=f"{url}/review?{urlencode(dates | filters)}",
        summary=_summary(overall, changes, tests),
        notices=tuple(notices),
        tests=tests,
        changes=tuple(changes),
        measures={key: series.measure for key, series in services.series.items()},
        overall=replace(overall, service=None),
        groups=tuple(groups),
        problems=tuple(
            problems.describe(c, examples[c.fingerprint], details, ledger, period.start)
            for c in listed
        ),
        other_problems=unlisted,
        queue=tuple(filter(None, (details.reading(*pick) for pick in queue.items()))),
        pinned=tuple(filter(None, (details.reading(trace, "Pinned.") for trace in pinned))),
        precision=ledger.precision(),
        days=days,
        releases=timeline.releases(columns, previous),
    )


def pinned_traces(store: Store, ledger: Ledger, selection: Selection) -> list[str]:
    """The first trace of each pinned session that is selected, of any date, the newest first."""
    if not ledger.pinned:
        return []
    known = store.table("sessions", Selection(trace_ids=tuple(ledger.pinned)), columns=["trace_id"])
    firsts = set(known["trace_id"].to_pylist())
    # A pin may name a trace that has since been joined to an earlier one.
    joined = (trace for pin in ledger.pinned if pin not in firsts for trace in store.resolve(pin))
    traces = (*firsts, *joined)
    selected = replace(selection, since=None, until=None, trace_ids=traces)
    rows = store.table("sessions", selected, columns=["started_at", "trace_id"]).to_pylist()
    rows.sort(key=lambda row: (row["started_at"], row["trace_id"]), reverse=True)
    return [row["trace_id"] for row in rows]


def _left_open(
    store: Store, ledger: Ledger, selection: Selection, period: Period
) -> list[ReviewEntry]:
    """The entries that opened problems. Under a filter, only those whose example is selected."""
    entries = [entry for entry in ledger.open_problems() if entry.created_at < period.end]
    if not entries or selection == Selection():
        return entries
    examples = tuple(entry.trace_id for entry in entries if entry.trace_id)
    selected = store.table("sessions", replace(selection, trace_ids=examples), columns=["trace_id"])
    traces = set(selected["trace_id"].to_pylist())
    return [entry for entry in entries if entry.trace_id in traces]


def _seen_earlier(store: Store, selection: Selection, period: Period) -> set[str]:
    earlier = replace(
        selection, since=period.shifted(-_MEMORY).start, until=period.shifted(-1).start
    )
    found = store.table("findings", earlier, columns=["fingerprint"])["fingerprint"]
    return set(found.unique().to_pylist())


def _summary(overall: Group, changes: Sequence[Change], tests: int) -> str:
    if not overall.sessions:
        return "No session began in this period."
    if not overall.sessions_before:
        return "The period before has no sessions, so there is nothing to compare with."
    if not tests and min(overall.sessions, overall.sessions_before) < FEWEST_FOR_TEST:
        return f"Too few sessions to compare: that takes {FEWEST_FOR_TEST} in each period."
    if not changes:
        return "Nothing changed beyond noise."
    by_name: dict[str, Change] = {}  # the first change of each, which is its worst
    for change in changes:
        by_name.setdefault(change.agent or change.service or EVERY_SERVICE, change)
    verdicts = []
    for direction in ("worse", "better"):
        names = [name for name, change in by_name.items() if change.direction == direction]
        versions = {by_name[name].version for name in names}
        if len(names) > 3:
            names[2:] = [f"{len(names) - 2} others"]
        if names:
            who = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
            version = versions.pop() if len(versions) == 1 else None
            verdicts.append(
                f"{who} got {direction}" + (f" with version {version}" if version else "")
            )
    return "; ".join(verdicts) + "."


def _notices(period: Period, days: Sequence[Day], now: datetime) -> Iterator[str]:
    begun = (now.astimezone(zone(period.timezone)).date() - period.first).days + 1
    if begun <= 0:
        yield "This period has not begun."
    elif begun == period.days:
        yield "This period is partial: its last day is not over."
    elif begun < period.days:
        yield f"This period is partial: today is day {begun} of {period.days}."
    before, current = days[: period.days], days[period.days :][: max(begun - 1, 0)]
    for name, past in (("this period", current), ("the period before", before)):
        if 0 < (active := sum(day.sessions > 0 for day in past)) < len(past):
            yield f"Only {active} of {plural(len(past), 'full day')} in {name} had sessions."
