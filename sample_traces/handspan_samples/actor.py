"""A scripted agent. It keeps a window as an agent loop would, and each step is a model call."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from handspan import Agent, Join, TaskPackage, conventions
from handspan._messages.plain import as_text, plain
from handspan._messages.window import Entry, snapshot

Json = dict[str, Any]


@dataclass
class Clock:
    now_ns: int
    calls: int = 0  # numbers the tool calls of the session

    def __call__(self) -> int:
        return self.now_ns


class Actor:
    """Change `messages` to rewrite its history, and `offered` to give it tool definitions.

    `agent` is the shim's own handle, for state, `fail`, `cut_off` and the rest.
    """

    def __init__(self, agent: Agent, clock: Clock, model: str, system: str | None) -> None:
        self.agent, self.model = agent, model
        self.messages: list[Json] = agent.messages
        self.offered: dict[str, str] = {}  # tool name: description
        self._clock, self._now_ns = clock, clock.now_ns
        self._entries: list[Entry] = []
        self._received: str | None = None
        if not any(message["role"] == "system" for message in self.messages):
            prompt = system or f"You are the {agent.name.replace('_', ' ')}. Use your tools."
            self.messages.insert(0, {"role": "system", "content": prompt})

    def tool(
        self,
        name: str,
        result: object = "",
        /,
        *,
        error: str | None = None,
        say: str = "",
        seconds: float = 0.3,
        **arguments: object,
    ) -> None:
        """The model asks for one tool, which gives `result` or fails with `error`."""
        (call_id,) = self._ask(say, [(name, arguments)])
        text = error or as_text(plain(result))
        with self.agent.tool_call(name, arguments, call_id=call_id) as call:
            self.wait(seconds)
            call.fail(error) if error else call.record(text)
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": text})

    def delegate(
        self,
        role: str,
        objective: str,
        *,
        system: str | None = None,
        summary: str | None = None,
        say: str = "",
        **fields: Any,
    ) -> AbstractContextManager[Actor]:
        """`fields` are those of a `TaskPackage`. Never entering the result loses the delegation."""
        package = TaskPackage(role=role, objective=objective, **fields)
        return self.together(package, systems={role: system}, summary=summary, say=say)[0]

    def together(
        self,
        *packages: TaskPackage,
        systems: Mapping[str, str | None] | None = None,
        summary: str | None = None,
        say: str = "",
    ) -> list[AbstractContextManager[Actor]]:
        """Delegations of one turn. Enter them one after another: they overlap on the clock."""
        asked = [("delegate", {"role": p.role, "objective": p.objective}) for p in packages]
        blocks: list[AbstractContextManager[Actor]] = []
        for package, call_id in zip(packages, self._ask(say, asked), strict=True):
            package = replace(package, id=call_id.replace("call", "task"))
            given = summary if package.context == "summary" else None
            child = self.agent.delegate(package, summary=given, call_id=call_id)
            system = (systems or {}).get(package.role)
            blocks.append(self._run(child, call_id, self._now_ns, system))
            self.wait(0.002)
        return blocks

    def answer(
        self, result: object, *, cut: bool = False, received: str | None = None, lost: bool = False
    ) -> None:
        """The last model call, handed back.

        Args:
            cut: the model stopped at its token limit.
            received: what the parent's window gets, if not the handoff itself.
            lost: the parent's window gets an empty tool result.
        """
        response = self._call({"content": as_text(plain(result))}, "length" if cut else "stop")
        self.agent.hand_back(response)
        self._received = "" if lost else received

    def say(self, text: str) -> None:
        """A model call that calls no tool and hands nothing back."""
        self._call({"content": text}, "stop")

    def trim(self, max_tokens: int | None = None) -> None:
        self.wait(0.002)
        self.messages[:] = self.agent.trim(self.messages, max_tokens=max_tokens)

    def join(self, *risks: str) -> Join:
        self.wait(0.002)
        return self.agent.join(risks=risks)

    def report_as(self, status: str) -> None:
        """What a harness tells the parent, however the run really ends."""
        self.agent._attributes[conventions.REPORTED_STATUS] = status

    def wait(self, seconds: float) -> None:
        self._clock.now_ns = self._now_ns = self._now_ns + round(seconds * 1000) * 1_000_000

    @contextmanager
    def _run(
        self, child: Agent, call_id: str, start_ns: int, system: str | None
    ) -> Iterator[Actor]:
        self._clock.now_ns = start_ns + 1_000_000
        with child:
            actor = Actor(child, self._clock, self.model, system)
            yield actor
            actor.wait(0.01)
        self._now_ns = max(self._now_ns, actor._now_ns)
        self.wait(0)
        told = str(child.handoff or f"{child.name} gave no result: {child._reason}")
        told = told if actor._received is None else actor._received
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": told})

    def _ask(self, text: str, calls: Sequence[tuple[str, Mapping[str, object]]]) -> list[str]:
        requests = []
        for name, arguments in calls:
            self._clock.calls += 1
            function = {"name": name, "arguments": json.dumps(arguments)}
            requests.append({"id": f"call_{self._clock.calls}", "function": function})
        self._call({"content": text, "tool_calls": requests}, "tool_calls")
        return [str(request["id"]) for request in requests]

    def _call(self, reply: Json, finish_reason: str) -> Json:
        """The token counts are the shim's estimates of what was sent and said."""
        reply = {"role": "assistant", **reply}
        tools = [{"name": name, "description": text} for name, text in self.offered.items()]
        self._entries = snapshot(self.messages, self._entries)
        input_tokens = sum(entry.tokens for entry in (*self._entries, *map(Entry, tools)))
        output_tokens = Entry(reply).tokens
        response = {
            "model": self.model,
            "choices": [{"message": reply, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": input_tokens, "completion_tokens": output_tokens},
        }
        self.wait(0.005)
        with self.agent.model_call(self.model, self.messages, tools=tools) as call:
            self.wait(0.35 + input_tokens / 8000 + output_tokens / 90)
            call.record(response)
        self.wait(0.002)
        self.messages.append(reply)
        return response
