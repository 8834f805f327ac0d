"""A damaged trace keeps every span, and says what is wrong."""

from dataclasses import replace
from pathlib import Path

import pytest

from handspan_collector.assembly import assemble, gaps
from handspan_collector.model.raw import Batch
from tests.support.traces import Agent, Tool, TraceBuilder, say, session_of

HELLO = [say("user", "Hello")]


def codes(session):
    return [gap.code for gap in session.gaps]


def small():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    step = trace.span("step", lead)
    return trace, lead, step, trace.chat(step, HELLO, say("assistant", "Hello"))


def test_a_whole_trace_has_none():
    assert not session_of(Agent("lead", steps=[Agent("child", steps=[Tool("ls")])])).gaps


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"parent_id": "f" * 16}, "missing-parent"),
        ({"start_ns": 5}, "clock-skew"),
        ({"dropped_attributes": 1}, "dropped-data"),
        ({"dropped_events": 1}, "dropped-data"),
    ],
)
def test_a_fault_of_one_span_names_it(change, code):
    trace, _, _, call = small()
    trace.change(call, **change)
    session = session_of(trace)
    (gap,) = (gap for gap in session.gaps if gap.code == code)
    assert (gap.span_ids, len(session.spans), session.usage.input_tokens) == ((call,), 3, 10)
    assert gap.help


@pytest.mark.parametrize("length", [1, 3])
def test_a_cycle_is_cut_at_its_earliest_span(length):
    trace, lead, _, call = small()
    trace.change(lead, parent_id=lead if length == 1 else call)
    session = session_of(trace)
    assert [placed.depth for placed in session.spans] == [0, 1, 2]
    assert "parent-cycle" in codes(session)


def test_of_two_spans_with_one_id_the_first_is_kept():
    trace, lead, _, _ = small()
    spans = trace.batch().spans
    session = session_of(Batch([*spans, replace(trace.spans[lead], name="other")]))
    assert (session.spans[0].span.name, codes(session)) == (
        "invoke_agent lead",
        ["conflicting-spans"],
    )
    assert codes(session_of(Batch(spans, conflicts=[(trace.trace_id, lead)]))) == codes(session)


def test_json_that_a_length_limit_cut_is_not_taken_for_missing_content():
    trace = TraceBuilder()
    trace.chat(trace.agent("lead"), '[{"role": "user", "parts": [{"type": "te')
    assert codes(session_of(trace)) == ["unreadable-content"]


def test_calls_that_name_their_agent_make_a_run_though_its_span_is_missing():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    trace.chat(lead, HELLO, say("assistant", "Hello"), attributes={"gen_ai.agent.name": "lead"})
    batch = trace.batch(without={lead})
    for unsettled, status in (((), "unknown"), ({trace.trace_id}, "running")):
        (session,) = assemble(batch, unsettled=unsettled)
        assert [(run.id, run.name, run.status) for run in session.runs] == [(lead, "lead", status)]
        assert (codes(session), len(session.spans)) == (["missing-parent"], 1)


def test_depth_is_no_limit():
    trace = TraceBuilder()
    parent = None
    for _ in range(1200):
        parent = trace.tool("ask", trace.agent("again", parent))
    session = session_of(trace)
    assert (session.runs[-1].depth, session.spans[-1].depth) == (1199, 2399)


def test_the_docs_explain_every_code():
    page = (Path(__file__).parents[3] / "docs" / "frameworks.md").read_text(encoding="utf-8")
    assert [code for code in gaps.CODES if f"| `{code}` |" not in page] == []
