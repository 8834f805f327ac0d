"""The tools. Their docstrings are what the assistant reads."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from handspan_collector.errors import NotFoundError
from handspan_collector.model.messages import Message
from handspan_collector.model.results import ScoredSession
from handspan_collector.model.rows import Selection
from handspan_collector.model.session import AgentRun, Session
from handspan_evals.assistant.paging import MAX_ITEMS, REPLY_CHARS, clipped, page
from handspan_evals.evidence import SessionEvidence
from handspan_evals.query import run_query
from handspan_evals.session_json import agent_json, finding_json
from handspan_evals.times import parse_time
from handspan_evals.views.stored import recall
from handspan_evals.views.windows import Window, window_at

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store

Reply = dict[str, Any]
SessionId = Annotated[str, Field(description="A session id, or the id of any of its traces.")]
Agent = Annotated[str, Field(description="An agent run's id, or its name if it ran once.")]
Call = Annotated[int | None, Field(ge=1, description="Its nth model call; by default the last.")]
Offset = Annotated[int, Field(ge=0, le=100_000, description="`next_offset` of the page before.")]
Limit = Annotated[int, Field(ge=1, le=MAX_ITEMS)]

_LISTED = (
    *("session_id", "trace_id", "started_at", "project", "service", "version", "task", "agents"),
    *("handoff", "budget", "contract", "errors", "warnings", "worst_rule", "worst_message"),
)
_SQL_SECONDS = 20


class Tools:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list_sessions(
        self,
        failing: bool = True,
        since: Annotated[str | None, Field(description="ISO 8601, or an age such as 2h.")] = None,
        project: str | None = None,
        service: str | None = None,
        agent: str | None = None,
        rule: str | None = None,
        text: str | None = None,
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Reply:
        """List sessions, newest first: by default, those with an error or a warning. Start here."""
        selection = Selection(
            failing=failing,
            since=parse_time(since) if since else None,
            project=project,
            service=service,
            agent=agent,
            rule=rule,
            text=text,
        )
        table = self._store.table("sessions", selection, columns=_LISTED, limit=offset + limit + 1)
        newest = table.sort_by([("started_at", "descending"), ("trace_id", "ascending")])
        return page(newest.to_pylist(), offset, limit, dict)

    def read_agents(self, session: SessionId, offset: Offset = 0, limit: Limit = 20) -> Reply:
        """Read each agent run: its brief, its handoff as produced and as received, its scores."""
        scored = self._open(session)
        about = clipped({"task": scored.session.task, "answer": scored.session.answer})
        runs = page(scored.session.runs, offset, limit, lambda run: agent_json(scored, run))
        return {**about, **runs}

    def read_findings(self, session: SessionId, offset: Offset = 0, limit: Limit = 20) -> Reply:
        """Read what went wrong, with quoted evidence. The first finding is the likely origin.

        `gaps` are faults of the trace, which may hide faults of the agents.
        """
        scored = self._open(session)
        gaps = sorted({gap.code for gap in scored.session.gaps})
        crashed = [crash.name for crash in scored.crashes]
        findings = page(scored.findings, offset, limit, finding_json)
        return {**clipped({"gaps": gaps, "crashed_rules": crashed}), **findings}

    def read_window(
        self,
        session: SessionId,
        agent: Agent,
        call: Call = None,
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Reply:
        """Read the messages that one model call was given, each with its origin and tokens."""
        window = self._window(session, agent, call)
        about = {
            **_heading(window),
            "tokens_by_origin": {origin.value: n for origin, n in window.make_up.items()},
            "tools": [tool.name for tool in window.call.tools],
            "recorded": window.call.window is not None,
            "partial": window.call.window_is_partial,
        }
        numbered = list(enumerate(window.messages))
        return {**clipped(about), **page(numbered, offset, limit, lambda m: _message(window, *m))}

    def read_window_changes(
        self,
        session: SessionId,
        agent: Agent,
        call: Call = None,
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Reply:
        """Read what a window gained and lost since the previous call, or against its parent's."""
        window = self._window(session, agent, call)
        if (change := window.change) is None:
            raise NotFoundError("There is no recorded window to compare this one with")
        summary = change.compacted
        entries: list[tuple[str, int | None, Message]] = [
            *(("removed", None, message) for message in change.removed),
            *(("compacted", None, message) for message in (summary.replaced if summary else ())),
            *(("rewritten", r.position, window.messages[r.position]) for r in change.rewritten),
            *(("summary", s.position, window.messages[s.position]) for s in [summary] if s),
            *(("added", position, window.messages[position]) for position in change.added),
        ]
        about = {
            **_heading(window),
            "against": window.against,
            "kept": change.kept,
            "tools_added": change.tools_added,
            "tools_removed": change.tools_removed,
        }
        listed = page(
            entries, offset, limit, lambda e: {"change": e[0], **_message(window, *e[1:])}
        )
        return {**clipped(about), **listed}

    def read_message(
        self,
        session: SessionId,
        agent: Agent,
        position: Annotated[int, Field(ge=0)],
        call: Call = None,
        offset: Annotated[int, Field(ge=0, description="In characters.")] = 0,
    ) -> Reply:
        """Read the whole text of one message of a window, where another tool cut it short."""
        messages = self._window(session, agent, call).messages
        if position >= len(messages):
            raise NotFoundError(f"That window has {len(messages)} messages, numbered from 0")
        text, end = messages[position].text, offset + REPLY_CHARS // 2
        return {"text": text[offset:end], "next_offset": end if end < len(text) else None}

    def follow_fact(
        self,
        session: SessionId,
        text: Annotated[str, Field(min_length=1, max_length=500)],
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Reply:
        """Follow a number, id or phrase: where it appeared, who held it, where it was lost."""
        model = self._open(session).session
        trail = SessionEvidence(model).follow(text)
        steps = [*((s, False) for s in trail.sightings), *((s, True) for s in trail.losses)]
        return page(
            sorted(steps, key=lambda step: step[0].time_ns),
            offset,
            limit,
            lambda step: {
                "agent": model.run_by_id[step[0].run_id].name,
                "agent_id": step[0].run_id,
                "place": step[0].place.value,
                "lost": step[1],
                "span_id": step[0].span_id,
                "quote": step[0].quote,
            },
        )

    def run_sql(self, query: str, offset: Offset = 0, limit: Limit = 50) -> Reply:
        """Run one read-only SELECT. Add ORDER BY to page.

        Views: sessions, agent_runs, delegations, findings, scores, gaps, spans, logs, reviews.
        """
        result = run_query(self._store, query, offset + limit + 1, _SQL_SECONDS)
        return page(result.rows, offset, limit, lambda r: dict(zip(result.columns, r, strict=True)))

    def _open(self, id: str) -> ScoredSession:
        return recall(self._store, id).explained()

    def _window(self, id: str, agent: str, call: int | None) -> Window:
        session = self._open(id).session
        run = _find_run(session, agent)
        return window_at(session, run, (call or len(run.model_calls) or 1) - 1)


def _find_run(session: Session, agent: str) -> AgentRun:
    runs = [run for run in session.runs if agent in (run.id, run.name, run.path)]
    if len(runs) != 1:
        known = clipped([f"{run.name} ({run.id})" for run in runs or session.runs])
        raise NotFoundError(f"{len(runs)} runs match; give one of these ids: {', '.join(known)}")
    return runs[0]


def _heading(window: Window) -> Reply:
    return {"call": window.number, "span_id": window.call.span_id, "tokens": window.tokens}


def _message(window: Window, position: int | None, message: Message) -> Reply:
    return {
        "position": position,
        "role": message.role,
        "origin": message.origin.value,
        "tokens": round(message.tokens * window.call.token_scale),
        "text": message.text,
        "tool": message.tool_name,
        "requests": [asdict(request) for request in message.requests],
    }
