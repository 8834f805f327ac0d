"""One call of a tool. The caller runs it; the shim checks the policy and records it."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from handspan import conventions as names
from handspan._control.block import Block
from handspan._guard import guard
from handspan._messages.attributes import tool_attributes
from handspan._messages.plain import as_text, plain
from handspan._recording.recorder import active_recorder
from handspan._recording.scope import Scope, ambient
from handspan.errors import PolicyError

if TYPE_CHECKING:
    from handspan._control.agent import Agent

T = TypeVar("T")


class ToolCall(Block["ToolCall"]):
    """Made by `Agent.tool_call`."""

    def __init__(
        self, agent: Agent | None, name: str, arguments: object, call_id: str | None
    ) -> None:
        self._agent, self._name, self._call_id = agent, name, call_id
        self._arguments = plain(arguments)
        self._scope: Scope | None = None

    def record(self, result: T) -> T:
        """Takes what the model will be told, and returns it unchanged."""
        if self._scope is not None:
            data = plain(result)
            self._scope.attributes["gen_ai.tool.call.result"] = lambda: as_text(data)
        return result

    def fail(self, reason: str) -> None:
        """Marks a failure that the tool returned, and did not raise."""
        if self._scope is not None:
            self._scope.attributes.setdefault("gen_ai.tool.call.result", reason)
            self._scope.fail(str(reason), "tool_error")

    def __enter__(self) -> ToolCall:
        agent, name = self._agent, f"execute_tool {self._name}"
        attributes = tool_attributes(self._name, self._call_id, self._arguments)
        if agent is None:
            scope = Scope(active_recorder(), name, attributes, ambient()[0])
        else:
            scope = agent._open(name, attributes)
            try:
                with guard:
                    self._check(agent, scope)
            except PolicyError as refusal:
                end_refused(scope, refusal)
                raise
        self._scope = scope
        scope.enter()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        scope, self._scope = self._scope, None
        if scope is not None:
            scope.leave(error)
            if error is not None and not isinstance(error, GeneratorExit):
                scope.fail(error)
            scope.end()
            scope.checkpoint()

    def _check(self, agent: Agent, scope: Scope) -> None:
        if agent._delegation is not None:
            agent._delegation.events.tool_called(agent._scope, self._name, scope.span_id)
        agent._refuse(agent._rights.objection_to_call(agent.name, self._name, self._arguments))
        agent._refuse(agent._ledger.begin_tool_call(enforce=agent._rights.enforce))


def end_refused(scope: Scope, refusal: PolicyError) -> None:
    scope.attributes |= {names.REFUSED: refusal.kind, "gen_ai.tool.call.result": str(refusal)}
    scope.fail(str(refusal), type(refusal).__name__)
    scope.end()
