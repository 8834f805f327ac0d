"""What each framework does in its own way. `make interop` runs the frameworks themselves."""

import json

from handspan_collector.model.raw import STATUS_ERROR, Event
from tests.support.traces import TraceBuilder, run_named, say, session_of

TASK, REPORT = "Check the tide table for Brest.", "High water is at 14:20."
TOKENS = {"llm.token_count.prompt": 50, "llm.token_count.completion": 5}


def inference(trace, name, parent, kind, given=None, made=None, more=None, **fields):
    attributes = {"openinference.span.kind": kind, "input.value": given, "output.value": made}
    return trace.span(name, parent, attributes | (more or {}), **fields)


def outline(session):
    return [(run.path, run.task, run.output, run.usage.input_tokens) for run in session.runs]


def test_smolagents():
    trace = TraceBuilder(scope="openinference.instrumentation.smolagents")
    lead = inference(trace, "lead.run", None, "AGENT", {"task": "Sail?"}, "Yes.")
    wrapped = f"Hello.\n---\nTask:\n{TASK}\n---\nYou're helping somebody."
    pilot = inference(trace, "pilot.run", lead, "AGENT", {"task": wrapped}, REPORT, TOKENS)
    inference(trace, "generate", pilot, "LLM", None, "Usage(cached_tokens=32)", TOKENS)
    call = {"args": [], "kwargs": {"answer": REPORT}}
    inference(trace, "FinalAnswerTool", pilot, "TOOL", call, REPORT, {"tool.name": "final_answer"})
    session = session_of(trace)
    assert outline(session) == [("lead", "Sail?", "Yes.", None), ("lead/pilot", TASK, REPORT, 50)]
    assert session.runs[1].tool_calls[0].is_final_answer
    assert session.usage.cached_tokens == 32


def test_crewai_coworkers_have_no_span():
    trace = TraceBuilder(scope="openinference.instrumentation.crewai")
    outcome = {"description": "Sail?", "raw": "Yes."}
    lead = inference(trace, "x", None, "AGENT", {"agent": {}}, outcome, {"graph.node.id": "lead"})
    work = {"task": TASK, "context": "We leave today.", "coworker": "pilot"}
    inference(trace, "x", lead, "TOOL", work, REPORT, {"tool.name": "Delegate work to coworker"})
    session = session_of(trace)
    assert outline(session) == [
        ("lead", "Sail?", "Yes.", None),
        ("lead/pilot", f"{TASK}\n\nWe leave today.", REPORT, None),
    ]
    (gap,) = session.gaps
    assert (gap.code, "CrewAI" in gap.help) == ("no-model-calls", True)


def test_a_crewai_coworker_whose_only_act_is_to_delegate_again():
    trace = TraceBuilder(scope="openinference.instrumentation.crewai")
    parent = inference(trace, "x", None, "AGENT", more={"graph.node.id": "lead"})
    tool = {"tool.name": "Delegate work to coworker"}
    for name in ("mate", "pilot"):
        parent = inference(trace, "x", parent, "TOOL", {"coworker": name}, REPORT, tool)
    assert session_of(trace).runs[-1].path == "lead/mate/pilot"


def test_openai_agents_handoffs():
    trace = TraceBuilder(scope="openinference.instrumentation.openai_agents")
    workflow = inference(trace, "Agent workflow", None, "AGENT")
    lead = inference(trace, "lead", workflow, "AGENT", more={"agent.name": "lead"})
    inference(trace, "handoff to pilot", lead, "TOOL", "lead", "pilot")
    inference(trace, "pilot", workflow, "AGENT", more={"agent.name": "pilot"})
    session = session_of(trace)
    assert [(run.path, run.status) for run in session.runs] == [
        ("lead", "transferred"),
        ("lead/pilot", "completed"),
    ]


def test_llama_index():
    trace = TraceBuilder(scope="openinference.instrumentation.llama_index")
    run = inference(trace, "FunctionAgent.run", None, "CHAIN")
    event = {"ev": "AgentSetup(input=[], current_agent_name='pilot')"}
    step = inference(trace, "BaseWorkflowAgent.run_agent_step", run, "CHAIN", event)
    inference(trace, "OpenAI._prepare_chat_with_tools", step, "LLM")
    inference(trace, "OpenAI.achat", step, "LLM", more=TOKENS)
    made = {"blocks": [{"text": REPORT}], "raw_output": REPORT}
    inference(trace, "FunctionTool.acall", run, "TOOL", {"kwargs": {"port": "Brest"}}, made)
    pilot = run_named(session_of(trace), "pilot")
    assert len(pilot.model_calls) == 1
    assert [(c.arguments, c.result) for c in pilot.tool_calls] == [('{"port":"Brest"}', REPORT)]


