"""What each service's instrumentation records and what it lacks, over many sessions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from handspan_collector.model.session import DelegationKind, Delivery, Gap, Session


@dataclass(frozen=True, slots=True)
class Coverage:
    name: str
    recorded: int
    total: int
    unit: str


@dataclass(frozen=True, slots=True)
class RecurringGap:
    code: str
    sessions: int
    example_session: str  # the newest
    message: str  # the example's
    help: str


@dataclass(frozen=True, slots=True)
class Diagnosis:
    project: str
    service: str | None
    frameworks: tuple[str, ...]
    sessions: int
    agent_runs: int
    coverage: tuple[Coverage, ...]
    gaps: tuple[RecurringGap, ...]  # the commonest first


def diagnose(sessions: Iterable[Session]) -> list[Diagnosis]:
    services: defaultdict[tuple[str, str], list[Session]] = defaultdict(list)
    for session in sorted(sessions, key=lambda session: -session.start_ns):
        services[session.project, session.service or ""].append(session)
    return [_diagnose_service(services[key]) for key in sorted(services)]


def _diagnose_service(sessions: list[Session]) -> Diagnosis:
    return Diagnosis(
        project=sessions[0].project,
        service=sessions[0].service,
        frameworks=tuple(dict.fromkeys(name for s in sessions for name in s.frameworks)),
        sessions=len(sessions),
        agent_runs=sum(len(session.runs) for session in sessions),
        coverage=_coverage(sessions),
        gaps=_recurring_gaps(sessions),
    )


def _coverage(sessions: list[Session]) -> tuple[Coverage, ...]:
    runs = [run for session in sessions for run in session.runs]
    calls = [call for run in runs for call in run.model_calls]
    calls += [call for session in sessions for call in session.loose_calls]
    calls = [call for call in calls if call.error is None]
    tools = [tool for run in runs for tool in run.tool_calls if not tool.is_pending]
    delegations = [delegation for session in sessions for delegation in session.delegations]
    returning = [d for d in delegations if d.kind is not DelegationKind.TRANSFER]

    def share(name: str, unit: str, recorded: Sequence[bool]) -> Coverage:
        return Coverage(name, sum(recorded), len(recorded), unit)

    shares = (
        share("tokens", "model call", [c.usage.input_tokens is not None for c in calls]),
        share("cost", "model call", [c.usage.cost_usd is not None for c in calls]),
        share("windows", "model call", [c.window is not None for c in calls]),
        share("tool results", "tool call", [t.result is not None or t.failed for t in tools]),
        share("briefs", "delegation", [d.brief is not None for d in returning]),
        share("handoffs", "delegation", [d.produced is not None for d in delegations]),
        share("delivery", "delegation", [d.delivery is not Delivery.UNKNOWN for d in returning]),
    )
    return tuple(coverage for coverage in shares if coverage.total)


def _recurring_gaps(sessions: list[Session]) -> tuple[RecurringGap, ...]:
    alike: defaultdict[tuple[str, str], list[tuple[Session, Gap]]] = defaultdict(list)
    for session in sessions:
        for gap in (*session.gaps, *_hints(session)):
            alike[gap.code, gap.help].append((session, gap))
    gaps = (
        RecurringGap(code, len(found), found[0][0].id, found[0][1].message, help)
        for (code, help), found in alike.items()
    )
    return tuple(sorted(gaps, key=lambda gap: (-gap.sessions, gap.code)))


def _hints(session: Session) -> Iterable[Gap]:
    """What is no fault of one trace, yet worth mending."""
    calls = [call for run in session.runs for call in run.model_calls]
    for call in (*calls, *session.loose_calls):
        usage = call.usage
        if None not in (usage.input_tokens, usage.output_tokens) and usage.cost_usd is None:
            yield Gap(
                code="no-price",
                message=f"the price of {call.model or 'its model'} is unknown, so its cost is too",
                help=f'Set input_usd_per_million and output_usd_per_million under [models."'
                f'{call.model or "*"}"] in handspan.toml.',
            )
            break
