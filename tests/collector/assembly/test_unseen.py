"""Deep teams from frameworks that have no dialect, whole and with one span lost."""

import json

import pytest

from handspan_collector.assembly import assemble
from handspan_collector.model.raw import STATUS_ERROR
from tests.collector.assembly.test_delivery import BRIEF, NOTICE, REPORT, delegating, work
from tests.collector.assembly.unseen import (
    KIND,
    Recorder,
    Style,
    deep_team,
    misreadings,
    relay_team,
)
from tests.support.traces import TraceBuilder, answer, ask, run_named, say, session_of

STYLES = [
    {},
    *({"content": content} for content in ("events", "logs", "flattened", "openinference")),
    *({"layout": layout} for layout in ("wrapped", "remote", "beside", "no-tool", "flat")),
    {"steps": "usage", "totals": True},
    {"steps": "usage", "content": "openinference", "name_in_span": True},
    {"steps": "model", "names": "root"},
    {"steps": "plain", "names": "own", "agent_texts": False, "tool_texts": False},
    {"ids": "none", "results": "reversed", "one_tool": True},
    {"ids": "none", "windows": "trimmed"},
    {"ids": "reused"},
    {"ids": "reused", "windows": "new"},
    {"ids": "messages", "overtaking": "tools"},
    {"windows": "trimmed"},
    {"layout": "no-tool", "overtaking": "agents"},
    {"layout": "beside", "overtaking": "agents", "agent_texts": False},
    {"layout": "beside", "overtaking": "agents", "tool_texts": False},
]


@pytest.mark.parametrize("team", [deep_team, relay_team])
@pytest.mark.parametrize("style", STYLES, ids=str)
def test_a_deep_team_is_read_as_it_was_planted(team, style):
    recorder = Recorder(team(), Style(**style))
    session = session_of(recorder.trace)
    assert (misreadings(recorder, session), session.gaps) == ([], ())


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_no_lost_span_makes_a_handoff_undelivered(style):
    trace = Recorder(deep_team(), Style(**style)).trace
    blamed = [
        trace.spans[lost].name
        for lost in trace.spans
        for session in assemble(trace.batch(without={lost}))
        if any(delegation.delivery == "undelivered" for delegation in session.delegations)
    ]
    assert blamed == []


@pytest.mark.parametrize("sign", ["answer", "time", "tool"])
def test_a_background_report_may_have_been_in_a_lost_call(sign):
    said = {"gen_ai.output.messages": [say("assistant", "No.")]} if sign == "answer" else {}
    trace, lead, _, window = delegating(NOTICE, **said)
    trace.chat(lead, window, say("assistant", "Waiting."))
    if sign == "tool":
        trace.tool("notify", lead)
    elif sign == "time":
        trace.change(lead, end_ns=trace.now + 10**9)
    assert session_of(trace).delegations[0].delivery == "unknown"


def test_an_empty_answer_under_the_call_s_own_id_is_proof_though_another_call_was_lost():
    trace, lead, _, window = delegating("")
    window += [ask(("c2", "notify", {})), answer("c2", "Sent.")]
    trace.chat(lead, window, say("assistant", "Yes."))
    assert session_of(trace).delegations[0].delivery == "undelivered"


def test_results_that_the_framework_itself_crossed_are_not_put_right():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    reports = {"c1": REPORT, "c2": "Cork stands empty since spring."}
    window = [say("user", "Count."), ask(*((i, "ask", {"task": BRIEF}) for i in reports))]
    trace.chat(lead, window[:1], window[1])
    tools = [trace.tool("ask", lead, call_id=call_id) for call_id in reports]
    for tool, report in zip(tools, reports.values(), strict=True):
        work(trace, tool, report=report)
    window += [answer("c1", reports["c2"]), answer("c2", reports["c1"])]
    trace.chat(lead, window, say("assistant", "Done."))
    found = [(d.span_id, d.delivery) for d in session_of(trace).delegations]
    assert found == [(tool, "undelivered") for tool in tools]


def under_a_tool(record, attributes=None):
    """The session of a lead that is told `REPORT` by whatever `record` puts under its tool."""
    trace = TraceBuilder()
    lead = trace.agent("lead")
    arguments = {"task": BRIEF, **(attributes or {}).get("arguments", {})}
    window = [say("user", "Can we ship?"), ask(("c1", "ask", arguments))]
    trace.chat(lead, window[:1], window[1])
    record(trace, trace.tool("ask", lead, arguments, REPORT, "c1", (attributes or {}).get("span")))
    trace.chat(lead, [*window, answer("c1", REPORT)], say("assistant", "No."))
    return session_of(trace)


def assert_one_counter(session, calls):
    assert [run.path for run in session.runs] == ["lead", "lead/counter"]
    (delegation,) = session.delegations
    assert (delegation.brief, delegation.produced) == (BRIEF, REPORT)
    assert (delegation.delivery, session.runs[1].status) == ("delivered", "completed")
    assert session.runs[1].usage.input_tokens == 10 * calls


def report(trace, parent, attributes=None):
    trace.chat(parent, [say("user", BRIEF)], say("assistant", REPORT), attributes=attributes)


def runner_with_a_total(trace, tool):
    work(trace, trace.span("Runner.run", tool, {"gen_ai.usage.input_tokens": 10}))


def named_by_its_id(trace, tool):
    marks = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.id": "counter"}
    report(trace, trace.span("invoke_agent", tool, marks))


