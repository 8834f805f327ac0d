"""The review in each format, and pinned sessions as test inputs."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from handspan_collector.display import cell, plain
from handspan_collector.model.rows import Selection
from handspan_collector.store.interface import Store
from handspan_evals.reading import open_session, stored_settings
from handspan_evals.review.compute import pinned_traces
from handspan_evals.review.html import to_html
from handspan_evals.review.ledger import Ledger
from handspan_evals.review.markdown import to_markdown
from handspan_evals.review.model import Review
from handspan_evals.summary import case_id

Rows = Iterator[list[Any]]


def render(review: Review, format: str, table: str = "figures") -> str:
    """As `html`, `markdown`, `json`, or one table as `csv`."""
    if format == "csv":
        return to_csv(review, table)
    return {"html": to_html, "markdown": to_markdown, "json": to_json}[format](review)


def to_json(review: Review) -> str:
    return json.dumps(json.loads(msgspec.json.encode(review)), indent=2) + "\n"


def _figures(review: Review) -> Rows:
    fields = ("value", "low", "high", "total", "count", "sessions")
    yield ["service", "agent", "measure", *fields, *(f"{f}_before" for f in fields), "change"]
    for group in (review.overall, *review.groups):
        for key, figure in group.figures.items():
            numbers = (getattr(side, f) for side in (figure.now, figure.before) for f in fields)
            yield [group.service, group.agent, key, *numbers, figure.change]


def _problems(review: Review) -> Rows:
    fields = ["fingerprint", "rule", "severity", "agent_path", "subject", "trend", "sessions"]
    fields += ["sessions_before", "share", "share_before", "owner", "status"]
    yield [*fields, "message", "url"]
    for problem in review.problems:
        example = next(([e.message, e.url] for e in problem.examples), [None, None])
        yield [*(getattr(problem, field) for field in fields), *example]


def _queue(review: Review) -> Rows:
    fields = ["session_id", "trace_id", "service", "version", "task", "reason", "pinned", "url"]
    yield [*fields, "started_at", "notes"]
    for item in review.queue:
        notes = " | ".join(f"{note.author}: {note.text}" for note in item.notes)
        yield [*(getattr(item, field) for field in fields), item.started_at.isoformat(), notes]


TABLES: dict[str, Callable[[Review], Rows]] = {
    "figures": _figures,
    "problems": _problems,
    "queue": _queue,
}


def to_csv(review: Review, table: str = "figures") -> str:
    output = io.StringIO()
    rows = ([_text(v) if isinstance(v, str) else v for v in row] for row in TABLES[table](review))
    csv.writer(output).writerows(rows)
    return output.getvalue()


def _text(value: str) -> str:
    return cell(plain(value))


def pinned_tasks(store: Store, selection: Selection) -> Iterator[str]:
    """A JSON line for each pinned session, with its whole task and what reviewers said."""
    ledger, settings = Ledger(store.reviews()), stored_settings(store)
    for trace in pinned_traces(store, ledger, selection):
        scored = open_session(store, trace, settings)
        session = scored.session
        verdicts = {id: entry.value for id, entry in ledger.verdicts.items()}
        record = {
            "case": case_id(session),
            "task": session.task,
            "answer": session.answer,
            "session_id": session.id,
            "trace_id": trace,
            "service": session.service,
            "version": session.version,
            "findings": [
                {
                    "rule": f.rule,
                    "agent": f.agent,
                    "message": f.message,
                    "verdict": verdicts.get(f.id),
                }
                for f in scored.findings
            ],
            "notes": [
                {"author": note.author, "text": note.text}
                for own in session.trace_ids
                for note in ledger.notes.get(own, [])
            ],
        }
        yield json.dumps(record) + "\n"
