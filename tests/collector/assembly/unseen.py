"""One planted team of agents, recorded in the many ways that the conventions allow."""

import json
from dataclasses import dataclass, field

from handspan_collector.model.raw import Event
from tests.support.traces import TraceBuilder, answer, ask, say

KIND = "openinference.span.kind"


@dataclass(eq=False)
class Member:
    """Each step is a list of members that run side by side, or a text that a tool returns."""

    name: str
    brief: str | None
    report: str | None
    steps: list = field(default_factory=list)
    passes_to: "Member | None" = None


@dataclass(frozen=True)
class Style:
    content: str = "attributes"  # events, logs, flattened, openinference
    layout: str = "under"  # the child and its tool span: wrapped, remote, beside, no-tool, flat
    ids: str = "unique"  # of tool calls: reused, messages (not on tool spans), none
    agent_texts: bool = True
    tool_texts: bool = True
    steps: str = "none"  # a span for each turn: plain, usage, or the model's span holds the tools
    totals: bool = False  # each agent's span has the usage of its whole subtree
    names: str = "none"  # the agent that model calls name: own, or the root's from baggage
    results: str = "in-order"  # or reversed
    one_tool: bool = False  # every delegation goes through `delegate`
    name_in_span: bool = False  # agents have no name attribute
    windows: str = "whole"  # or new: the provider keeps the history; or trimmed
    overtaking: str = "none"  # the agents, or the tools, that were asked for last start first


@dataclass
class Planted:
    path: str
    brief: str | None
    handoff: str | None
    received: str | None
    calls: int = 0
    tokens: int = 0


def deep_team():
    def reader(site, pallets):
        log = f"{site} ledger: {pallets} pallets on hand."
        report = f"The {site} ledger lists {pallets} pallets on hand."
        return Member("reader", f"Read the ledger of the {site} depot.", report, [log])

    def voter(verdict):
        return Member("voter", "Say whether the shipment is safe to send.", verdict)

    riga, cork, oslo = reader("Riga", 412), reader("Cork", 96), reader("Oslo", 731)
    inner = Member("planner", "Plan the count of the Baltic depots.", riga.report, [[riga]])
    both = f"{riga.report} {cork.report}"
    auditor = Member("auditor", "Audit the stock in both regions.", both, [[inner, cork]])
    votes = [voter("Safe: every seal is intact."), voter("The paperwork looks complete to me.")]
    steps = [[auditor], votes, "The plan is saved."]
    planner = Member("planner", "Plan the yearly stock count.", both, steps)
    return Member("lead", "How much stock is there?", f"{both} {oslo.report}", [[planner], [oslo]])


def relay_team():
    """Control passes on inside a delegation, and the last holder's answer goes up."""

    def desk(order):
        told = f"The refund of order {order} is booked."
        ledger = Member("ledger", f"Book the refund of order {order}.", told, [told])
        billing = Member("billing", None, f"{told} It is on its way.", [[ledger]])
        return Member("triage", f"Settle the complaint about order {order}.", None, [], billing)

    told = "The refund of order 5521 is booked. The refund of order 7730 is booked."
    support = Member("support", "Settle both complaints.", told, [[desk(5521), desk(7730)]])
    return Member("lead", "Clear the queue.", told, [[support]])


