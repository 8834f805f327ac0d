"""Tokens and cost are counted once, and unknown is not zero."""

import json

import pytest

from handspan_collector.assembly import ModelSettings, assemble
from handspan_collector.model.raw import STATUS_ERROR, Source
from tests.support.traces import TraceBuilder, merge, run_named, say, session_of

CLIENT = Source(scope_name="client")
TOTALS = {"gen_ai.usage.input_tokens": 300, "gen_ai.usage.output_tokens": 30}


def tokens(owner):
    return owner.usage.input_tokens, owner.usage.output_tokens


def one_call(tokens=(1000, 100), attributes=None, **options):
    trace = TraceBuilder()
    trace.chat(trace.agent("lead"), tokens=tokens, attributes=attributes)
    return assemble(trace.batch(), **options)[0].runs[0].model_calls[0]


def test_totals_on_an_agent_are_not_added_to_its_calls():
    trace = TraceBuilder()
    lead = trace.agent("lead", attributes=TOTALS)
    trace.chat(lead, tokens=(70, 7))
    trace.chat(lead, tokens=(50, 5))
    session = session_of(trace)
    assert tokens(session) == (120, 12)
    assert session.runs[0].peak_window_tokens == 70


def test_a_remote_agent_has_only_its_total():
    trace = TraceBuilder()
    lead = trace.agent("lead", attributes={"gen_ai.usage.input_tokens": 310})
    trace.chat(lead, tokens=(10, 1))
    trace.agent("remote", trace.tool("ask", lead), TOTALS)
    session = session_of(trace)
    assert tokens(run_named(session, "remote")) == (300, 30)
    assert tokens(session) == (310, 31)


@pytest.mark.parametrize(
    ("reported", "cache", "expected"),
    [
        (1000, {"cache_read.input_tokens": 600, "cache_write.input_tokens": 300}, 1000),
        (4, {"cache_read.input_tokens": 600}, 604),
        (4, {"cache_read_input_tokens": 600, "cache_creation.input_tokens": 30}, 634),
    ],
)
def test_the_cache_is_added_only_where_the_sender_left_it_out(reported, cache, expected):
    call = one_call((reported, 9), {f"gen_ai.usage.{key}": n for key, n in cache.items()})
    assert (call.usage.input_tokens, call.usage.cached_tokens) == (expected, 600)


@pytest.mark.parametrize("value", [-5, "many", float("nan"), 10**30, [3]])
def test_a_count_that_is_no_count_is_unknown(value):
    assert one_call((value, 1)).usage.input_tokens is None


def test_missing_usage_is_unknown_and_a_gap_unless_the_call_failed():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    trace.chat(lead, [say("user", "Hi")], tokens=None, status_code=STATUS_ERROR)
    assert not session_of(trace).gaps
    trace.chat(lead, [say("user", "Hi")], say("assistant", "Hi"), tokens=None)
    session = session_of(trace)
    assert (tokens(session), session.usage.cost_usd) == ((None, None), None)
    assert [gap.code for gap in session.gaps] == ["no-usage"]


def test_a_second_record_under_the_first_adds_only_what_that_lacks():
    trace = TraceBuilder()
    outer = trace.chat(trace.agent("lead"), [say("user", "Hi")], tokens=(90, 9))
    trace.chat(outer, tokens=(90, 9), attributes={"gen_ai.usage.cache_read.input_tokens": 64})
    session = session_of(trace)
    (call,) = session.runs[0].model_calls
    assert (tokens(session), call.usage.cached_tokens, call.window[0].text) == ((90, 9), 64, "Hi")
    assert [placed.role for placed in session.spans] == ["agent", "model", "plumbing"]


def test_a_model_span_around_a_whole_loop_is_no_call():
    trace = TraceBuilder()
    loop = trace.chat(trace.agent("lead"), tokens=(30, 3))
    trace.chat(loop, tokens=(10, 1))
    trace.chat(loop, tokens=(20, 2))
    assert [tokens(call) for call in session_of(trace).runs[0].model_calls] == [(10, 1), (20, 2)]


def test_two_instrumentors_side_by_side_count_once_and_parallel_calls_twice():
    for source, expected in ((CLIENT, 90), (None, 180)):
        trace = TraceBuilder()
        lead, now = trace.agent("lead"), trace.now
        trace.chat(lead, tokens=(90, 9))
        trace.chat(lead, tokens=(90, 9), start_ns=now + 5, source=source or trace.source)
        assert session_of(trace).usage.input_tokens == expected


@pytest.mark.parametrize(("delay_ns", "sessions"), [(1000, 1), (3600 * 10**9, 2)])
def test_a_duplicate_in_another_trace_is_paired_by_response_id_and_time(delay_ns, sessions):
    trace = TraceBuilder("agent")
    lead, now = trace.agent("lead"), trace.now
    trace.chat(lead, tokens=(90, 9), attributes={"gen_ai.response.id": "chatcmpl-7"})
    client = TraceBuilder("client", start_ns=now + delay_ns, scope="client")
    raw = {"output.value": json.dumps({"id": "chatcmpl-7"}), "llm.token_count.prompt": 90}
    client.span("ChatCompletion", None, {"openinference.span.kind": "LLM"} | raw)
    found = assemble(merge(client.batch(), trace.batch()))
    assert [session.usage.input_tokens for session in found] == [90] * sessions
    assert found[0].id == trace.trace_id


def test_a_model_call_inside_a_tool_counts_but_is_no_turn():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    trace.chat(lead, [say("user", "Go")], say("assistant", "Done."), (10, 1))
    trace.chat(trace.tool("summarise", lead), [say("user", "Sum up")], say("assistant", "Short."))
    (run,) = session_of(trace).runs
    assert [call.is_aside for call in run.model_calls] == [False, True]
    assert (run.output, run.usage.input_tokens) == ("Done.", 20)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "openai/gpt-4o-mini", "gpt-4o-mini-2024-07-18"])
def test_prices_and_windows_come_from_the_list_however_the_model_is_named(model):
    cached = {"gen_ai.request.model": model, "gen_ai.usage.cache_read.input_tokens": 400}
    call = one_call(attributes=cached | {"gen_ai.provider.name": "some-framework"})
    assert call.usage.cost_usd == pytest.approx((600 * 0.15 + 400 * 0.075 + 100 * 0.6) / 1e6)
    assert call.window_limit == 128_000


def test_settings_outrank_the_trace_which_outranks_the_list():
    assert one_call(attributes={"operation.cost": 0.5}).usage.cost_usd == 0.5
    ours = ModelSettings(input_usd_per_million=1, output_usd_per_million=10, window_tokens=4096)
    call = one_call(attributes={"operation.cost": 0.5}, models={"gpt-4o*": ours})
    assert (call.usage.cost_usd, call.window_limit) == (pytest.approx(0.002), 4096)


def test_one_unpriced_call_makes_the_total_cost_unknown():
    trace = TraceBuilder()
    lead = trace.agent("lead")
    trace.chat(lead)
    trace.chat(lead, attributes={"gen_ai.request.model": "our-own-model"})
    assert session_of(trace).usage.cost_usd is None


def test_a_response_recorded_again_after_its_call_counts_once_even_if_ids_repeat():
    trace = TraceBuilder()
    lead, same_id = trace.agent("lead"), {"gen_ai.response.id": "chatcmpl-test"}
    for source in (CLIENT, trace.source) * 2:
        trace.chat(lead, tokens=(90, 9), attributes=same_id, source=source)
    assert tokens(session_of(trace)) == (180, 18)
