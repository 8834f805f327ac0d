"""Build traces in the GenAI conventions: whole agent trees, or span by span.

    batch = trace(
        Agent("lead", "Why is the build red?", "A lock file is stale.", [
            Agent("ci", "Read the build log.", "The lock file is stale.", [
                Tool("read_log", {"job": 7}, "error: stale lock file"),
                [Tool("ls", {}, "a.py"), Tool("cat", {"path": "b"}, "gone", failed=True)],
            ]),
        ]),
    )

Each step is one model call and what it asked for; a list of steps runs side by side.
"""

import hashlib
import json
from dataclasses import dataclass, field, replace

from handspan_collector.model.raw import STATUS_ERROR, Batch, JsonArray, LogRecord, Source, Span

START_NS = 1_772_442_000 * 10**9  # 2026-03-02T09:00:00Z
TICK_NS = 50_000_000
AS_PRODUCED = object()


@dataclass
class Tool:
    name: str
    arguments: object = field(default_factory=dict)
    result: str = "ok"
    failed: bool = False


@dataclass
class Agent:
    """A root, or as a step a delegation through the tool `delegate`."""

    name: str
    task: str = "Do the work."
    output: str | None = "Done."  # None: it stops with its last step's call answered by nothing
    steps: list = field(default_factory=list)
    received: object = AS_PRODUCED  # the text that its parent gets
    finish_reason: str = "stop"
    system: str | None = None
    inherited: list = field(default_factory=list)  # messages before its task
    tokens: tuple | None = None  # (input, output) of each call; default: from the text
    attributes: dict = field(default_factory=dict)  # more, for its span
    tools: list = field(default_factory=list)  # names, or definitions, offered to the model
    model: str = "gpt-4o-mini"
    failed: bool = False


