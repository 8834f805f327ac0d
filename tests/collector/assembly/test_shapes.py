"""The agent tree, however a framework lays out its spans."""

import pytest

from handspan_collector.model.raw import Link, Source
from tests.support.traces import (
    Agent,
    Tool,
    TraceBuilder,
    answer,
    ask,
    run_named,
    say,
    session_of,
)

BRIEF = "Weigh parcel 17 and report its mass."


def paths(session):
    return [run.path for run in session.runs]


def asking_lead(tool="weigh"):
    trace = TraceBuilder()
    lead = trace.agent("lead", None, {"gen_ai.conversation.id": "chat"})
    trace.chat(lead, [say("user", "Post it.")], ask(("c1", tool, {"task": BRIEF})))
    return trace, lead


def work(trace, parent, name="scale", **fields):
    child = trace.agent(name, parent, **fields)
    trace.chat(child, [say("user", BRIEF)], say("assistant", "It weighs 2 kg."))
    return child


def test_runs_are_keyed_by_span_at_any_depth():
    leaves = [Agent("reader", f"Read page {n}.", f"Page {n} is blank.") for n in (1, 2)]
    session = session_of(Agent("lead", steps=[Agent("reader", steps=[leaves]), Tool("save")]))
    assert paths(session) == ["lead", "lead/reader", *["lead/reader/reader"] * 2]
    assert [(d.brief, d.received) for d in session.delegations[1:]] == [
        (leaf.task, leaf.output) for leaf in leaves
    ]
    assert [call.child_ids for call in session.runs[0].tool_calls] == [(session.runs[1].id,), ()]


def test_a_child_beside_its_tool_span_is_put_under_it():
    trace, lead = asking_lead()
    end_ns = trace.now + 10**9
    trace.tool("look_up_postage", lead, {"zone": 2}, "4 EUR", end_ns=end_ns)
    tool = trace.tool("weigh", lead, {"task": BRIEF}, "It weighs 2 kg.", "c1", end_ns=end_ns)
    work(trace, lead)
    (delegation,) = session_of(trace).delegations
    assert (delegation.span_id, delegation.brief) == (tool, BRIEF)


def test_a_child_with_no_tool_span_belongs_to_the_request_that_holds_its_task():
    trace, lead = asking_lead()
    child = work(trace, lead)
    (call,) = session_of(trace).runs[0].tool_calls
    assert (call.child_ids, call.is_pending) == ((child,), False)


def test_a_child_whose_tool_span_was_lost_finds_its_parent_and_leaves_a_gap():
    trace, lead = asking_lead()
    tool = trace.tool("weigh", lead)
    work(trace, tool)
    session = session_of(trace.batch(without={tool}))
    assert paths(session) == ["lead", "lead/scale"]
    assert [gap.code for gap in session.gaps] == ["missing-parent"]


def test_a_tool_that_runs_its_own_model_loop_is_an_agent():
    trace, lead = asking_lead()
    tool = trace.tool("weigh", lead, {"task": BRIEF, "agent": "scale"}, "2 kg", "c1")
    trace.chat(tool, tokens=(7, 1))
    trace.tool("read_scale", tool)
    scale = run_named(session_of(trace), "scale")
    assert (scale.id, scale.task, scale.output) == (tool, BRIEF, "2 kg")
    assert (scale.usage.input_tokens, len(scale.tool_calls)) == (7, 1)


def test_a_plain_span_over_a_model_loop_is_an_agent_and_over_one_call_is_not():
    trace = TraceBuilder()
    main = trace.span("main")
    trace.chat(main)
    session = session_of(trace)
    assert (paths(session), len(session.loose_calls)) == ([], 1)
    assert "no-agents" in [gap.code for gap in session.gaps]
    trace.tool("grep", main)
    assert paths(session_of(trace)) == ["main"]


def test_wrappers_hooks_and_twins_are_not_runs():
    trace = TraceBuilder()
    nameless = {"openinference.span.kind": "AGENT"}
    lead = trace.agent("lead", trace.agent("lead", trace.span("workflow", None, nameless)))
    trace.span("before_model", lead, nameless)
    tool = trace.tool("weigh", lead)
    trace.agent("scale", tool, end_ns=trace.now + 10**9)
    work(trace, tool)
    assert paths(session_of(trace)) == ["lead", "lead/scale"]


def test_one_tool_call_recorded_twice_counts_once():
    trace, lead = asking_lead()
    outer = trace.tool("lead.weigh", lead, call_id="c1")
    trace.tool("weigh", outer, result="2 kg", call_id="c1", source=Source(scope_name="other"))
    assert [(call.name, call.result) for call in session_of(trace).runs[0].tool_calls] == [
        ("weigh", "2 kg")
    ]