class Recorder:
    def __init__(self, team, style):
        self.style, self.trace, self.root_name = style, TraceBuilder("unseen"), team.name
        self.is_flat = style.content == "openinference"
        self.planted = {}
        self._calls = self._spent = 0
        self._workflow = self.trace.span("run")
        self._run(team, self._workflow, "")
        self._close(self._workflow)

    def _close(self, span_id, more=None):
        span, trace = self.trace.spans[span_id], self.trace
        more = {key: trace._value(value) for key, value in (more or {}).items()}
        trace.change(span_id, end_ns=trace.now, attributes={**span.attributes, **more})
        trace.now += 1000

    def _run(self, member, parent, above, inherited=None):
        """Returns the answer that goes up."""
        trace, style, spent = self.trace, self.style, self._spent
        path = f"{above}/{member.name}".lstrip("/")
        spans = [self._agent(member, parent)]
        if style.layout == "remote" and above:
            spans.append(self._agent(member, trace.span("POST /invoke", spans[0])))
        is_called = bool(above) and inherited is None
        final = (member.passes_to or member).report
        planted = Planted(path, member.brief, member.report, final if is_called else None)
        self.planted[spans[0]] = planted
        history = [say("system", f"You are {member.name}.")]
        history += inherited or [say("user", member.brief)]
        for step in member.steps:
            self._step(member, spans[-1], planted, history, step)
        if member.passes_to:
            call = (self._id(0), f"transfer_to_{member.passes_to.name}", {})
            self._chat(member, spans[-1], planted, history, ask(call))
            self._close(self._tool(call, spans[-1]), self._result("ok"))
            history.append(answer(call[0], "ok"))
        else:
            self._chat(member, spans[-1], planted, history, say("assistant", member.report))
        more = self._usage(self._spent - spent) if style.totals else {}
        if style.agent_texts and member.report:
            said = {"gen_ai.output.messages": [say("assistant", member.report)]}
            more |= {"output.value": member.report} if self.is_flat else said
        for span in reversed(spans):
            self._close(span, more)
        if member.passes_to:
            self._run(member.passes_to, parent, path, history[1:])
        return final

    def _agent(self, member, parent):
        brief = member.brief if self.style.agent_texts else None
        name = None if self.style.name_in_span else member.name
        if self.is_flat:
            own = {KIND: "AGENT", "agent.name": name, "input.value": brief}
            return self.trace.span(member.name, parent, own)
        given = {"gen_ai.input.messages": brief and [say("user", brief)], "gen_ai.agent.name": name}
        return self.trace.agent(member.name, parent, given)

    def _id(self, position):
        self._calls += 1
        return {"none": None, "reused": f"call_{position}"}.get(self.style.ids, f"c{self._calls}")

    def _step(self, member, agent, planted, history, step):
        trace, style, spent = self.trace, self.style, self._spent
        holder = trace.span("step", agent) if style.steps in ("plain", "usage") else agent
        items = [step] if isinstance(step, str) else step
        calls = [(self._id(n), *self._request(item)) for n, item in enumerate(items)]
        chat = self._chat(member, holder, planted, history, ask(*calls))
        holder = chat if style.steps == "model" else holder
        began = ended = trace.now
        results = []
        for position, (call, item) in enumerate(zip(calls, items, strict=True)):
            lag = (len(items) - position) * 5000
            trace.now = began + position * 1000 + lag * (style.overtaking == "tools")
            delay = lag * (style.overtaking == "agents")
            results.append(answer(call[0], self._execute(call, item, holder, planted.path, delay)))
            ended = max(ended, trace.now)
        trace.now = ended
        history += results if style.results == "in-order" else results[::-1]
        if holder != agent:
            self._close(holder, self._usage(self._spent - spent) if style.steps == "usage" else {})

    def _request(self, item):
        if isinstance(item, str):
            return "look_up", {"table": "ledger"}
        name = "delegate" if self.style.one_tool else f"ask_{item.name}"
        return name, {"request": item.brief}

    def _execute(self, call, item, holder, path, delay):
        layout = self.style.layout
        self.trace.now += delay if layout == "no-tool" else 0
        if isinstance(item, Member) and layout == "no-tool":
            return self._run(item, holder, path)
        tool = self._tool(call, holder)
        self.trace.now += delay
        if isinstance(item, Member):
            parent = {"beside": holder, "flat": self._workflow}.get(layout, tool)
            if layout == "wrapped":
                marks = {KIND: "CHAIN"} if self.is_flat else {}
                parent = self.trace.span("runner", self.trace.span("retry", tool), marks)
            item = self._run(item, parent, path)
        self._close(tool, self._result(item))
        return item

    def _tool(self, call, parent):
        call_id, name, arguments = call
        call_id = None if self.style.ids == "messages" else call_id
        arguments = arguments if self.style.tool_texts else None
        if self.is_flat:
            own = {KIND: "TOOL", "tool.name": name, "tool.id": call_id, "input.value": arguments}
            return self.trace.span(name, parent, own)
        return self.trace.tool(name, parent, arguments, None, call_id)

    def _result(self, text):
        key = "output.value" if self.is_flat else "gen_ai.tool.call.result"
        return {key: text} if self.style.tool_texts else {}

    def _usage(self, tokens):
        return {"llm.token_count.prompt" if self.is_flat else "gen_ai.usage.input_tokens": tokens}

    def _chat(self, member, parent, planted, history, reply):
        trace, content = self.trace, self.style.content
        tokens = 100 + len(trace.spans)
        planted.calls, planted.tokens = planted.calls + 1, planted.tokens + tokens
        self._spent += tokens
        name = {"own": member.name, "root": self.root_name}.get(self.style.names)
        own = {"gen_ai.agent.name": name}
        whole, history = history, self._window(history, planted.calls)
        if self.is_flat:
            own = {KIND: "LLM", "llm.token_count.completion": 5, **self._usage(tokens)}
            own |= _flat("llm.input_messages", history) | _flat("llm.output_messages", [reply])
            span = trace.span("llm", parent, own)
        elif content == "attributes":
            span = trace.chat(parent, history, reply, (tokens, 5), own)
        else:
            if content == "flattened":
                own |= _numbered("gen_ai.prompt", history) | _numbered("gen_ai.completion", [reply])
            span = trace.chat(parent, None, None, (tokens, 5), own)
            said = [(f"gen_ai.{m['role']}.message", _wire(m)) for m in history]
            said.append(("gen_ai.choice", {"index": 0, "message": _wire(reply)}))
            if content == "events":
                packed = ((n, {"gen_ai.event.content": json.dumps(body)}) for n, body in said)
                trace.change(span, events=[Event(n, trace.now, fields) for n, fields in packed])
            elif content == "logs":
                for event_name, body in said:
                    trace.log(span, event_name, body=body)
        whole.append(reply)
        return span

    def _window(self, history, turn):
        if turn == 1 or self.style.windows == "whole":
            return history
        last = max(n for n, message in enumerate(history) if message["role"] == "assistant")
        return history[last + 1 :] if self.style.windows == "new" else history[:2] + history[last:]


