"""What the parent received. `undelivered` fails CI, so most cases here are near misses."""

import json

import pytest

from handspan_collector.assembly import assemble
from handspan_collector.model.raw import STATUS_ERROR
from tests.support.traces import Agent, TraceBuilder, answer, ask, merge, say, session_of

BRIEF = "Count the pallets in the Riga warehouse."
REPORT = 'Riga holds 412 pallets.\nAisle "C" is flooded, so 37 of them cannot ship before Tuesday.'
NOTICE = "Agent 51 was launched and is working in the background."


def delegation_with(received):
    child = Agent("counter", BRIEF, REPORT, received=received)
    return session_of(Agent("lead", steps=[child])).delegations[0]


def work(trace, parent, name="counter", brief=BRIEF, report=REPORT, **fields):
    child = trace.agent(name, parent, **fields)
    trace.chat(child, [say("user", brief)], say("assistant", report))
    return child


def delegating(told, name="session", **attributes):
    """A lead whose window ends with the answer to its delegation."""
    trace = TraceBuilder(name)
    lead = trace.agent("lead", None, attributes)
    window = [say("user", "Can we ship?"), ask(("c1", "ask", {"task": BRIEF}))]
    trace.chat(lead, window[:1], window[1])
    tool = trace.tool("ask", lead, {"task": BRIEF}, told, "c1")
    work(trace, tool)
    return trace, lead, tool, [*window, answer("c1", told)]


@pytest.mark.parametrize(
    ("sent", "received"),
    [
        (REPORT, REPORT),
        (json.dumps(REPORT), REPORT),
        ({"result": REPORT}, REPORT),
        ([{"type": "text", "text": REPORT}], REPORT),
        (json.dumps({"ok": True, "data": [{"summary": REPORT}]}), REPORT),
        (f"<task-result>{REPORT}</task-result>", f"<task-result>{REPORT}</task-result>"),
        (repr({"answer": REPORT}), repr({"answer": REPORT})),
        (REPORT[:40], REPORT[:40]),
        (REPORT[:10], REPORT[:10]),
        (f"{REPORT[:17]}… (cut to fit)", f"{REPORT[:17]}… (cut to fit)"),
        (json.dumps({"id": 7, "summary": REPORT[:50]}), REPORT[:50]),
        ("412 counted; 37 flooded until Tuesday.", "412 counted; 37 flooded until Tuesday."),
    ],
)
def test_wrapped_cut_or_rewritten_text_is_delivered(sent, received):
    delegation = delegation_with(sent)
    assert (delegation.delivery, delegation.received) == ("delivered", received)
    assert (delegation.brief, delegation.produced) == (BRIEF, REPORT)


@pytest.mark.parametrize(
    "sent",
    [
        "",
        "Error: no reply before 37 s; the limit holds for every call made today.",
        NOTICE,
        f"Finished: {BRIEF}",
        '{"ok": true}',
    ],
)
def test_an_empty_or_unrelated_result_is_not(sent):
    delegation = delegation_with(sent)
    assert (delegation.delivery, delegation.received) == ("undelivered", sent)


def test_fenced_json_that_was_written_out_anew_arrives_whole():
    produced = '```json\n{"site": "north-depot", "counted": 412}\n```'
    child = Agent("counter", BRIEF, produced, received='{"counted":412,"site":"north-depot"}')
    (delegation,) = session_of(Agent("lead", steps=[child])).delegations
    assert (delegation.delivery, delegation.received) == ("delivered", produced)


def test_what_may_be_a_translation_is_unknown():
    sent = "リガには四百十二枚のパレットがあります。通路は浸水しており、火曜日まで出荷できません。"
    assert delegation_with(sent).delivery == "unknown"


def test_the_status_beside_the_handoff_is_what_the_parent_was_told():
    results = [{"status": "failed", "summary": "x"}, {"status": "Completed", "summary": REPORT}]
    assert delegation_with(json.dumps({"results": results})).reported_status == "completed"
    assert delegation_with(f'<r status="timeout">{REPORT}</r>').reported_status == "timeout"
    assert delegation_with(REPORT).reported_status is None


def test_without_a_later_window_delivery_is_unknown():
    trace, lead, _, _ = delegating("")
    assert session_of(trace).delegations[0].delivery == "unknown"
    trace.chat(lead, None, say("assistant", "Yes."))
    assert session_of(trace).delegations[0].delivery == "unknown"


@pytest.mark.parametrize(("dropped", "delivery"), [(0, "undelivered"), (3, "unknown")])
def test_a_result_missing_from_a_window_proves_something_only_if_that_is_whole(dropped, delivery):
    trace, lead, _, _ = delegating(REPORT)
    flat = {"openinference.span.kind": "LLM"}
    for index, role in enumerate(("user", "assistant")):
        flat[f"llm.input_messages.{index}.message.role"] = role
        flat[f"llm.input_messages.{index}.message.content"] = "Can we ship?"
    trace.span("llm", lead, flat, dropped_attributes=dropped)
    assert session_of(trace).delegations[0].delivery == delivery


