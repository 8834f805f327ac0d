"""Fetch the text of the few sessions that a review shows, and link to their replays."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any
from urllib.parse import urlencode

from handspan_collector.display import plain
from handspan_collector.model.rows import Selection, TableName
from handspan_collector.store.interface import Store
from handspan_evals.review.ledger import Ledger
from handspan_evals.review.model import Finding, Reading

_QUOTES = 3
_TEXT_CHARS = 400
_FINDINGS_OF_A_SESSION = 8

Row = dict[str, Any]


class Details:
    def __init__(self, store: Store, traces: Collection[str], ledger: Ledger, url: str) -> None:
        def read(name: TableName) -> list[Row]:
            selection = Selection(trace_ids=tuple(sorted(traces)))
            return list(store.table(name, selection).to_pylist()) if traces else []

        self._ledger, self._url = ledger, url
        self._sessions = {row["trace_id"]: row for row in read("sessions")}
        self._findings: dict[str, list[Row]] = {}
        for row in sorted(read("findings"), key=lambda row: row["position"]):
            self._findings.setdefault(row["trace_id"], []).append(row)

    def row_of(self, trace: str, fingerprint: str) -> Row | None:
        rows = self._findings.get(trace, [])
        return next((row for row in rows if row["fingerprint"] == fingerprint), None)

    def finding(self, row: Row) -> Finding:
        verdict = self._ledger.verdicts.get(row["id"])
        quotes = json.loads(row["evidence"])[:_QUOTES]
        return Finding(
            id=row["id"],
            trace_id=row["trace_id"],
            session_id=row["session_id"],
            started_at=row["started_at"],
            rule=row["rule"],
            severity=row["severity"],
            message=plain(row["message"], _TEXT_CHARS),
            quotes=tuple((plain(q["label"], 60), plain(q["quote"], _TEXT_CHARS)) for q in quotes),
            help=row["help"],
            url=self._replay(session=row["trace_id"], finding=row["id"]),
            verdict=verdict.value if verdict else None,
            verdict_by=verdict.author if verdict else None,
        )

    def reading(self, trace: str, reason: str) -> Reading | None:
        """None for a session that is not stored, or not among those selected."""
        if (row := self._sessions.get(trace)) is None:
            return None
        findings = [f for f in self._findings.get(trace, []) if f["severity"] != "note"]
        # What was said before a late root arrived is filed under another of its traces.
        notes = [note for own in row["trace_ids"] for note in self._ledger.notes.get(own, [])]
        return Reading(
            trace_id=trace,
            session_id=row["session_id"],
            service=row["service"],
            version=row["version"],
            started_at=row["started_at"],
            task=row["task"],
            reason=reason,
            url=self._replay(session=trace),
            findings=tuple(map(self.finding, findings[:_FINDINGS_OF_A_SESSION])),
            notes=tuple(notes),
            pinned=any(own in self._ledger.pinned for own in row["trace_ids"]),
        )

    def _replay(self, **parameters: str) -> str:
        return f"{self._url}/replay?{urlencode(parameters)}"