def _wire(message):
    found = {"role": message["role"]}
    for part in message["parts"]:
        if part["type"] == "tool_call":
            function = {"name": part["name"], "arguments": json.dumps(part["arguments"])}
            found.setdefault("tool_calls", []).append({"id": part["id"], "function": function})
        else:
            found["content"] = part.get("content", part.get("response"))
            found["tool_call_id"] = part.get("id")
    return found


def _numbered(prefix, messages, message="", call="", function=""):
    flat = {}
    for number, wire in enumerate(map(_wire, messages)):
        at = f"{prefix}.{number}.{message}"
        for position, request in enumerate(wire.pop("tool_calls", ())):
            under = f"{at}tool_calls.{position}.{call}"
            flat[f"{under}id"] = request["id"]
            flat |= {f"{under}{function}{k}": v for k, v in request["function"].items()}
        flat |= {at + key: value for key, value in wire.items()}
    return flat


def _flat(prefix, messages):
    return _numbered(prefix, messages, "message.", "tool_call.", "function.")


def misreadings(recorder, session):
    """How the session differs from what was planted."""
    wrong = []
    if extra := [run.path for run in session.runs if run.id not in recorder.planted]:
        wrong.append(("extra runs", extra))
    for run_id, planted in recorder.planted.items():
        if (run := session.run_by_id.get(run_id)) is None:
            wrong.append(("missing run", planted.path))
            continue
        delegation = session.delegation_by_child.get(run_id)
        received = delegation.received if delegation else None
        calls, tokens = len(run.model_calls), run.usage.input_tokens
        found = Planted(run.path, run.task, run.output or None, received, calls, tokens)
        if found.handoff is None:
            found.received = planted.received
        wrong += [
            (key, planted.path, value, vars(found)[key])
            for key, value in vars(planted).items()
            if value != vars(found)[key] and (key != "received" or value)
        ]
        if (
            planted.received
            and planted.handoff
            and delegation
            and delegation.delivery != "delivered"
        ):
            wrong.append(("delivery", planted.path, delegation.delivery))
    return wrong
