"""What reviewers have said: recording it, and what it adds up to."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from handspan_collector.errors import HandspanError, NotFoundError
from handspan_collector.model.reviews import ReviewEntry, ReviewKind
from handspan_collector.model.rows import Selection
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.store.interface import Store
from handspan_evals.review.model import Note, Precision
from handspan_evals.review.statistics import Sums, estimates

# An empty value takes back an earlier one.
VERDICTS = ("confirmed", "dismissed")
STATUSES = ("open", "fixed", "accepted")
NAME_CHARS = 80
NOTE_CHARS = 4_000
_CHOICES = {"verdict": (*VERDICTS, ""), "status": (*STATUSES, ""), "pin": ("pinned", "unpinned")}


def record(
    store: Store,
    kind: ReviewKind,
    target: str,
    value: str,
    *,
    author: str,
    trace_id: str | None = None,
    rule: str | None = None,
    now: datetime | None = None,
) -> None:
    """Add one entry. For a problem, `trace_id` names an example, which outlives the period."""
    value, author = value.strip(), author.strip()
    if not 0 < len(author) <= NAME_CHARS:
        raise HandspanError(f"give your name, in at most {NAME_CHARS} characters")
    if kind in _CHOICES and value not in _CHOICES[kind]:
        raise HandspanError(f"a {kind} is one of {', '.join(filter(None, _CHOICES[kind]))}")
    if kind == "note" and not 0 < len(value) <= NOTE_CHARS:
        raise HandspanError(f"a note has 1 to {NOTE_CHARS:,} characters")
    if kind == "owner" and len(value) > NAME_CHARS:
        raise HandspanError(f"an owner's name has at most {NAME_CHARS} characters")
    entry = ReviewEntry(
        id=uuid.uuid4().hex,
        kind=kind,
        target=target,
        value=Redactor().text(value),
        author=author,
        created_at=now or datetime.now(UTC),
        trace_id=target if kind in ("note", "pin") else trace_id,
        rule=rule,
    )
    # A pin may be filed under any of a session's traces.
    others = store.resolve(target) if (kind, value) == ("pin", "unpinned") else ()
    copies = (
        replace(entry, id=uuid.uuid4().hex, target=t, trace_id=t) for t in others if t != target
    )
    store.add_reviews([entry, *copies])


def pin(store: Store, id: str, *, author: str) -> None:
    """Pin the session that has this id, or that holds this trace."""
    traces = store.resolve(id.strip())
    rows = store.table("sessions", Selection(trace_ids=traces), columns=["trace_id"])
    if not len(rows):
        raise NotFoundError(f"no stored session or trace has the id {id!r}")
    record(store, "pin", rows["trace_id"][0].as_py(), "pinned", author=author)


class Ledger:
    def __init__(self, entries: Iterable[ReviewEntry]) -> None:
        self.notes: dict[str, list[Note]] = {}
        self._latest: dict[str, dict[str, ReviewEntry]] = {}
        for entry in entries:
            if entry.kind == "note":
                note = Note(entry.author, entry.value, entry.created_at)
                self.notes.setdefault(entry.target, []).append(note)
            else:
                self._latest.setdefault(entry.kind, {})[entry.target] = entry
        self.verdicts, self.owners, self.statuses = map(self._held, ("verdict", "owner", "status"))
        self.pinned = [t for t, entry in self._held("pin").items() if entry.value == "pinned"]

    def _held(self, kind: str) -> dict[str, ReviewEntry]:
        return {target: e for target, e in self._latest.get(kind, {}).items() if e.value}

    def tracking(self, fingerprint: str) -> ReviewEntry | None:
        """The entry that gives a problem its status. Having an owner alone opens it."""
        return self.statuses.get(fingerprint) or self.owners.get(fingerprint)

    def status(self, fingerprint: str) -> str | None:
        entry = self.tracking(fingerprint)
        return None if entry is None else entry.value if entry.kind == "status" else "open"

    def open_problems(self) -> list[ReviewEntry]:
        tracked = sorted((self.owners | self.statuses).items())
        return [entry for fingerprint, entry in tracked if self.status(fingerprint) == "open"]

    def precision(self) -> tuple[Precision, ...]:
        given = Counter(entry.rule for entry in self.verdicts.values())
        right = Counter(e.rule for e in self.verdicts.values() if e.value == "confirmed")
        rules = sorted(rule for rule in given if rule)
        hits, verdicts = (np.array([float(n[rule]) for rule in rules]) for n in (right, given))
        shares = estimates(Sums.of_hits(hits, verdicts), bounded=True)
        return tuple(
            Precision(rule, right[rule], given[rule] - right[rule], share)
            for rule, share in zip(rules, shares, strict=True)
        )
