"""A first `handspan.toml`, with budgets proposed from observed runs."""

from __future__ import annotations

import glob
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handspan_collector.display import plural
from handspan_collector.model.rows import AgentRunRow, Selection, Summary
from handspan_collector.model.session import total_tokens

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

HEADROOM = 1.5
PERCENTILE = 0.99
MOST_SESSIONS = 2000

# A run with one of these shows what went wrong, not what the job takes.
_NOT_TYPICAL = ("tool-loop", "unfinished-run", "truncated-handoff", "bloated-handoff")
_FEW_RUNS = 10


_USE: Mapping[str, Callable[[AgentRunRow], float | None]] = {
    "tokens": total_tokens,
    "window_tokens": lambda run: run.peak_window_tokens,
    "iterations": lambda run: run.llm_calls or None,
    "tool_calls": lambda run: run.tool_calls,
}

_HEAD = """\
# Handspan's settings. `handspan explain` lists the rules.
"""
_EXAMPLE = """\
# [limits]
# max_depth = 1
#
# [agents.researcher]
# budget = { tokens = 20000, iterations = 10, handoff_tokens = 400 }
# tools = { deny = ["send_*"] }
# contract = { cover = ["a topic that its handoff must address"] }
"""
_TAIL = """\
[gate]
# By default every finding of severity error fails the gate. Floors apply to a score's mean.
# min = { handoff = 0.8 }
"""


@dataclass(frozen=True)
class Observed:
    runs: Sequence[AgentRunRow] = ()
    faulty: frozenset[tuple[str, str]] = frozenset()  # (trace id, agent id)


@dataclass(frozen=True)
class AgentProposal:
    name: str
    delegated: bool
    runs: int
    set_aside: int
    budget: dict[str, int]


@dataclass(frozen=True)
class Proposal:
    sessions: int
    max_depth: int | None
    agents: tuple[AgentProposal, ...]

    def toml(self) -> str:
        return "\n".join((_HEAD, *(self._sections() if self.agents else [_EXAMPLE]), _TAIL))

    def _sections(self) -> Iterator[str]:
        yield (
            f"# Proposed from {plural(self.sessions, 'session')}.\n"
            f"# Each budget is {HEADROOM} times "
            f"the {PERCENTILE * 100:.0f}th percentile of what was used, rounded up.\n"
        )
        if self.max_depth:
            yield f"[limits]\nmax_depth = {self.max_depth}\n"
        yield from map(_section, self.agents)


def observed_in(summaries: Iterable[Summary]) -> Observed:
    summaries = list(summaries)
    findings = (finding for summary in summaries for finding in summary.findings)
    return Observed(
        [run for summary in summaries for run in summary.agent_runs],
        frozenset((f.trace_id, f.agent_id) for f in findings if f.rule in _NOT_TYPICAL),
    )


def observed_in_store(store: Store, selection: Selection) -> Observed:
    """The newest of the selected sessions that have settled."""
    sessions = store.table(
        "sessions", selection, columns=["trace_id", "settled"], limit=MOST_SESSIONS
    )
    chosen = Selection(trace_ids=tuple(s["trace_id"] for s in sessions.to_pylist() if s["settled"]))
    findings = store.table("findings", chosen, columns=["trace_id", "agent_id", "rule"]).to_pylist()
    return Observed(
        [AgentRunRow(**row) for row in store.table("agent_runs", chosen).to_pylist()],
        frozenset((f["trace_id"], f["agent_id"]) for f in findings if f["rule"] in _NOT_TYPICAL),
    )


def propose(observed: Observed) -> Proposal:
    by_name: dict[str, list[AgentRunRow]] = defaultdict(list)
    for run in sorted(observed.runs, key=lambda run: (run.depth, run.agent)):
        by_name[run.agent].append(run)
    return Proposal(
        sessions=len({run.trace_id for run in observed.runs}),
        max_depth=max((run.depth for run in observed.runs), default=None),
        agents=tuple(_for_agent(name, runs, observed) for name, runs in by_name.items()),
    )


def _for_agent(name: str, runs: Sequence[AgentRunRow], observed: Observed) -> AgentProposal:
    typical = [run for run in runs if (run.trace_id, run.agent_id) not in observed.faulty]
    budget = {}
    for key, used in _USE.items():
        # A limit that some traces cannot show would leave the gate with no verdict.
        if typical and all(used(run) is not None for run in runs):
            budget[key] = _limit([used(run) or 0 for run in typical])
    if handed_up := [run.tokens_handed_up for run in typical if run.tokens_handed_up]:
        budget["handoff_tokens"] = max(100, _limit(handed_up))
    delegated = any(run.delegated for run in runs)
    return AgentProposal(name, delegated, len(runs), len(runs) - len(typical), budget)


def _limit(amounts: Sequence[float]) -> int:
    """With headroom, and at least two more, rounded up to two digits."""
    high = sorted(amounts)[math.ceil(PERCENTILE * len(amounts)) - 1]
    limit = math.ceil(max(high * HEADROOM, high + 2))
    step: int = 10 ** max(0, len(str(limit)) - 2)
    return math.ceil(limit / step) * step


def _section(agent: AgentProposal) -> str:
    basis = plural(agent.runs, "run")
    if agent.set_aside:
        basis += f", less {agent.set_aside} that looped or ended badly"
    if agent.runs < _FEW_RUNS:
        basis += "; too few to be sure"
    lines = [f"[agents.{_key(agent.name)}]  # {basis}"]
    if agent.budget:
        lines.append(f"budget = {{ {', '.join(f'{k} = {v}' for k, v in agent.budget.items())} }}")
    if agent.delegated:
        lines.append('# contract = { cover = ["a topic that its handoff must address"] }')
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    """A name from a trace, as a TOML key that is no glob and holds nothing unprintable."""
    if re.fullmatch(r"[\w-]+", name, re.ASCII):
        return name
    escaped = (
        f"\\{c}" if c in '"\\' else c if c.isprintable() else f"\\U{ord(c):08x}"
        for c in glob.escape(name)
    )
    return f'"{"".join(escaped)}"'
