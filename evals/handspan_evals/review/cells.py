"""Cut the rows into cells, one a session or one an agent in a session, and measure them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_evals.review.columns import Columns, Flags, Floats, Ints, Labels, distinct
from handspan_evals.review.model import Measure
from handspan_evals.review.statistics import Sample

NEAR_BUDGET = 0.9
MOST_AGENTS = 200
MOST_SCORES = 20


@dataclass(frozen=True, slots=True)
class Cells:
    """`of_runs` and the like give each row's cell, or -1."""

    names: list[tuple[str, str | None]]  # of the groups: a service, and perhaps an agent
    group: Ints
    session: Ints
    of_runs: Ints
    of_scores: Ints
    of_findings: Ints
    by_agent: bool
    left_out: int = 0  # groups past the limit

    def sample(self, cell: Ints, values: Floats | Flags, counted: Floats | Flags) -> Sample:
        """Add up each cell's known values, and what they count for."""
        kept = np.flatnonzero((cell >= 0) & (counted > 0) & np.isfinite(values))
        cell, size = cell[kept], len(self.group)
        total, count = (np.bincount(cell, column[kept], size) for column in (values, counted))
        return Sample(total.astype(np.float64), count.astype(np.float64))


def session_cells(columns: Columns) -> Cells:
    return Cells(
        names=[(service, None) for service in columns.service.names],
        group=columns.service.codes,
        session=columns.sessions.session,
        of_runs=columns.runs.session,
        of_scores=columns.scores.session,
        of_findings=columns.findings.session,
        by_agent=False,
    )


def agent_cells(columns: Columns) -> Cells:
    agents = columns.agent.names
    width = len(agents) + 1  # the spare code is for rows whose agent has no run
    keys = distinct(columns.runs.session * width + columns.agent.codes)
    pairs = columns.service.codes[keys // width] * width + keys % width
    groups, sizes = np.unique(pairs, return_counts=True)
    busiest = np.sort(groups[np.argsort(-sizes, kind="stable")[:MOST_AGENTS]])
    kept = np.isin(pairs, busiest)
    keys, pairs = keys[kept], pairs[kept]
    padded = np.append(keys, -1)

    def cells_of(session: Ints, agent: Labels) -> Ints:
        wanted = session * width + agent.codes % width
        found = np.searchsorted(keys, wanted)
        return np.where(padded[found] == wanted, found, -1)

    return Cells(
        names=[(columns.service.names[pair // width], agents[pair % width]) for pair in busiest],
        group=np.searchsorted(busiest, pairs),
        session=keys // width,
        of_runs=cells_of(columns.runs.session, columns.agent),
        of_scores=cells_of(columns.scores.session, columns.scores.labels("agent", agents)),
        of_findings=cells_of(columns.findings.session, columns.findings.labels("agent", agents)),
        by_agent=True,
        left_out=len(groups) - len(busiest),
    )


def measure_cells(columns: Columns, cells: Cells) -> Iterator[tuple[Measure, Sample]]:
    yield from _scores(columns, cells)
    rules = columns.findings.labels("rule")
    every = np.ones(len(cells.group))
    for code, rule in enumerate(rules.names):
        hit = np.zeros(len(cells.group))
        hit[cells.of_findings[(rules.codes == code) & (cells.of_findings >= 0)]] = 1
        yield Measure(f"rule:{rule}", rule, "share", "worse"), Sample(hit, every)
    yield from _spending(columns, cells)
    yield from _delegating(columns, cells)


def _scores(columns: Columns, cells: Cells) -> Iterator[tuple[Measure, Sample]]:
    scores = columns.scores
    names, values = scores.labels("name"), scores.numbers("value")
    delegated = scores.flags("delegated")
    others = [name for name in names.names if name not in BUILT_IN_SCORES][:MOST_SCORES]
    for name in (*BUILT_IN_SCORES, *others):
        rows = np.flatnonzero(
            names.codes == (names.names.index(name) if name in names.names else -1)
        )
        cell, value, owed = cells.of_scores[rows], values[rows], delegated[rows]
        # As in the gate: a lead's own budget score counts for it, and not among delegations.
        counted = owed | (cells.by_agent or name in others)
        measure = Measure(f"score:{name}", f"{name} score", "score", "better")
        yield measure, cells.sample(cell, value, counted)
        if name not in others:
            # `no_contract` already tests the last.
            tested = name != "contract"
            label = f"share of delegations with no {name} score"
            measure = Measure(f"unscored:{name}", label, "share", "worse" if tested else None)
            yield measure, cells.sample(cell, np.isnan(value), owed)


def _spending(columns: Columns, cells: Cells) -> Iterator[tuple[Measure, Sample]]:
    """Of a session, or of one run of an agent."""
    rows, cell = (
        (columns.runs, cells.of_runs) if cells.by_agent else (columns.sessions, cells.session)
    )
    every = np.ones(len(cell))
    for measure, values in (
        (Measure("tokens", "tokens", "tokens", "worse"), rows.tokens()),
        (Measure("cost_usd", "cost", "usd", "worse"), rows.numbers("cost_usd")),
        (Measure("seconds", "latency", "seconds", "worse"), rows.numbers("seconds")),
    ):
        yield measure, cells.sample(cell, values, every)


def _delegating(columns: Columns, cells: Cells) -> Iterator[tuple[Measure, Sample]]:
    runs, cell = columns.runs, cells.of_runs
    delegated = runs.flags("delegated")
    label = "share of delegations with no contract"
    without = ~runs.flags("has_contract")
    yield Measure("no_contract", label, "share", "worse"), cells.sample(cell, without, delegated)

    use = runs.numbers("budget_use")
    budgeted, near = ~np.isnan(use), use >= NEAR_BUDGET - 1e-9
    yield Measure("budget_use", "use of budget", "share", None), cells.sample(cell, use, budgeted)
    label = f"share of runs past {NEAR_BUDGET:.0%} of a budget"
    yield Measure("near_budget", label, "share", "worse"), cells.sample(cell, near, budgeted)

    seen = runs.numbers("tokens_seen")
    kept = np.maximum(seen - runs.numbers("tokens_handed_up"), 0)
    label = "share of tokens kept out of the parent's window"
    yield Measure("kept_out", label, "share", "better"), cells.sample(cell, kept, seen * delegated)