def say(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def ask(*calls, text=None):
    """An assistant message that requests each (id, name, arguments)."""
    parts = [{"type": "text", "content": text}] if text else []
    parts += [{"type": "tool_call", "id": i, "name": n, "arguments": a} for i, n, a in calls]
    return {"role": "assistant", "parts": parts}


def answer(call_id, response):
    part = {"type": "tool_call_response", "id": call_id, "response": response}
    return {"role": "tool", "parts": [part]}


class TraceBuilder:
    """Adds spans one tick apart and returns their ids. A parent lasts as long as its children."""

    def __init__(self, name="session", *, start_ns=START_NS, resource=None, scope="tests"):
        self.name = name
        self.trace_id = _digest(name, 32)
        self.source = Source({"service.name": "tests"} | (resource or {}), scope)
        self.now = start_ns
        self.spans = {}
        self.logs = []
        self._texts = {}

    def span(self, name, parent=None, attributes=None, **fields):
        span_id = _digest(f"{self.name}:{len(self.spans)}", 16)
        values = {k: self._value(v) for k, v in (attributes or {}).items() if v is not None}
        times = {"start_ns": self.now, "end_ns": self.now + TICK_NS - 1}
        fields = times | {"source": self.source} | fields
        self.spans[span_id] = Span(
            self.trace_id, span_id, parent, name, attributes=values, **fields
        )
        self.now += TICK_NS
        return span_id

    def agent(self, name, parent=None, attributes=None, **fields):
        own = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        return self.span(f"invoke_agent {name}", parent, own | (attributes or {}), **fields)

    def tool(
        self, name, parent, arguments=None, result=None, call_id=None, attributes=None, **fields
    ):
        own = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": arguments,
            "gen_ai.tool.call.result": result,
        }
        return self.span(f"execute_tool {name}", parent, own | (attributes or {}), **fields)

    def chat(self, parent, window=None, reply=None, tokens=(10, 2), attributes=None, **fields):
        own = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.input.messages": window,
            "gen_ai.output.messages": reply and [reply],
            "gen_ai.usage.input_tokens": tokens and tokens[0],
            "gen_ai.usage.output_tokens": tokens and tokens[1],
        }
        return self.span("chat gpt-4o-mini", parent, own | (attributes or {}), **fields)

    def log(self, span_id, event_name, attributes=None, body=None):
        record = LogRecord(self.trace_id, span_id, self.now, event_name, body, attributes or {})
        self.logs.append(replace(record, source=self.source))
        self.now += 1

    def change(self, span_id, **fields):
        self.spans[span_id] = replace(self.spans[span_id], **fields)

    def run(self, agent, parent=None):
        """Add the spans of a whole `Agent`."""
        status = STATUS_ERROR if agent.failed else 0
        span_id = self.agent(agent.name, parent, agent.attributes, status_code=status)
        system = say("system", agent.system or f"You are {agent.name}.")
        history = [system, *agent.inherited, say("user", agent.task)]
        for step in agent.steps:
            items = step if isinstance(step, list) else [step]
            calls = [(f"call_{len(self.spans)}_{n}", *_request(i)) for n, i in enumerate(items)]
            self._turn(agent, span_id, history, ask(*calls), "tool_call")
            began = ended = self.now
            for position, (call, item) in enumerate(zip(calls, items, strict=True)):
                self.now = began + position
                history.append(answer(call[0], self._execute(call, item, span_id)))
                ended = max(ended, self.now)
            self.now = ended
        if agent.output is not None:
            reply = say("assistant", agent.output)
            self._turn(agent, span_id, history, reply, agent.finish_reason)
        return span_id

    def batch(self, without=()):
        """Children first, as exporters send them."""
        for span in reversed(list(self.spans)):
            child = self.spans[span]
            parent = self.spans.get(child.parent_id)
            if parent and parent.end_ns < child.end_ns:
                self.change(parent.span_id, end_ns=child.end_ns)
        spans = [span for span in reversed(self.spans.values()) if span.span_id not in without]
        return Batch(spans, list(self.logs))

    def _turn(self, agent, span_id, history, reply, finish_reason):
        tokens = agent.tokens or (len(json.dumps(history)) // 4, len(json.dumps(reply)) // 4)
        tools = [{"type": "function", "name": t} if isinstance(t, str) else t for t in agent.tools]
        extra = {"gen_ai.request.model": agent.model, "gen_ai.tool.definitions": tools or None}
        self.chat(span_id, history, reply | {"finish_reason": finish_reason}, tokens, extra)
        history.append(reply)

    def _execute(self, call, item, parent):
        call_id, name, arguments = call
        if isinstance(item, Tool):
            status = STATUS_ERROR if item.failed else 0
            self.tool(name, parent, arguments, item.result, call_id, status_code=status)
            return item.result
        result = (item.output if item.received is AS_PRODUCED else item.received) or ""
        self.run(item, self.tool(name, parent, arguments, result, call_id))
        return result

    def _value(self, value):
        """As the decoder gives it: JSON as text, and arrays of objects split and shared."""
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            texts = (json.dumps(item, ensure_ascii=False) for item in value)
            return JsonArray(tuple(self._texts.setdefault(t, t) for t in texts), ", ")
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value


def trace(root, name="session", *, session_id=None, start_ns=START_NS, resource=None):
    """The trace of an agent tree. `name` seeds its ids, and by default is its session id."""
    builder = TraceBuilder(name, start_ns=start_ns, resource=resource)
    conversation = {"gen_ai.conversation.id": session_id or name}
    builder.run(replace(root, attributes=conversation | root.attributes))
    return builder.batch()


def merge(*batches):
    return Batch(
        [span for batch in batches for span in batch.spans],
        [record for batch in batches for record in batch.logs],
        [conflict for batch in batches for conflict in batch.conflicts],
    )


def session_of(*sources):
    """Assemble the one session of these `Agent`s, `TraceBuilder`s or batches."""
    from handspan_collector.assembly import assemble

    batches = [
        trace(s) if isinstance(s, Agent) else s.batch() if isinstance(s, TraceBuilder) else s
        for s in sources
    ]
    (session,) = assemble(merge(*batches))
    return session


def run_named(session, name):
    (run,) = (run for run in session.runs if run.name == name)
    return run


def _request(item):
    if isinstance(item, Tool):
        return item.name, item.arguments
    return "delegate", {"agent": item.name, "task": item.task}


def _digest(text, length):
    return hashlib.blake2b(text.encode()).hexdigest()[:length]
