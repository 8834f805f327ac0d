"""The result depends on the records alone, and no records make assembly fail."""

import json
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from handspan_collector.assembly import assemble, group, join_keys
from handspan_collector.model.raw import Batch, Event, Link, Source, Span
from tests.support.traces import Agent, Tool, TraceBuilder, merge

names = st.sampled_from(["lead", "reader", "writer"])
texts = st.sampled_from(["", "Yes.", "The total is 41 units, in Oslo.", "Read page 9 for me."])
tools = st.builds(Tool, st.sampled_from(["ls", "transfer_to_writer"]), result=texts)
agents = st.recursive(
    st.builds(Agent, names, texts, st.none() | texts),
    lambda inner: st.builds(
        Agent,
        names,
        texts,
        st.none() | texts,
        st.lists(tools | inner | st.lists(tools | inner, min_size=1, max_size=3), max_size=3),
    ),
    max_leaves=5,
)


@st.composite
def batches(draw):
    """Up to three traces, some of one session, with log records, and some spans lost."""
    made = []
    for number, root in enumerate(draw(st.lists(agents, min_size=1, max_size=3))):
        trace = TraceBuilder(f"trace {number}")
        session_id = draw(st.sampled_from([None, "chat"]))
        lead = trace.run(replace(root, attributes={"session.id": session_id}))
        trace.log(lead, "handspan.decision", {"n": 1})
        trace.log(lead, "handspan.decision", {"n": 2})
        made.append(trace.batch(draw(st.sets(st.sampled_from(list(trace.spans)), max_size=2))))
    return merge(*made)


def assert_consistent(sessions, batch):
    distinct = {(span.trace_id, span.span_id) for span in batch.spans}
    assert sum(len(session.spans) for session in sessions) == len(distinct)
    for session in sessions:
        seen = {None}
        for run in session.runs:
            assert run.parent_id in seen
            assert run.id not in seen
            seen.add(run.id)
        assert all(placed.run_id in seen for placed in session.spans)
        assert set(session.delegation_by_child) == {r.id for r in session.runs if r.parent_id}
        assert "unreadable-span" not in [gap.code for gap in session.gaps], session.gaps


@settings(max_examples=60, deadline=None, derandomize=True)
@given(batches(), st.randoms(use_true_random=False))
def test_order_batching_and_duplicates_change_nothing(batch, random):
    expected = assemble(batch)
    spans = [*batch.spans, *(replace(span) for span in batch.spans[::2])]
    logs = [*batch.logs, *batch.logs]
    random.shuffle(spans)
    random.shuffle(logs)
    shuffled = Batch(spans, logs)

    assert assemble(shuffled) == expected
    assert [session for part in group(shuffled) for session in assemble(part)] == expected
    assert join_keys(shuffled) == join_keys(batch)
    assert_consistent(expected, batch)
    used = sum(span.attributes.get("gen_ai.usage.input_tokens", 0) for span in batch.spans)
    assert sum(session.usage.input_tokens or 0 for session in expected) == used


WORDS = """role type parts content text messages data kwargs lc name arguments tool_calls function
id response result output update goto user assistant tool tool_call tool_call_response image
generations message choices usage task transfer_to_a langgraph_node a"""
KEYS = """gen_ai.input.messages gen_ai.output.messages gen_ai.system_instructions
gen_ai.tool.definitions gen_ai.tool.name gen_ai.tool.call.id gen_ai.tool.call.arguments
gen_ai.tool.call.result gen_ai.agent.name gen_ai.usage.input_tokens gen_ai.request.model
gen_ai.response.finish_reasons gen_ai.response.id gen_ai.prompt.0.content input.value output.value
metadata session.id llm.input_messages.0.message.role llm.input_messages.0.message.contents.0.x
llm.tools.0.tool.json_schema handspan.policy handspan.package traceloop.entity.input
traceloop.entity.output gcp.vertex.agent.llm_request ai.prompt content message body"""
SCOPES = """x.langchain x.smolagents x.crewai x.llama_index strands pydantic-ai gcp.vertex.agent
x.openai_agents handspan other"""
KINDS = [
    *({"gen_ai.operation.name": kind} for kind in ("chat", "invoke_agent", "execute_tool")),
    *({"openinference.span.kind": kind} for kind in ("LLM", "AGENT", "TOOL", "CHAIN")),
    *({"traceloop.span.kind": kind} for kind in ("agent", "tool")),
]
words = st.sampled_from(WORDS.split())
junk = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 99) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)
attributes = st.dictionaries(st.sampled_from(KEYS.split()), junk | junk.map(json.dumps), max_size=5)
trace_ids, span_ids = st.sampled_from("tu"), st.sampled_from("abcdef")
spans = st.builds(
    Span,
    trace_ids,
    span_ids,
    st.none() | span_ids,
    words,
    st.integers(0, 5),
    st.integers(0, 9),
    st.builds(dict.__or__, attributes, st.sampled_from(KINDS)),
    st.builds(Source, scope_name=st.sampled_from(SCOPES.split())),
    status_code=st.sampled_from([0, 2]),
    events=st.lists(
        st.builds(
            Event, st.sampled_from(["gen_ai.choice", "gen_ai.tool.message"]), st.just(1), attributes
        ),
        max_size=1,
    ),
    links=st.lists(st.builds(Link, trace_ids, span_ids), max_size=1),
    dropped_attributes=st.sampled_from([0, 1]),
)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(spans, min_size=3, max_size=9))
def test_any_spans_at_all_make_consistent_sessions(spans):
    batch = Batch(spans)
    assert_consistent(assemble(batch), batch)
