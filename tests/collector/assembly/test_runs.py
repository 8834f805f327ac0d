"""Briefs, context modes, origins, tool calls, and how a run really ended."""

import json

import pytest

from handspan_collector.model.raw import STATUS_ERROR
from tests.support.traces import Agent, Tool, TraceBuilder, answer, ask, say, session_of

TASK = "Find the oldest open invoice."


def child_run(arguments, window, reply=None, result=None, **fields):
    trace = TraceBuilder()
    lead = trace.agent("lead")
    child = trace.agent("clerk", trace.tool("ask", lead, arguments, result), **fields)
    trace.chat(child, window, reply)
    return trace, child


@pytest.mark.parametrize(
    ("arguments", "prompt", "brief"),
    [
        ({"q": TASK}, TASK, TASK),
        ({"description": "Invoices", "prompt": TASK}, None, TASK),
        ({"agent": "clerk", "task": TASK}, f"You were asked:\n{TASK}\nBe brief.", TASK),
        ({"year": "2025"}, "List the invoices of 2025.", "List the invoices of 2025."),
        ({"tasks": [{"goal": "Pay the newest of them."}, {"goal": TASK}]}, TASK, TASK),
    ],
)
def test_the_brief_is_what_the_parent_wrote(arguments, prompt, brief):
    trace, _ = child_run(arguments, prompt and [say("user", prompt)])
    assert session_of(trace).delegations[0].brief == brief


@pytest.mark.parametrize(
    ("inherited", "context"),
    [
        ([], "clean"),
        ([say("user", "So far we have looked at May.")], "summary"),
        ([say("user", "Tidy the books.")], "fork"),
        ([say("user", "An earlier task."), say("assistant", "An earlier answer.")], "shared"),
    ],
)
def test_the_context_mode_is_what_the_first_window_shows(inherited, context):
    child = Agent("clerk", TASK, inherited=inherited)
    session = session_of(Agent("lead", "Tidy the books.", steps=[child]))
    assert session.delegations[0].context == context


def test_each_message_has_its_origin_and_is_held_once():
    steps = [Tool("list"), Agent("helper", "Add them up.", "The sum is 12.")]
    child = Agent("clerk", TASK, steps=steps, inherited=[say("user", "Earlier.")], tools=["list"])
    _, clerk, helper = session_of(Agent("lead", steps=[child])).runs
    first, second, last = clerk.model_calls
    assert [(message.origin, message.source_span_id) for message in last.window[3:]] == [
        ("own-turn", first.span_id),
        ("tool-result", clerk.tool_calls[0].span_id),
        ("own-turn", second.span_id),
        ("handoff", helper.id),
    ]
    assert [message.origin for message in first.window] == ["system", "inherited", "brief"]
    assert all(a is b for a, b in zip(second.window, last.window, strict=False))
    assert first.reply.key == last.window[3].key
    estimate = sum(part.tokens for part in (*last.window, *last.tools))
    assert estimate * last.token_scale == pytest.approx(last.usage.input_tokens)


def test_a_long_history_that_is_rewritten_is_read_as_it_is():
    trace = TraceBuilder()
    lead, window = trace.agent("lead"), [say("user", f"Line {n}") for n in range(40)]
    windows = [window[:30], window, [*window[:5], say("user", "Summary"), *window[20:]]]
    for given in windows:
        trace.chat(lead, given)
    read = [[m.text for m in call.window] for call in session_of(trace).runs[0].model_calls]
    assert read == [[message["parts"][0]["content"] for message in given] for given in windows]


def test_history_that_the_provider_keeps_is_put_back():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    trace.chat(lead, [say("system", "Be kind."), say("user", TASK)], ask(("c1", "list", {})))
    trace.chat(lead, [answer("c1", "No. 4")], say("assistant", "No. 4."))
    window = session_of(trace).runs[0].model_calls[1].window
    assert [message.role for message in window] == ["system", "user", "assistant", "tool"]


def test_requests_pair_with_spans_that_have_no_ids_by_their_arguments():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    calls = [(f"c{n}", "read_page", {"page": n}) for n in (1, 2, 3)]
    trace.chat(lead, [say("user", TASK)], ask(*calls))
    trace.tool("Read page", lead, {"page": 2}, "two")
    trace.tool("Read page", lead, {"page": 1}, "one")
    found = [(c.call_id, c.result, c.is_pending) for c in session_of(trace).runs[0].tool_calls]
    assert found == [("c1", "one", False), ("c2", "two", False), ("c3", None, True)]


def test_a_call_id_that_every_turn_reuses_pairs_by_turn():
    trace = TraceBuilder()
    lead, window = trace.agent("lead"), [say("user", TASK)]
    for page in ("one", "two"):
        request = ask(("call_0", "read", {"page": page}))
        trace.chat(lead, window, request)
        window = [*window, request, answer("call_0", page)]
    trace.chat(lead, window, say("assistant", "Read."))
    assert [call.result for call in session_of(trace).runs[0].tool_calls] == ["one", "two"]


def test_a_run_with_a_call_pending_was_cut_off():
    reply = ask(("c1", "list", {"year": 2025}), text="Let me look.")
    trace, _ = child_run(None, [say("user", TASK)], reply, "Let me look.")
    clerk = session_of(trace).runs[1]
    assert (clerk.status, clerk.output) == ("cut-off", "Let me look.")
    assert clerk.status_reason == "its last call of list never ran"


@pytest.mark.parametrize(
    ("returned", "status", "output"),
    [
        ("No. 4 from 2019", "completed", "No. 4 from 2019"),
        ("Agent stopped due to iteration limit.", "cut-off", "Let me look."),
        ("Let me look.", "cut-off", "Let me look."),
    ],
)
def test_a_run_may_end_on_a_tool_by_design(returned, status, output):
    reply = ask(("c1", "list", {}), text="Let me look.")
    trace, child = child_run(None, [say("user", TASK)], reply, returned)
    trace.tool("list", child, {}, "No. 4 from 2019", "c1")
    clerk = session_of(trace).runs[1]
    assert (clerk.status, clerk.output) == (status, output)


def test_a_structured_answer_is_no_pending_call():
    report = {"number": 4, "year": 2019}
    trace, _ = child_run(None, [say("user", TASK)], ask(("c1", "Invoice", report)), report)
    clerk = session_of(trace).runs[1]
    assert (clerk.status, json.loads(clerk.output)) == ("completed", report)
    assert [(call.is_final_answer, call.is_pending) for call in clerk.tool_calls] == [(True, False)]


@pytest.mark.parametrize(
    ("error", "status"),
    [("Max turns (3) exceeded", "cut-off"), ("TimeoutError", "cut-off"), ("KeyError", "failed")],
)
def test_an_error_is_a_limit_or_a_failure(error, status):
    trace, _ = child_run(None, None, status_code=STATUS_ERROR, status_message=error)
    clerk = session_of(trace).runs[1]
    assert (clerk.status, clerk.status_reason) == (status, error)
