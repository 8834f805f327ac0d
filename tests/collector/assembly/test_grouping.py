"""Which traces make a session, and that the store's join keys find them all."""

from dataclasses import replace

from handspan_collector.assembly import assemble, group, join_keys
from handspan_collector.model.raw import Batch, Link
from tests.support.traces import START_NS, Agent, TraceBuilder, merge, session_of, trace

LATER = START_NS + 10**10


def share_a_key(*batches):
    one, other = (keys for batch in batches for keys in join_keys(batch).values())
    return bool(one & other)


def test_turns_with_one_id_are_one_session_within_a_project():
    first = trace(Agent("lead", "Hi.", "Hello."), "a", session_id="chat")
    second = trace(Agent("lead", "Bye.", "Goodbye."), "b", session_id="chat", start_ns=LATER)
    session = session_of(second, first)
    assert (session.id, session.task, session.answer) == ("chat", "Hi.", "Goodbye.")
    assert session.trace_ids == (first.spans[0].trace_id, second.spans[0].trace_id)
    assert share_a_key(first, second)

    shop = trace(Agent("lead"), "c", session_id="chat", resource={"service.namespace": "shop"})
    assert sorted(s.project for s in assemble(merge(first, shop))) == ["default", "shop"]
    assert not share_a_key(first, shop)


def test_a_subagent_s_own_id_never_names_the_session():
    builder = TraceBuilder()
    lead = builder.agent("lead", builder.span("POST /chat"))
    builder.agent("child", builder.tool("ask", lead), {"gen_ai.conversation.id": "child"})
    assert session_of(builder).id == builder.trace_id
    builder.change(lead, attributes={**builder.spans[lead].attributes, "session.id": "chat"})
    assert session_of(builder).id == "chat"


def test_one_link_joins_two_traces_and_a_batch_job_joins_none():
    requests = [trace(Agent("lead"), name) for name in "ab"]
    links = [Link(batch.spans[0].trace_id, batch.spans[0].span_id) for batch in requests]
    for count, sessions in ((1, 2), (2, 3)):
        job = TraceBuilder("job")
        job.span("flush", links=links[:count])
        assert len(group(merge(*requests, job.batch()))) == sessions
        assert share_a_key(requests[0], job.batch()) == (count == 1)


def test_two_records_of_a_call_share_a_key_across_a_minute_s_end():
    batches = []
    for name, end_ns in (("framework", START_NS + 1000), ("client", START_NS - 1000)):
        builder = TraceBuilder(name, start_ns=START_NS - 10**9, scope=name)
        builder.chat(None, attributes={"gen_ai.response.id": "resp_1"}, end_ns=end_ns)
        batches.append(builder.batch())
    assert share_a_key(*batches)
    assert session_of(*batches).usage.input_tokens == 10


def test_span_ids_that_repeat_across_a_session_s_traces_stay_apart():
    first = trace(Agent("lead", steps=[Agent("child")]), "chat")
    second = Batch([replace(span, trace_id="e" * 32) for span in first.spans])
    session = session_of(first, second)
    assert len(session.run_by_id) == 4
    assert len({placed.span.span_id for placed in session.spans}) == 2 * len(first.spans)


def test_a_session_carries_its_resource_and_case():
    resource = {"service.version": "2", "deployment.environment.name": "prod"}
    session = session_of(trace(Agent("lead", attributes={"handspan.case": "7"}), resource=resource))
    assert (session.service, session.version, session.environment, session.case) == (
        *("tests", "2", "prod", "7"),
    )


def test_ordinary_records_without_spans_make_no_session():
    builder = TraceBuilder()
    builder.log("a" * 16, "gen_ai.choice")
    assert assemble(builder.batch()) == []