def named_by_its_calls(trace, tool):
    report(trace, trace.span("run", tool, {KIND: "AGENT"}), {"gen_ai.agent.name": "counter"})


def only_a_call_with_its_name(trace, tool):
    report(trace, tool, {"gen_ai.agent.name": "counter"})


def operation_of_its_own(trace, tool):
    report(trace, trace.agent("counter", tool), {"gen_ai.operation.name": "stream_text"})


def two_choices(trace, tool):
    choices = [say("assistant", REPORT), say("assistant", "Another draft.")]
    made = {"gen_ai.output.messages": choices, "gen_ai.request.choice.count": 2}
    report(trace, trace.agent("counter", tool), made)


@pytest.mark.parametrize(
    "record",
    [
        *(runner_with_a_total, named_by_its_id, named_by_its_calls, only_a_call_with_its_name),
        *(operation_of_its_own, two_choices),
    ],
)
def test_a_subagent_however_it_is_marked(record):
    session = under_a_tool(record)
    assert_one_counter(session, calls=1)
    assert session.usage.input_tokens == 30


def test_the_target_of_a_transfer_that_returns_needs_no_span():
    marks = {"gen_ai.transfer.mode": "return_to_caller", "gen_ai.transfer.target.name": "counter"}
    assert_one_counter(under_a_tool(report, {"span": marks}), calls=1)


def test_a_call_that_carries_its_caller_s_name_is_no_subagent():
    session = under_a_tool(lambda trace, tool: report(trace, tool, {"gen_ai.agent.name": "lead"}))
    assert [run.path for run in session.runs] == ["lead"]


def test_a_tool_s_own_call_beside_its_agent_is_no_second_agent():
    def record(trace, tool):
        work(trace, tool)
        trace.chat(tool, [say("user", f"Give this a title: {REPORT}")], say("assistant", "Flood"))

    assert_one_counter(under_a_tool(record, {"arguments": {"agent": "counter"}}), calls=1)


def test_a_guardrail_s_verdict_after_the_answer_is_not_the_handoff():
    def record(trace, tool):
        check = [say("system", "Judge its safety."), say("user", REPORT)]
        trace.chat(work(trace, tool), check, say("assistant", "SAFE"))

    assert_one_counter(under_a_tool(record), calls=2)


def test_an_earlier_reply_of_the_same_conversation_is_not_the_handoff():
    def record(trace, tool):
        window = [say("user", BRIEF), say("assistant", REPORT), say("user", "Count again.")]
        trace.chat(work(trace, tool), window, say("assistant", "Only nine remain."))

    assert under_a_tool(record).delegations[0].produced == "Only nine remain."


@pytest.mark.parametrize("name", ["counter", None])
def test_turns_that_are_each_marked_as_an_agent_are_one_run(name):
    def record(trace, tool):
        counter, marks = trace.agent("counter", tool), {KIND: "AGENT", "agent.name": name}
        window = [say("user", BRIEF), ask(("k", "look", {}))]
        trace.chat(trace.span("step", counter, marks), window[:1], window[1])
        trace.tool("look", counter, {}, "412", "k")
        window.append(answer("k", "412"))
        trace.chat(trace.span("step", counter, marks), window, say("assistant", REPORT))

    assert_one_counter(under_a_tool(record), calls=2)


def test_control_may_come_back_inside_a_delegation():
    def record(trace, tool):
        window = [say("user", BRIEF)]
        for name, target in (("triage", "stock"), ("stock", "triage")):
            reply = ask((name, f"transfer_to_{target}", {}))
            trace.chat(trace.agent(name, tool), window, reply)
            window = [*window, reply, answer(name, "ok")]
        trace.chat(trace.agent("triage", tool), window, say("assistant", REPORT))

    session = under_a_tool(record)
    assert [run.path for run in session.runs[1:]] == [
        *("lead/triage", "lead/triage/stock", "lead/triage")
    ]
    assert (session.delegations[-1].received, session.delegations[-1].brief) == (REPORT, BRIEF)


@pytest.mark.parametrize(
    "parts",
    [
        [
            {"type": "server_tool_call", "id": "s", "name": "search", "server_tool_call": {"q": 1}},
            {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": "412"},
        ],
        [
            {"type": "tool_call", "id": "s", "name": "search", "arguments": {"q": 1}},
            {"type": "tool_call_response", "id": "s", "result": "412"},
        ],
        [
            {"type": "server_tool_use", "id": "s", "name": "search", "input": {"q": 1}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": "412"},
        ],
    ],
)
def test_a_tool_that_the_provider_ran_is_a_call_and_no_part_of_the_handoff(parts):
    reply = {"role": "assistant", "parts": [*parts, {"type": "text", "content": REPORT}]}
    session = under_a_tool(
        lambda trace, tool: trace.chat(trace.agent("counter", tool), [say("user", BRIEF)], reply)
    )
    assert_one_counter(session, calls=1)
    (call,) = run_named(session, "counter").tool_calls
    assert (call.name, json.loads(call.arguments), call.result) == ("search", {"q": 1}, "412")


@pytest.mark.parametrize(("status", "sessions"), [(0, 0), (STATUS_ERROR, 1)])
def test_a_trace_that_only_creates_an_agent_is_no_session_unless_that_failed(status, sessions):
    trace = TraceBuilder()
    created = trace.span("create_agent lead", None, {"gen_ai.operation.name": "create_agent"})
    trace.span("POST /assistants", created, status_code=status)
    assert len(assemble(trace.batch())) == sessions
    trace.chat(created)
    assert len(assemble(trace.batch())) == 1
