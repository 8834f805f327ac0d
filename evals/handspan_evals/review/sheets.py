"""The review's tables and headline figures as text, for the file, Markdown and the page alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from handspan_collector import display
from handspan_collector.display import UNKNOWN, plain, plural
from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_evals.review.model import Change, Direction, Group, Problem, Review
from handspan_evals.review.words import amount, interval, share

_NAME_CHARS = 60
_AGENTS_OF_A_RULE = 4


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    note: str = ""  # how sure it is, or what it is out of
    was: str = ""  # in the period before
    change: Direction | None = None
    rose: bool = False


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    cells: Sequence[Cell]
    nested: bool = False  # under the line before it that is not
    note: str = ""


@dataclass(frozen=True, slots=True)
class Sheet:
    title: str
    note: str
    columns: Sequence[str]
    lines: Sequence[Line]


@dataclass(frozen=True, slots=True)
class Story:
    """The changes of one agent or service that went one way."""

    direction: Direction
    service: str | None
    first: Change
    rest: Sequence[str]


def stories(review: Review) -> Iterator[Story]:
    """A cause is told once, unless a later change has another."""
    for (way, service, _), run in groupby(
        review.changes, lambda c: (c.direction, c.service, c.agent)
    ):
        first, *others = run
        told = (first.version, first.model, first.mostly_agent)
        rest = [
            f"{c.sentence} {c.cause}"
            if c.cause and not {c.version, c.model, c.mostly_agent} <= {None, *told}
            else c.sentence
            for c in others
        ]
        yield Story(way, service, first, rest)


def headlines(review: Review) -> dict[str, Cell]:
    overall = review.overall
    delegations = plural(overall.delegations, "delegation")
    cells = {"Sessions": Cell(f"{overall.sessions:,}", delegations, f"{overall.sessions_before:,}")}
    for name in BUILT_IN_SCORES:
        cells[name.capitalize()] = _score(review, overall, f"score:{name}")
    return cells | {
        "Tokens a session": _tokens(review, overall),
        "Cost a session": _cost(review, overall),
        "Latency": _latency(review, overall),
    }


def scores(review: Review) -> Sheet:
    keys = [key for key, measure in review.measures.items() if measure.unit == "score"]
    names = [plain(key.removeprefix("score:"), 30).capitalize() for key in keys]
    lines = [
        _line(
            group,
            Cell(f"{group.sessions:,}", "", f"{group.sessions_before:,}"),
            *(_score(review, group, key) for key in keys),
            _share(review, group, "unscored:handoff"),
            _share(review, group, "no_contract"),
        )
        for group in review.groups
    ]
    columns = ["Service and agent", "Sessions", *names, "Handoff unscored", "No contract"]
    return Sheet(
        "Scores",
        "Means, with 95% intervals and the number scored. ▲ and ▼ mark changes beyond noise.",
        columns,
        lines,
    )


def spending(review: Review) -> Sheet:
    lines = []
    for group in review.groups:
        kept = group.figure("kept_out").now
        lines.append(
            _line(
                group,
                _tokens(review, group),
                _cost(review, group),
                _latency(review, group),
                _cell(review, group, "budget_use"),
                _share(review, group, "near_budget"),
                _cell(review, group, "kept_out", plural(round(kept.total), "token")),
            )
        )
    columns = ["Service and agent", "Tokens", "Cost", "Latency", "Budget used", "Past 90% of it"]
    note = "Means of a service's sessions, and of an agent's own runs."
    return Sheet("Spending", note, [*columns, "Kept out of the lead"], lines)


def rules(review: Review) -> Sheet:
    keys = [key for key in review.measures if key.startswith("rule:")]
    keys.sort(key=lambda key: -review.overall.figure(key).now.total)
    several = len({group.service for group in review.groups}) > 1
    lines = []
    for key in keys:
        agents = [group for group in review.groups if group.agent and key in group.figures]
        agents.sort(key=lambda group: -group.figure(key).now.total)
        names = [f"{g.agent} of {g.service}" if several else f"{g.agent}" for g in agents]
        names = [plain(name, 2 * _NAME_CHARS) for name in names[:_AGENTS_OF_A_RULE]]
        note = f"in {names[0] if len(agents) == 1 else plural(len(agents), 'agent')}"
        rule = plain(review.measures[key].label, _NAME_CHARS)
        lines.append(Line(rule, _rule(review, review.overall, key), note=note))
        if len(agents) > 1:
            pairs = zip(names, agents, strict=False)
            lines += [Line(name, _rule(review, group, key), nested=True) for name, group in pairs]
    columns = ["Rule and agent", "Sessions", "Share", "95% interval"]
    return Sheet("Findings by rule", "Sessions with a finding, dismissed or not.", columns, lines)


def precision(review: Review) -> Sheet:
    lines = []
    for rule in review.precision:
        found = rule.share
        bounds = "too few" if found.low is None else f"{share(found.low)}–{share(found.high)}"
        texts = (f"{rule.confirmed:,}", f"{rule.dismissed:,}", share(found.value), bounds)
        lines.append(Line(plain(rule.rule, _NAME_CHARS), [Cell(text) for text in texts]))
    columns = ["Rule", "Confirmed", "Dismissed", "Precision", "95% interval"]
    return Sheet("Precision of the rules", "From all your verdicts so far.", columns, lines)


def extent(problem: Problem) -> str:
    """Such as `14 sessions (9%), against 2 (1.3%) before`."""
    now = plural(problem.sessions, "session")
    now += f" ({share(problem.share)})" if problem.sessions else ""
    if problem.trend == "unknown":
        now = "no run of its agent to judge by"
    before = f"{problem.sessions_before:,} ({share(problem.share_before)})"
    return f"{now}, against {before if problem.sessions_before else 'none'} before"


def standing(problem: Problem) -> str:
    """Such as `open, Ana, carried over`."""
    status = "marked fixed, but seen since" if problem.recurred else problem.status
    owner = problem.owner and f"owned by {problem.owner}"
    carried = "carried over" if problem.carried_over else None
    return ", ".join(filter(None, (status, owner, carried)))


def _line(group: Group, *cells: Cell) -> Line:
    name = group.service if group.agent is None else group.agent
    return Line(plain(name or "", _NAME_CHARS), cells, nested=group.agent is not None)


def _cell(review: Review, group: Group, key: str, note: str = "") -> Cell:
    figure, measure = group.figure(key), review.measures[key]
    now, before = figure.now.value, figure.before.value
    was = "" if before is None else amount(measure, before)
    if now is None:
        return Cell(UNKNOWN, "", was)
    return Cell(amount(measure, now), note, was, figure.change, now > (before or 0))


def _score(review: Review, group: Group, key: str) -> Cell:
    now = group.figure(key).now
    return _cell(review, group, key, f"{interval(review.measures[key], now)} · n={now.count:,}")


def _share(review: Review, group: Group, key: str) -> Cell:
    now = group.figure(key).now
    return _cell(review, group, key, f"{now.total:,.0f} of {now.count:,}")


def _tokens(review: Review, group: Group) -> Cell:
    return _cell(review, group, "tokens", f"{group.figure('tokens').now.total:,.0f} in all")


def _cost(review: Review, group: Group) -> Cell:
    now = group.figure("cost_usd").now
    unpriced = group.sessions - now.sessions
    rest = f"+ {unpriced:,} unpriced" if unpriced else "in all"
    return _cell(review, group, "cost_usd", f"{display.cost(now.total)} {rest}")


def _latency(review: Review, group: Group) -> Cell:
    return _cell(review, group, "seconds", f"p95 {display.duration(group.p95_seconds)}")


def _rule(review: Review, group: Group, key: str) -> list[Cell]:
    figure = group.figure(key)
    count = Cell(f"{figure.now.total:,.0f}", "", f"{figure.before.total:,.0f}")
    return [count, _cell(review, group, key), Cell(interval(review.measures[key], figure.now))]