def test_calls_that_leak_into_a_child_that_has_ended_go_back_to_the_parent():
    trace, lead = asking_lead()
    child = work(trace, trace.tool("weigh", lead, call_id="c1"))
    batch = trace.batch()
    window = [say("user", "Post it."), ask(("c1", "weigh", {})), answer("c1", "It weighs 2 kg.")]
    late = trace.chat(child, window, say("assistant", "Posted."))
    trace.change(lead, end_ns=trace.now)
    spans = [s for s in batch.spans if s.span_id != lead] + [trace.spans[lead], trace.spans[late]]
    session = session_of(type(batch)(spans))
    assert [len(run.model_calls) for run in session.runs] == [2, 1]
    assert session.answer == "Posted."


@pytest.mark.parametrize("from_the_tool", [False, True])
def test_a_link_in_either_direction_joins_a_child_in_another_trace(from_the_tool):
    trace, lead = asking_lead()
    tool = trace.tool("weigh", lead, call_id="c1")
    other = TraceBuilder("other", start_ns=trace.now)
    child = work(other, None)
    if from_the_tool:
        trace.change(tool, links=[Link(other.trace_id, child)])
    else:
        other.change(child, links=[Link(trace.trace_id, tool)])
    session = session_of(other, trace)
    assert (session.id, paths(session)) == ("chat", ["lead", "lead/scale"])
    assert session.delegations[0].kind == "background"


def transfers(*turns, nested):
    """Each turn is (agent, what it says, whom it transfers to)."""
    trace = TraceBuilder()
    parent, window = trace.span("workflow"), [say("user", "Refund me.")]
    for number, (name, said, target) in enumerate(turns):
        run = trace.agent(name, parent)
        call = (f"t{number}", f"transfer_to_{target}", {})
        reply = ask(call, text=said) if target else say("assistant", said)
        trace.chat(run, window, reply)
        window = [*window, reply, answer(call[0], "ok")]
        parent = run if nested else parent
    return session_of(trace)


@pytest.mark.parametrize("nested", [False, True])
def test_control_that_comes_back_does_not_deepen_the_tree(nested):
    session = transfers(
        ("triage", None, "billing_desk"),
        ("Billing Desk", "Refund 9 is booked.", "triage"),
        ("triage", None, "survey"),
        ("survey", "How did we do?", None),
        nested=nested,
    )
    assert paths(session) == ["triage", "triage/Billing Desk", "triage", "triage/survey"]
    assert [run.status for run in session.runs] == [*["transferred"] * 3, "completed"]
    first = session.delegations[0]
    assert (first.kind, first.produced, first.context) == (
        "transfer",
        "Refund 9 is booked.",
        "shared",
    )
    assert (first.brief, first.delivery) == (None, "unknown")
    assert (session.task, session.answer) == ("Refund me.", "How did we do?")
    assert not any(call.is_pending for run in session.runs for call in run.tool_calls)


def test_a_tool_that_is_only_named_like_a_transfer_is_none():
    (run,) = session_of(Agent("teller", steps=[Tool("transfer_to_savings")])).runs
    assert run.status == "completed"


def test_one_span_over_the_turns_of_several_agents_is_split():
    trace = TraceBuilder()
    team = trace.agent("team")
    for name in ("writer", "writer", "critic"):
        trace.chat(trace.span("step", team), attributes={"gen_ai.agent.name": name})
    runs = session_of(trace).runs
    assert [(run.name, len(run.model_calls)) for run in runs] == [("writer", 2), ("critic", 1)]


def test_a_workflow_hands_back_what_its_last_step_produced():
    trace = TraceBuilder()
    pipeline = trace.agent("pipeline")
    work(trace, pipeline)
    labeller = trace.agent("labeller", pipeline)
    trace.chat(labeller, [say("user", "Label it. It weighs 2 kg.")], say("assistant", "Size M."))
    session = session_of(trace)
    assert (session.answer, session.gaps) == ("Size M.", ())
    assert [delegation.delivery for delegation in session.delegations] == ["delivered", "unknown"]


def test_calls_beside_the_agent_that_they_name_are_its_own():
    trace, lead = asking_lead()
    trace.agent("scale", trace.tool("weigh", lead), end_ns=trace.now + 10**9)
    trace.chat(lead, attributes={"gen_ai.agent.name": "scale"})
    assert [len(run.model_calls) for run in session_of(trace).runs] == [1, 1]


def test_a_child_may_start_only_after_its_tool_span_has_ended():
    trace, lead = asking_lead()
    tool = trace.tool("weigh", lead, {"task": BRIEF}, "<generator>", "c1")
    trace.now += 10**9
    work(trace, lead)
    window = [say("user", "Post it."), ask(("c1", "weigh", {})), answer("c1", "It weighs 2 kg.")]
    trace.chat(lead, window, say("assistant", "Posted."))
    (delegation,) = session_of(trace).delegations
    assert (delegation.span_id, delegation.kind, delegation.delivery) == (tool, "call", "delivered")


def test_where_no_agent_is_marked_an_agent_s_run_method_is_one():
    trace = TraceBuilder()
    outer = trace.span("Agent.run")
    trace.chat(outer)
    trace.chat(trace.span("SearchAgent.run_async", outer))
    assert paths(session_of(trace)) == ["Agent", "Agent/SearchAgent"]
