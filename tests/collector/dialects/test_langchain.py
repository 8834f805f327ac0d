"""Agents are found from a graph's shape, since its instrumentors do not mark them."""

import itertools

from handspan_collector.model.raw import STATUS_ERROR
from tests.support.traces import TraceBuilder, session_of


def message(kind, content, **fields):
    return {"type": kind, "data": {"content": content, **fields}}


class Graphs(TraceBuilder):
    def __init__(self):
        super().__init__(scope="openinference.instrumentation.langchain")
        self._steps = itertools.count()

    def chain(self, name, parent=None, given=None, made=None, more=None, **fields):
        attributes = {"input.value": given, "output.value": made} | (more or {})
        return self.span(name, parent, {"openinference.span.kind": "CHAIN"} | attributes, **fields)

    def node(self, name, graph, given=None, made=None, step=None, **fields):
        number = next(self._steps)
        metadata = {"langgraph_node": name, "langgraph_checkpoint_ns": f"{name}:{number}"}
        metadata["langgraph_step"] = number if step is None else step
        return self.chain(name, graph, given, made, {"metadata": metadata}, **fields)

    def model(self, node, reply=None, **fields):
        said = {"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": reply}
        return self.span("ChatModel", node, said, **fields)


def test_a_graph_with_one_model_node_is_one_agent():
    trace = Graphs()
    lead = trace.chain("lead", None, {"messages": [["user", "Sail?"]]})
    trace.span("Hook.before_agent", lead, {"openinference.span.kind": "AGENT"})
    trace.model(trace.node("model", lead))
    result = {"update": {"messages": [message("tool", "At 14:20.", tool_call_id="c")]}, "goto": []}
    tool = {"openinference.span.kind": "TOOL", "tool.name": "task", "output.value": result}
    pilot = trace.chain("pilot", trace.span("task", trace.node("tools", lead), tool))
    trace.model(trace.node("model", pilot), "At 14:20.")
    trace.model(trace.node("model", lead), "Yes.")
    session = session_of(trace)
    assert [(r.path, r.output) for r in session.runs] == [
        ("lead", "Yes."),
        ("lead/pilot", "At 14:20."),
    ]
    assert [(call.call_id, call.result) for call in session.runs[0].tool_calls] == [
        ("c", "At 14:20.")
    ]
    assert session.task == "Sail?"


def test_nodes_and_subgraphs_that_call_a_model_hand_over_their_updates():
    trace = Graphs()
    graph = trace.chain("voyage")
    route = {"update": {"next": "pilot", "leg": 2}, "goto": "pilot"}
    trace.model(trace.node("captain", graph, made=route))
    trace.node("log", graph)
    pilot = trace.node("pilot", graph, made={"messages": [message("ai", "At 14:20.")]})
    trace.model(trace.node("think", trace.chain("LangGraph", pilot)))
    session = session_of(trace)
    assert [run.path for run in session.runs] == ["voyage", "voyage/captain", "voyage/pilot"]
    assert [(d.kind, d.produced) for d in session.delegations] == [
        ("state", '{"next":"pilot","leg":2}'),
        ("state", "At 14:20."),
    ]


def test_a_node_that_is_sent_twice_in_one_step_is_two_runs():
    trace = Graphs()
    graph = trace.chain("survey")
    for port in ("Brest", "Cork"):
        trace.model(trace.node("pilot", graph, {"port": port}, {"notes": [f"{port} ok"]}, step=1))
    found = [(d.brief, d.produced) for d in session_of(trace).delegations]
    assert found == [("Brest", "Brest ok"), ("Cork", "Cork ok")]


def test_an_interrupt_is_no_failure():
    trace = Graphs()
    graph = trace.chain("voyage")
    trace.model(trace.node("model", graph))
    trace.node("approve", graph, status_code=STATUS_ERROR, status_message="GraphInterrupt(...)")
    (run,) = session_of(trace).runs
    assert (run.status, run.status_reason) == ("unknown", "paused by an interrupt")


def test_what_the_attribute_limit_took_from_a_call_is_found_on_its_node():
    trace = Graphs()
    usage = {"input_tokens": 70, "output_tokens": 7}
    update = {"messages": [message("ai", "Yes.", usage_metadata=usage)]}
    node = trace.node(
        "model", trace.chain("lead"), {"messages": [message("human", "Sail?")]}, update
    )
    trace.model(node, dropped_attributes=90)
    (call,) = session_of(trace).runs[0].model_calls
    assert (call.usage.input_tokens, call.window[0].text, call.reply.text) == (70, "Sail?", "Yes.")
    assert call.window_is_partial
