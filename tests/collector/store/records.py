"""Small records and rows for the store's tests."""

import hashlib
import json
import random
import time
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

from handspan_collector.model import rows
from handspan_collector.model.raw import Batch, Event, JsonArray, Link, LogRecord, Source, Span
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.store.interface import Progress, Shard

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
SOURCE = Source({"service.name": "shop"}, "tests")


def trace_id(name):
    return hashlib.blake2b(name.encode(), digest_size=16).hexdigest()


A, B, C, D = map(trace_id, "abcd")


def nanoseconds(moment):
    return int(moment.timestamp()) * 10**9


def span(trace, number=1, attributes=None, *, at=NOON, **more):
    """Number 1 is the root, and the parent of the others."""
    parent = None if number == 1 else f"{1:016x}"
    start = nanoseconds(at) + number
    made = Span(trace, f"{number:016x}", parent, f"step {number}", start, start + 10**9)
    return replace(made, **{"attributes": attributes or {}, "source": SOURCE} | more)


def log(trace, number=1, body="hello", *, at=NOON):
    span_id = f"{1:016x}" if trace else ""
    return LogRecord(trace, span_id, nanoseconds(at) + number, "note", body, source=SOURCE)


def noise(seed, size):
    """Text that does not compress below half."""
    return random.Random(seed).randbytes(size // 2).hex()


def long_run(trace, turns, size=1000):
    """Model calls that each repeat the history before them."""
    history = [json.dumps({"role": "user", "content": noise(n, size)}) for n in range(turns)]
    return [
        span(trace, n + 2, {"gen_ai.input.messages": JsonArray(tuple(history[: n + 1]))})
        for n in range(turns)
    ]


def of_every_kind(trace=A):
    """A batch that sets every field, with every kind of value. The format-1 store holds it."""
    long = 'A line with "quotes", a \\, 漢字, 🙂 and a \0.\n\n' * 200
    values = {
        "": "",
        "short": 'it\'s {"text": 1}',
        "long": long,
        "medium": "m" * 200,
        "numbers": [0, -(2**63), 2**63 - 1, 1.0, -0.0, 5e-324, 1e308, float("inf"), True, None],
        "bytes": [b"", b"\xff\x00", bytes(range(256))],
        "array": JsonArray(('{"a": 1}', json.dumps({"b": long}), '{"a": 1}'), ", "),
        "no items": JsonArray(()),
        "like a tag": {"text": 1, "map": {"array": [2], "join": long}, "float": "nan"},
        "nested": [[{"deep": [{}, []]}]],
    }
    source = Source(values | {"service.name": "shop"}, "scope", "1.2", {"k": long}, "r", "s")
    full = span(
        trace,
        2,
        values,
        source=source,
        name="naïve\n'; DROP TABLE spans; --",
        kind=3,
        status_code=2,
        status_message="it broke",
        events=(Event("first", 5, values, 1), Event("", 0)),
        links=(Link(B, "f" * 16, values, "k=v", 257, 2), Link("", "")),
        dropped_attributes=3,
        dropped_events=4,
        dropped_links=2**32 - 1,
        trace_state="a=b",
        flags=2**32 - 1,
    )
    logs = [
        LogRecord(trace, "f" * 16, nanoseconds(NOON), "e", values, values, source, 8, 9, "I", 1, 1),
        *(log(trace, n, body) for n, body in enumerate([None, long, 1.5, values["array"]])),
    ]
    return Batch([full, span(trace), span(trace, 3, start_ns=0, end_ns=2**63 - 1)], logs)


def same(found, expected):
    """Equal in order and in type too, where `==` takes 1, 1.0 and True as one."""
    parts = ("spans", "logs", "conflicts")
    return all(repr(list(getattr(found, p))) == repr(list(getattr(expected, p))) for p in parts)


_BLANKS = {"str": "x", "int": 0, "float": 1.0, "bool": True, "tuple[str, ...]": ()}


def _row(kind, given):
    return kind(**{f.name: given.get(f.name, _BLANKS.get(f.type)) for f in fields(kind)})


def summary(*traces, id=None, at=NOON, **given):
    """A lead and a helper, with one score, one finding and one gap."""
    shared = {
        "session_id": id or traces[0],
        "trace_id": traces[0],
        "trace_ids": traces,
        "project": "default",
        "started_at": at,
        "agents": ("lead", "helper"),
        "rules": ("tool-loop",),
    } | given
    lead = {"agent_id": "1", "agent": "lead", "delegated": False}
    helper = shared | {"agent_id": "2", "agent": "helper", "parent_id": "1"}
    return rows.Summary(
        session=_row(rows.SessionRow, shared),
        agent_runs=[_row(rows.AgentRunRow, shared | lead), _row(rows.AgentRunRow, helper)],
        scores=[_row(rows.ScoreRow, helper | {"name": "handoff", "value": 0.5})],
        findings=[_row(rows.FindingRow, helper | {"rule": "tool-loop", "id": f"f-{traces[0]}"})],
        gaps=[_row(rows.GapRow, shared)],
    )


def review(id, kind="note", target=A, value="seen", *, minute=0, **more):
    moment = NOON + timedelta(minutes=minute)
    return ReviewEntry(
        id=id, kind=kind, target=target, value=value, author="kim", created_at=moment, **more
    )


def due(store, *, stale=False, shard=None):
    """Pending traces by id. With `stale`, all have been silent for long enough."""
    found = store.pending(10_000, time.time_ns() + 10**12 if stale else 0, shard or Shard())
    return {trace.trace_id: trace for trace in found}


def progress(traces, *, settled=True):
    return [Progress(trace_id=t.trace_id, revision=t.revision, settled=settled) for t in traces]


def add_sessions(store, *summaries):
    """Write a root for each of their traces, and save them as scored."""
    sessions = [each.session for each in summaries]
    store.write(Batch([span(t, at=s.started_at) for s in sessions for t in s.trace_ids]))
    own = {trace for session in sessions for trace in session.trace_ids}
    store.save(summaries, progress(t for t in due(store).values() if t.trace_id in own))


def column(store, table, name="trace_id", limit=None, **selection):
    found = store.table(table, rows.Selection(**selection), columns=[name], limit=limit)
    return found[name].to_pylist() if limit else sorted(found[name].to_pylist())
