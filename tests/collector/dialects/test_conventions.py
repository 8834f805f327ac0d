"""The general readers: wherever a convention keeps content, and what the SDK's limits leave."""

import json

import pytest

from handspan_collector.model.raw import Event
from tests.support.traces import TraceBuilder, say, session_of

WINDOW = [("system", "Be brief."), ("user", "Name a river.")]


def in_attributes(trace, lead):
    system = {"gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}]}
    reply = say("assistant", "Nile") | {"finish_reason": "length"}
    trace.chat(lead, [say(*WINDOW[1])], reply, (9, 1), system)


def in_a_details_record(trace, lead):
    details = {
        "gen_ai.input.messages": [say(*message) for message in WINDOW],
        "gen_ai.output.messages": [say("assistant", "Nile") | {"finish_reason": "length"}],
        "gen_ai.usage.input_tokens": 9,
    }
    trace.log(trace.chat(lead, tokens=(9, 1)), "gen_ai.client.inference.operation.details", details)


def in_span_events(trace, lead):
    said = [(f"gen_ai.{r}.message", {"content": json.dumps([{"text": t}])}) for r, t in WINDOW]
    said.append(("gen_ai.choice", {"message": '[{"text": "Nile"}]', "finish_reason": "max_tokens"}))
    trace.chat(lead, tokens=(9, 1), events=[Event(name, 0, fields) for name, fields in said])


def in_a_log_record_each(trace, lead, encode=dict):
    call = trace.chat(lead, tokens=(9, 1))
    for role, text in WINDOW:
        trace.log(call, "", {"event.name": f"gen_ai.{role}.message"}, encode({"content": text}))
    choice = {"message": {"content": "Nile"}, "finish_reason": "length"}
    trace.log(call, "gen_ai.choice", body=encode(choice))


def in_log_records_as_json(trace, lead):
    in_a_log_record_each(trace, lead, json.dumps)


def in_old_numbered_attributes(trace, lead):
    old = {"gen_ai.system": "openai", "gen_ai.usage.prompt_tokens": 9}
    for index, (role, text) in enumerate(WINDOW):
        old |= {f"gen_ai.prompt.{index}.role": role, f"gen_ai.prompt.{index}.content": text}
    old |= {"gen_ai.completion.0.content": "Nile", "gen_ai.completion.0.finish_reason": "length"}
    trace.span("openai.chat", lead, old)


def flattened(messages, start=0):
    flat = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 9}
    for index, (role, text) in enumerate(messages, start):
        flat[f"llm.input_messages.{index}.message.role"] = role
        flat[f"llm.input_messages.{index}.message.contents.0.message_content.text"] = text
    return flat


def in_openinference(trace, lead):
    reply = {"llm.output_messages.0.message.content": "Nile", "llm.finish_reason": "length"}
    trace.span("llm", lead, flattened(WINDOW, start=9) | reply)  # 10 sorts before 9 as text


def in_raw_bodies_after_the_attribute_limit(trace, lead):
    choice = {"message": {"role": "assistant", "content": "Nile"}, "finish_reason": "length"}
    bodies = {
        "input.value": {"messages": [{"role": r, "content": t} for r, t in WINDOW]},
        "output.value": {"choices": [choice], "usage": {"prompt_tokens": 9}},
        "llm.token_count.prompt": None,
    }
    trace.span("llm", lead, flattened(WINDOW[:1]) | bodies, dropped_attributes=5)


@pytest.mark.parametrize(
    "record",
    [
        in_attributes,
        in_a_details_record,
        in_span_events,
        in_a_log_record_each,
        in_log_records_as_json,
        in_old_numbered_attributes,
        in_openinference,
        in_raw_bodies_after_the_attribute_limit,
    ],
)
def test_content(record):
    trace = TraceBuilder()
    record(trace, trace.agent("lead"))
    (run,) = session_of(trace).runs
    (call,) = run.model_calls
    assert [(message.role, message.text) for message in call.window] == WINDOW
    assert (run.task, run.output, call.finish_reason) == ("Name a river.", "Nile", "length")
    assert (call.usage.input_tokens, call.window_is_partial) == (9, False)


def test_the_oldest_events_of_a_long_call_come_back_from_the_call_before():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    history = [*WINDOW, ("assistant", "Nile"), ("user", "Another."), ("assistant", "Po")]
    for kept, dropped in ((history[:4], 0), (history[2:], 2)):
        events = [Event(f"gen_ai.{role}.message", 0, {"content": text}) for role, text in kept]
        trace.chat(lead, events=events, dropped_events=dropped)
    session = session_of(trace)
    first, second = session.runs[0].model_calls
    assert [(message.role, message.text) for message in second.window] == history
    assert not second.window_is_partial
    assert session.gaps[0].code == "dropped-data"
    assert first.reply.text == "Po"


def test_a_window_that_stays_cut_says_so():
    trace = TraceBuilder()
    trace.span("llm", trace.agent("lead"), flattened(WINDOW), dropped_attributes=40)
    assert session_of(trace).runs[0].model_calls[0].window_is_partial


@pytest.mark.parametrize(
    ("agent", "tool"),
    [
        (
            {"openinference.span.kind": "AGENT", "agent.name": "guide", "input.value": "Lead on."},
            {"openinference.span.kind": "TOOL", "tool.name": "map", "output.value": '"North"'},
        ),
        (
            {
                "traceloop.span.kind": "agent",
                "traceloop.entity.name": "guide",
                "traceloop.entity.input": {"args": ["Lead on."], "kwargs": {}},
            },
            {
                "traceloop.span.kind": "tool",
                "traceloop.entity.name": "map",
                "traceloop.entity.output": '"North"',
            },
        ),
    ],
    ids=["openinference", "openllmetry"],
)
def test_an_unknown_framework_that_follows_a_convention(agent, tool):
    trace = TraceBuilder(scope="never.seen")
    trace.span("use", trace.span("run", None, agent), tool)
    (run,) = session_of(trace).runs
    assert (run.name, run.task) == ("guide", "Lead on.")
    assert [(call.name, call.result) for call in run.tool_calls] == [("map", "North")]
