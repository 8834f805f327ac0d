"""The spans of one Hermes turn: a lead's reply to one message, or a subagent's whole run."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from handspan import conventions as names
from handspan._messages.attributes import (
    CONVERSATION_ID,
    Request,
    reply_attributes,
    request_attributes,
    tool_attributes,
)
from handspan._messages.genai import text_messages, to_parts, visible_text
from handspan._messages.plain import as_text, plain
from handspan._messages.replies import read_reply
from handspan._recording.events import Events
from handspan._recording.recorder import active_recorder
from handspan._recording.scope import Scope, ambient
from handspan.policy import Budget, Policy

Hook = dict[str, Any]


@dataclass
class _ToolCall:
    scope: Scope
    name: str
    arguments: Any
    children: list[Turn] = field(default_factory=list)


class Turn:
    conversation: str | None = None  # a lead's
    api_error: str | None = None  # of its last model call

    def __init__(self, name: str, task: str, parent: Context, attributes: dict[str, Any]) -> None:
        self._name, self._session = name, attributes[CONVERSATION_ID]
        attributes |= {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": name,
            "gen_ai.input.messages": text_messages("user", task),
        }
        self._scope = Scope(active_recorder(), f"invoke_agent {name}", attributes, parent)
        self._request = Request()
        self._model_call: Scope | None = None
        self._tool_calls: dict[object, _ToolCall] = {}
        self._children: Iterator[int] = itertools.count(1)
        self._iterations = 0
        self._max_iterations: int | None = None
        self._events: Events | None = None
        self._asked_in = self._scope
        self._stopped = False

    @classmethod
    def of_lead(cls, conversation: str, message: object) -> Turn:
        case = os.environ.get("HANDSPAN_CASE")
        attributes = {CONVERSATION_ID: conversation, names.CASE: case}
        turn = cls("hermes", visible_text(to_parts(plain(message))), ambient()[0], attributes)
        turn.conversation = conversation
        return turn

    @property
    def is_lead(self) -> bool:
        return self.conversation is not None

    @property
    def in_background(self) -> bool:
        return names.BACKGROUND in self._scope.attributes

    def begin_model_call(self, hook: Hook) -> None:
        self.fail_model_call("Hermes discarded the response")
        # `request` is shortened, so it serves only for what `request_messages` lacks.
        body = (hook.get("request") or {}).get("body") or {}
        messages = hook.get("request_messages") or body.get("messages") or []
        system = body.get("system") or body.get("instructions")
        self._request = self._request.followed_by(messages, system, body.get("tools"))
        attributes = request_attributes(str(hook.get("model")), self._request)
        self._model_call = self._below(f"chat {hook.get('model')}", attributes, SpanKind.CLIENT)
        self._iterations = hook.get("api_call_count") or self._iterations + 1

    def end_model_call(self, hook: Hook) -> None:
        scope, self._model_call, self.api_error = self._model_call, None, None
        if scope is None:
            return
        said = hook.get("assistant_message")
        calls = [
            {"id": call.id, "name": call.function.name, "arguments": call.function.arguments}
            for call in getattr(said, "tool_calls", None) or ()
        ]
        message = {"content": getattr(said, "content", None), "tool_calls": calls}
        reply = read_reply(plain({**message, "finish_reason": hook.get("finish_reason")}))
        usage = hook.get("usage") or {}
        reply.model, reply.provider = hook.get("response_model"), hook.get("provider")
        reply.input_tokens = usage.get("prompt_tokens")  # its `input_tokens` leaves out the cache
        reply.output_tokens = usage.get("output_tokens")
        reply.cached_tokens = usage.get("cache_read_tokens")
        reply.cache_write_tokens = usage.get("cache_write_tokens")
        reply.reasoning_tokens = usage.get("reasoning_tokens")
        scope.attributes |= reply_attributes(reply)
        scope.end()

    def fail_model_call(self, reason: str) -> None:
        if (scope := self._model_call) is not None:
            self._model_call, self.api_error = None, reason
            scope.fail(reason)
            scope.end()

    def begin_tool_call(self, hook: Hook) -> None:
        name, call_id, arguments = hook["tool_name"], hook.get("tool_call_id"), hook.get("args")
        if (call_id or name) in self._tool_calls:
            return
        attributes = tool_attributes(name, call_id, plain(arguments))
        scope = self._below(f"execute_tool {name}", attributes)
        self._tool_calls[call_id or name] = _ToolCall(scope, name, arguments)
        if self._events is not None:
            self._events.tool_called(self._scope, name, scope.span_id)

    def end_tool_call(self, hook: Hook, *, dispatched: bool) -> None:
        self.begin_tool_call(hook)  # one that Hermes blocked has had no beginning
        call = self._tool_calls.pop(hook.get("tool_call_id") or hook["tool_name"])
        call.scope.attributes["gen_ai.tool.call.result"] = as_text(plain(hook.get("result")))
        if hook.get("status") not in (None, "ok"):
            kind = str(hook.get("error_type") or hook["status"])
            call.scope.fail(str(hook.get("error_message") or kind), kind)
        for child in call.children if dispatched else ():
            child._scope.attributes[names.BACKGROUND] = True
        call.scope.end()

    def start_child(self, hook: Hook, max_iterations: int | None) -> Turn:
        """Children start inside their `delegate_task` call, in the order of its tasks."""
        delegating = (c for c in reversed(self._tool_calls.values()) if c.name == "delegate_task")
        call = next(delegating, None) or _ToolCall(self._scope, "", {})
        context = _context_of(call.arguments, len(call.children))
        budget = Budget(iterations=max_iterations) if max_iterations else None
        policy = Policy(budget=budget, context="summary" if context else "clean").to_json()
        delegation_id = f"{self._scope.span_id}-{next(self._children)}"
        role = "orchestrator" if hook.get("child_role") == "orchestrator" else "subagent"
        parent = {names.PARENT_NAME: self._name, names.PARENT_SPAN_ID: self._scope.span_id}
        events = Events(delegation_id, role)
        events.send(call.scope, names.PROPOSED, dict(parent))
        events.send(call.scope, names.VALIDATED, {})
        attributes = {
            names.POLICY: policy,
            names.CONTEXT_SUMMARY: context,
            CONVERSATION_ID: self._session,
            names.DELEGATION_ID: delegation_id,
        }
        child = Turn(role, str(hook.get("child_goal") or ""), call.scope.as_parent(), attributes)
        child._events, child._asked_in, child._max_iterations = events, call.scope, max_iterations
        events.send(
            child._scope,
            names.STARTED,
            {names.POLICY: policy, CONVERSATION_ID: self._session, **parent},
        )
        call.children.append(child)
        return child

    def answer(self, text: object) -> None:
        """For a child, its summary before Hermes trims it."""
        self._scope.attributes["gen_ai.output.messages"] = text_messages(
            "assistant", str(text or "")
        )

    def ending(self, *, completed: object, interrupted: object) -> tuple[str, str | None]:
        if interrupted:
            return "cut-off", "it was interrupted"
        if completed:
            return "completed", None
        if self.api_error:
            return "failed", self.api_error
        if self._max_iterations and self._iterations >= self._max_iterations:
            return "cut-off", f"it used all {self._max_iterations} of its iterations"
        return "cut-off", f"it stopped unfinished after {self._iterations} iterations"

    def stop(self, status: str, reason: str | None) -> None:
        """How and when it really ended. A child's span stays open for `report`."""
        if self._stopped:
            return
        self._stopped = True
        self.fail_model_call("the turn ended first")
        for call in self._tool_calls.values():
            call.scope.fail("the turn ended first")
            call.scope.end()
        self._scope.attributes |= {names.STATUS: status, names.STATUS_REASON: reason}
        if reason is not None:
            self._scope.fail(reason, status)
        if self._events is not None:
            self._events.ended(self._scope, status, reason)
        self._scope.stop_clock()

    def report(self, status: object, summary: object) -> None:
        """What Hermes tells the parent, after any trimming."""
        self._scope.attributes |= {names.REPORTED_STATUS: status, names.HANDOFF_RECEIVED: summary}
        was_cut = status in ("timeout", "interrupted")
        self.stop("cut-off" if was_cut else "failed", self.api_error or f"Hermes reports {status}")
        if self._events is not None:
            self._events.send(self._asked_in, names.JOINED, {names.IMPLICIT: True})
        self.close()

    def close(self, status: str = "completed", reason: str | None = None) -> None:
        self.stop(status, reason)
        self._scope.end()

    def _below(
        self, name: str, attributes: dict[str, Any], kind: SpanKind = SpanKind.INTERNAL
    ) -> Scope:
        attributes[CONVERSATION_ID] = self._session
        return Scope(self._scope.recorder, name, attributes, self._scope.as_parent(), kind)


def _context_of(arguments: Any, index: int) -> str | None:
    """The background that the parent wrote for one task."""
    try:
        task = arguments["tasks"][index] if arguments.get("tasks") else arguments
        return str(task.get("context") or "") or None
    except (AttributeError, LookupError, TypeError):
        return None