def test_pydantic_ai():
    trace = TraceBuilder(scope="pydantic-ai")
    ids = {"gen_ai.conversation.id": "own", "pydantic_ai.root_conversation_id": "chat"}
    answer = {"agent_name": "pilot", "final_result": '{"at":"14:20"}'}
    pilot = trace.agent("pilot", "f" * 16, ids | answer)
    trace.chat(pilot, [say("user", TASK)], say("assistant", "14:20"), (50, 5))
    session = session_of(trace)
    assert (session.id, outline(session)) == ("chat", [("pilot", TASK, '{"at":"14:20"}', 50)])


def test_strands_tools_and_running_totals():
    trace = TraceBuilder(scope="strands.telemetry.tracer")
    pilot = trace.agent("pilot", None, {"gen_ai.usage.input_tokens": 9000})
    events = [
        Event("gen_ai.tool.message", 0, {"content": '{"port": "Brest"}'}),
        Event("gen_ai.choice", 0, {"message": '[{"text": "No such port."}]'}),
    ]
    trace.tool("tides", pilot, attributes={"gen_ai.tool.status": "error"}, events=events)
    (run,) = session_of(trace).runs
    (call,) = run.tool_calls
    assert (call.arguments, call.result, call.failed) == (
        '{"port": "Brest"}',
        "No such port.",
        True,
    )
    assert run.usage.input_tokens is None


def test_google_adk_s_legacy_schema():
    trace = TraceBuilder(scope="gcp.vertex.agent")
    pilot = trace.agent("pilot")
    request = {
        "config": {"system_instruction": "Be safe."},
        "contents": [{"role": "user", "parts": [{"text": TASK}]}],
    }
    legacy = {
        "gen_ai.request.model": "gemini-2.5-flash",
        "gen_ai.usage.input_tokens": 50,
        "gcp.vertex.agent.llm_request": request,
        "gcp.vertex.agent.llm_response": {
            "content": {"role": "model", "parts": [{"text": REPORT}]}
        },
    }
    trace.chat(trace.span("call_llm", pilot, legacy), tokens=(50, 5))
    trace.tool("(merged tools)", pilot)
    session = session_of(trace)
    assert outline(session) == [("pilot", TASK, REPORT, 50)]
    assert (session.runs[0].tool_calls, session.gaps) == ((), ())


def test_vercel_s_legacy_spans_nest_subagents_under_the_model_call():
    trace = TraceBuilder(scope="ai")

    def generate(name, parent, task, said):
        usage = {"ai.usage.inputTokens": 50, "ai.response.text": said}
        own = {"ai.telemetry.functionId": name, "ai.prompt": {"prompt": task}}
        run = trace.span("x", parent, {"ai.operationId": "ai.generateText"} | own | usage)
        return trace.span("x", run, {"ai.operationId": "ai.generateText.doGenerate"} | usage)

    call = generate("lead", None, "Sail?", "Yes.")
    tool = trace.span("x", call, {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "ask"})
    generate("pilot", tool, TASK, REPORT)
    assert outline(session_of(trace)) == [
        ("lead", "Sail?", "Yes.", 50),
        ("lead/pilot", TASK, REPORT, 50),
    ]


def test_mastra_keeps_replies_on_its_steps():
    trace = TraceBuilder()
    pilot = trace.agent("pilot", None, {"mastra.span.type": "agent_run"})
    step = trace.span("step", pilot, {"mastra.model_step.output": {"text": REPORT}})
    trace.chat(step, [say("user", TASK)], None, (50, 5), {"mastra.span.type": "model_inference"})
    assert outline(session_of(trace)) == [("pilot", TASK, REPORT, 50)]


def test_claude_code():
    trace = TraceBuilder()
    usage = {"input_tokens": 30, "cache_read_tokens": 20, "output_tokens": 5}
    main = trace.span("claude_code.interaction", None, {"user_prompt": "<REDACTED>"})
    trace.span("claude_code.llm_request", main, usage)
    tool = trace.span("claude_code.tool", main, {"tool_name": "Agent", "subagent_type": "pilot"})
    running = trace.span("claude_code.tool.execution", tool)
    read = trace.span("claude_code.tool", running, {"tool_name": "Read"})
    trace.span("claude_code.tool.execution", read, {"error": "gone"}, status_code=STATUS_ERROR)
    request = {"system": "Be safe.", "messages": [{"role": "user", "content": TASK}]}
    trace.log(running, "api_request_body", {"body": json.dumps(request)})
    trace.span("claude_code.llm_request", running, usage)
    response = {"role": "assistant", "content": [{"type": "text", "text": REPORT}]}
    trace.log(running, "api_response_body", {"body": json.dumps(response)})
    session = session_of(trace)
    assert outline(session) == [("main", None, None, 50), ("main/pilot", TASK, REPORT, 50)]
    assert [(call.failed, call.error) for call in session.runs[1].tool_calls] == [(True, "gone")]
    assert "OTEL_LOG_RAW_API_BODIES" in session.gaps[0].help
