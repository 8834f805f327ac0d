"""The link from a parent to a child: its span, its checks and its lifecycle events."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from handspan import conventions as names
from handspan._control.tool_call import end_refused
from handspan._messages.attributes import CONVERSATION_ID, tool_attributes
from handspan._recording.events import Events
from handspan._recording.scope import Scope
from handspan.errors import BudgetError, ForbiddenError, PolicyError
from handspan.package import TaskPackage
from handspan.policy import Policy
from handspan.scopes import is_owned

if TYPE_CHECKING:
    from handspan._control.agent import Agent


class Delegation:
    """An agent opened straight inside another has one too, with no package and no span."""

    def __init__(
        self,
        parent: Agent,
        role: str,
        package: TaskPackage | None = None,
        tool: str | None = None,
        call_id: str | None = None,
    ) -> None:
        self.parent, self.role, self.package, self._tool = parent, role, package, tool
        self._started = False
        self._refusal: PolicyError | None = None
        self.scope: Scope | None = None
        self.id = f"{parent._scope.span_id}-{next(parent._nested)}"
        if package is not None and tool is not None:
            arguments = {"role": role, "objective": package.objective}
            self.scope = parent._open(
                f"execute_tool {tool}", tool_attributes(tool, call_id, arguments)
            )
            self.id = self.scope.span_id
            self.scope.attributes |= {
                names.DELEGATION_ID: self.id,
                "gen_ai.transfer.mode": "return_to_caller",
                "gen_ai.transfer.target.name": role,
            }
        self.events: Events = Events(self.id, role)

    def propose(self, wanted: Policy) -> None:
        parent, package = self.parent, self.package
        self._event(names.PROPOSED, {names.PACKAGE: package and package._to_json, **self._parent()})
        objections = parent._rights.objections_to_child(parent.name, self.role, wanted, self._tool)
        objection = next(objections, None)
        if self.scope is not None and self._tool is not None:
            if parent._delegation is not None:
                parent._delegation.events.tool_called(parent._scope, self._tool, self.scope.span_id)
            if not (objection and parent._rights.enforce):
                over = parent._ledger.begin_tool_call(enforce=parent._rights.enforce)
                objection = objection or over
        if objection is None:
            self._event(names.VALIDATED, {})
        else:
            self._reject(objection)

    def admit(self, child: Agent) -> None:
        """Takes a place among the parent's running children."""
        parent = self.parent
        if self._refusal is not None:  # its span has ended, so a new attempt needs a new delegation
            raise self._refusal
        self._started = True
        with parent._ledger.lock:
            objection = next(self._objections_from_siblings(child), None)
            if not (objection and parent._rights.enforce):
                parent._running.append(child)
                parent._unjoined.append(child)
        if objection is not None:
            self._reject(objection)

    def started(self, child: Agent) -> None:
        policy = child._policy.to_json
        said = {names.POLICY: policy, CONVERSATION_ID: child._session, **self._parent()}
        self.events.send(child._scope, names.STARTED, said)

    def finished(self, child: Agent, status: str, reason: str | None) -> None:
        """A child's failure shows here, whatever its parent does with the exception."""
        self.events.ended(child._scope, status, reason)
        with self.parent._ledger.lock:
            self.parent._running.remove(child)
        if self.scope is not None:
            self.scope.attributes["gen_ai.tool.call.result"] = child.handoff and child.handoff.text
            if reason is not None:
                self.scope.fail(reason, child._scope.attributes.get("error.type", status))

    def joined(self, *, implicit: bool) -> None:
        self._event(names.JOINED, {names.IMPLICIT: implicit})

    def abandon(self) -> None:
        """The child was dropped. If it never ran, its span says so."""
        if self.scope is not None and not self._started:
            self.scope.fail(f"{self.role} was never started", "never_started")
            self.scope.end()

    def _objections_from_siblings(self, child: Agent) -> Iterator[PolicyError]:
        parent = self.parent
        limit = parent._rights.max_concurrent
        if limit is not None and len(parent._running) >= limit:
            message = f"{parent.name} already runs {len(parent._running)} subagents"
            yield BudgetError(
                f"{message}, and max_concurrent = {limit}", "concurrency", "max_concurrent"
            )
        for key, sibling in itertools.product(child._policy.owns, parent._running):
            theirs = sibling._policy.owns
            if is_owned(key, theirs) or any(is_owned(other, [key]) for other in theirs):
                message = f"{child.name} cannot own {key} while {sibling.name} does"
                yield ForbiddenError(message, "write", key)

    def _reject(self, objection: PolicyError) -> None:
        enforce = self.parent._rights.enforce
        self._event(names.REJECTED, refusal_attributes(objection, enforced=enforce))
        if enforce:
            self._refusal = objection
            if self.scope is not None:
                end_refused(self.scope, objection)
            raise objection

    def _parent(self) -> dict[str, str]:
        parent = self.parent
        return {names.PARENT_NAME: parent.name, names.PARENT_SPAN_ID: parent._scope.span_id}

    def _event(self, name: str, attributes: dict[str, Any]) -> None:
        self.events.send(self.scope or self.parent._scope, name, attributes)


def refusal_attributes(refusal: PolicyError, *, enforced: bool) -> dict[str, Any]:
    return {
        names.KIND: refusal.kind,
        names.SUBJECT: refusal.subject,
        names.REASON: str(refusal),
        names.ENFORCED: enforced,
    }
