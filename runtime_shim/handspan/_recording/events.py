"""The `delegation.*` events of one delegation."""

from __future__ import annotations

import itertools
from typing import Any

from handspan import conventions as names
from handspan._recording.scope import Scope


class Events:
    def __init__(self, delegation_id: str, role: str) -> None:
        self._id, self._role = delegation_id, role
        self._sequence = itertools.count(1)

    def send(self, scope: Scope, name: str, attributes: dict[str, Any]) -> None:
        attributes[names.DELEGATION_ID] = self._id
        attributes[names.SEQUENCE] = next(self._sequence)
        attributes["gen_ai.agent.name"] = self._role
        scope.event(name, attributes)

    def tool_called(self, child: Scope, tool: str, span_id: str) -> None:
        self.send(child, names.TOOL_CALL, {"gen_ai.tool.name": tool, names.TOOL_SPAN_ID: span_id})

    def ended(self, child: Scope, status: str, reason: str | None) -> None:
        name = names.COMPLETED if status == "completed" else names.FAILED
        self.send(child, name, {names.STATUS: status, names.REASON: reason})
