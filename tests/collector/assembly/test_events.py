"""The shim's declarations and events, and scores that came with the trace."""

import json

from handspan import conventions as names
from handspan.policy import Budget, Policy
from handspan_collector.assembly import assemble
from handspan_collector.model.raw import Source
from tests.support.traces import Agent, TraceBuilder, say, session_of

POLICY = Policy(budget=Budget(tokens=500), context="summary")
PACKAGE = json.dumps({"role": "scout", "objective": "Map the cave."})


def test_declarations_are_read_on_any_instrumentor_s_span():
    declared = {
        names.POLICY: POLICY.to_json(),
        names.PACKAGE: PACKAGE,
        names.STATUS: "cut-off",
        names.STATUS_REASON: "50 iterations",
        names.REPORTED_STATUS: "completed",
        names.HANDOFF_TRUNCATED: True,
        names.CONTEXT_SUMMARY: "We came in from the north.",
    }
    child = Agent("scout", "We came in from the north. Map the cave.", attributes=declared)
    session = session_of(Agent("lead", steps=[child]))
    scout, (delegation,) = session.runs[1], session.delegations
    assert (scout.policy, scout.package_fields) == (POLICY, {"role", "objective"})
    assert (scout.status, scout.status_reason) == ("cut-off", "50 iterations")
    assert (delegation.reported_status, delegation.context) == ("completed", "summary")
    assert delegation.is_capped


def test_a_framework_s_agent_inside_the_shim_s_is_the_same_run():
    trace = TraceBuilder(scope=names.SCOPE)
    lead = trace.agent("lead")
    scout = trace.agent("scout", trace.tool("delegate", lead), {names.POLICY: POLICY.to_json()})
    other = Source(scope_name="framework")
    trace.chat(trace.agent("agent", scout, source=other), tokens=(40, 4), source=other)
    _, run = session_of(trace).runs
    assert (run.name, run.policy, run.usage.input_tokens) == ("scout", POLICY, 40)


def test_a_killed_process_leaves_runs_that_only_its_events_tell_of():
    trace = TraceBuilder(scope=names.SCOPE)
    lead = trace.agent("lead")
    trace.chat(lead, [say("user", "Go.")], tokens=(5, 1))
    tool = trace.tool("delegate", lead)
    about = {names.DELEGATION_ID: "d1", "gen_ai.agent.name": "scout"}
    about |= {names.PARENT_SPAN_ID: lead, names.PARENT_NAME: "lead"}
    trace.log(tool, names.PROPOSED, about | {names.PACKAGE: PACKAGE})
    scout = trace.agent("scout", tool)
    trace.log(scout, names.STARTED, about | {names.POLICY: POLICY.to_json()})
    trace.chat(scout, [say("user", "Map the cave.")], tokens=(40, 4))
    batch = trace.batch(without={lead, tool, scout})

    for unsettled, status in (((), "cut-off"), ({trace.trace_id}, "running")):
        (session,) = assemble(batch, unsettled=unsettled)
        assert [(run.path, run.status, run.usage.input_tokens) for run in session.runs] == [
            ("lead", status, 5),
            ("lead/scout", status, 40),
        ]
    assert (session.runs[1].policy, session.runs[1].task) == (POLICY, "Map the cave.")
    assert [(e.name, e.run_id) for e in session.events] == [
        (names.PROPOSED, lead),
        (names.STARTED, scout),
    ]
    assert ([gap.code for gap in session.gaps], len(session.spans)) == (["missing-parent"], 2)

    (session,) = assemble(trace.batch(without=trace.spans))  # it died inside its first call
    assert [(run.path, run.status) for run in session.runs] == [
        ("lead", "cut-off"),
        ("lead/scout", "cut-off"),
    ]
    assert (session.trace_ids, session.service, session.spans) == ((trace.trace_id,), "tests", ())
    assert [gap.code for gap in session.gaps] == ["missing-parent"]


def test_records_that_the_shim_discarded_are_a_gap():
    trace = TraceBuilder(scope=names.SCOPE)
    trace.log(trace.run(Agent("lead")), names.DROPPED, {names.REASON: "the queue was full"})
    (gap,) = session_of(trace).gaps
    assert gap.code == "dropped-data"
    assert "the queue was full" in gap.message


def test_scores_come_from_events_and_from_openinference_attributes():
    trace = TraceBuilder()
    flat = {"evaluations.0.evaluation.name": "tone", "evaluations.0.evaluation.label": "calm"}
    lead = trace.agent("lead", None, flat)
    call = trace.chat(lead, attributes={"gen_ai.response.id": "r1"})
    score = {"gen_ai.evaluation.name": "relevance", "gen_ai.evaluation.score.value": 0.5}
    trace.log("", "gen_ai.evaluation.result", score | {"gen_ai.response.id": "r1"})
    found = [(s.name, s.value, s.label, s.span_id) for s in session_of(trace).imported_scores]
    assert found == [("tone", None, "calm", lead), ("relevance", 0.5, None, call)]