def test_a_background_report_may_come_in_a_later_message():
    trace, lead, _, window = delegating(NOTICE)
    trace.chat(lead, window, say("assistant", "Waiting."))
    (waiting,) = assemble(trace.batch(), unsettled={trace.trace_id})[0].delegations
    assert (waiting.kind, waiting.delivery) == ("background", "unknown")
    assert session_of(trace).delegations[0].delivery == "undelivered"

    late = say("user", f"<task-notification><result>{REPORT}</result></task-notification>")
    call = trace.chat(lead, [*window, say("assistant", "Waiting."), late], say("assistant", "No."))
    session = session_of(trace)
    (delegation,) = session.delegations
    assert (delegation.received, delegation.received_span_id) == (REPORT, call)
    origins = [message.origin for message in session.runs[0].model_calls[-1].window]
    assert origins == ["user", "own-turn", "tool-result", "own-turn", "handoff"]


@pytest.mark.parametrize(("recorded", "delivery"), [(True, "delivered"), (False, "unknown")])
def test_a_background_report_may_come_in_the_next_turn_of_the_conversation(recorded, delivery):
    chat = {"gen_ai.conversation.id": "chat"}
    trace, lead, _, window = delegating(NOTICE, **chat)
    trace.chat(lead, window, say("assistant", "Waiting."))
    later = TraceBuilder("next", start_ns=trace.now)
    window = [*window, say("user", REPORT)] if recorded else None
    later.chat(later.agent("lead", None, chat), window, say("assistant", "No."))
    assert session_of(merge(trace.batch(), later.batch())).delegations[0].delivery == delivery


def test_an_earlier_stage_of_a_pipeline_owes_the_parent_nothing():
    trace, lead, tool, window = delegating("Approved for sending.")
    work(trace, tool, "editor", "Check the tone.", "Approved for sending.")
    trace.chat(lead, window, say("assistant", "Yes."))
    assert [d.delivery for d in session_of(trace).delegations] == ["unknown", "delivered"]


def test_an_agent_that_code_called_owes_the_model_nothing():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    work(trace, lead, "guardrail")
    trace.chat(lead, [say("user", "Hi"), say("user", "Can we ship?")], say("assistant", "Yes."))
    assert session_of(trace).delegations[0].delivery == "unknown"


def test_a_child_that_crashed_handed_nothing_over():
    trace, lead, tool, window = delegating("The tool failed.")
    child = next(id for id, span in trace.spans.items() if span.parent_id == tool)
    trace.change(child, status_code=STATUS_ERROR, status_message="KeyError: 'site'")
    trace.change(tool, status_code=STATUS_ERROR)
    trace.chat(lead, window, say("assistant", "I do not know."))
    (delegation,) = session_of(trace).delegations
    assert (delegation.produced, delegation.delivery) == (None, "unknown")
    assert delegation.reported_status == "failed"


def test_a_twin_s_identical_handoff_does_not_stand_in_for_a_lost_one():
    twins = [Agent("counter", BRIEF, REPORT, received=""), Agent("counter", BRIEF, REPORT)]
    session = session_of(Agent("lead", steps=[twins]))
    assert [d.delivery for d in session.delegations] == ["undelivered", "delivered"]


def test_a_handoff_that_hit_the_token_limit_is_capped():
    child = Agent("counter", BRIEF, REPORT, finish_reason="max_tokens")
    assert session_of(Agent("lead", steps=[child])).delegations[0].is_capped
    assert not delegation_with(REPORT).is_capped


def test_a_cut_made_by_the_sdk_s_length_limit_is_not_the_parent_s_loss():
    trace, lead, _, _ = delegating(REPORT)
    flat = {"openinference.span.kind": "LLM", "input.mime_type": "application/json"}
    flat["input.value"] = '{"messages": [{"role": "user", "content'
    for field, value in (("role", "tool"), ("tool_call_id", "c1"), ("content", REPORT[:40])):
        flat[f"llm.input_messages.0.message.{field}"] = value
    trace.span("llm", lead, flat)
    session = session_of(trace)
    assert session.delegations[0].delivery == "unknown"
    assert "unreadable-content" in [gap.code for gap in session.gaps]


def test_results_that_an_instrumentor_merged_under_one_id_are_all_delivered():
    trace, lead, _, window = delegating(REPORT)
    work(trace, trace.tool("ask", lead, call_id="c2"), report="Cork holds none at all.")
    merged = answer("c2", f"{REPORT}\nCork holds none at all.")
    trace.chat(lead, [*window[:2], merged], say("assistant", "No."))
    assert [d.delivery for d in session_of(trace).delegations] == ["delivered", "delivered"]


def test_a_result_whose_text_and_id_the_instrumentor_left_out_proves_nothing():
    trace, lead, _, window = delegating(REPORT)
    trace.chat(lead, [*window[:2], {"role": "tool"}], say("assistant", "No."))
    session = session_of(trace)
    assert session.delegations[0].delivery == "unknown"
    assert [gap.code for gap in session.gaps] == ["no-content"]
