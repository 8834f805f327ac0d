"""The life of an agent's run, from its first span to its true end status."""

from __future__ import annotations

import itertools
import os
import time
import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from handspan import conventions as names
from handspan._control.delegation import Delegation, refusal_attributes
from handspan._control.handoff import Handoff
from handspan._control.ledger import Ledger
from handspan._control.rights import ANY_TOOL, Rights
from handspan._control.state import State
from handspan._guard import guard, warn_once
from handspan._messages.attributes import CONVERSATION_ID, Request
from handspan._messages.genai import text_messages
from handspan._recording.recorder import Recorder
from handspan._recording.scope import Scope, ambient, describe
from handspan.errors import BudgetError, ContractError, PolicyError
from handspan.policy import Policy

if TYPE_CHECKING:
    from handspan._control.agent import Agent

RIGHTS_VARIABLE = "HANDSPAN_PARENT"
_NO_POLICY = Policy()

_unfinished: weakref.WeakKeyDictionary[Run, None] = weakref.WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)  # they are the parent's to end


class Run:
    """The part of `Agent` that its user does not call."""

    def __init__(
        self,
        name: str,
        task: str | None,
        policy: Policy,
        ceiling: Rights,
        recorder: Recorder | None,
        attributes: dict[str, Any],
        delegation: Delegation | None = None,
        remote_parent: Context | None = None,
    ) -> None:
        self.name, self.task = name, task
        self.package = delegation.package if delegation else None
        self.messages: list[Any] = [] if task is None else [{"role": "user", "content": task}]
        self.handoff: Handoff | None = None
        self.status = "pending"

        self._rights = ceiling.within(policy)
        tools = self._rights.tools
        is_own = tools in (policy.tools, ANY_TOOL)
        self._policy = policy if is_own else replace(policy, tools=tools)
        self._contract_class: object = self.package and self.package.contract
        self._recorder, self._delegation = recorder, delegation
        self._remote_parent = remote_parent
        parent_ledger = delegation.parent._ledger if delegation else None
        clock = recorder.clock if recorder else time.time_ns
        self._ledger: Ledger = Ledger(name, policy.budget, policy.limits, parent_ledger, clock)
        self._attributes: dict[str, Any] = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": name,
            "gen_ai.input.messages": None if task is None else lambda: text_messages("user", task),
            names.POLICY: None if self._policy == _NO_POLICY else self._policy.to_json,
            names.DELEGATION_ID: delegation and delegation.id,
            **attributes,
        }
        # On every span, so that a turn whose root never ends still belongs to its session.
        inherited = delegation.parent._session if delegation else None
        self._session: str | None = attributes.get(CONVERSATION_ID) or inherited
        self._attributes[CONVERSATION_ID] = self._session
        self._scope: Scope = Scope(None, name, self._attributes, Context())  # until it begins

        self._keeps_windows = bool(recorder and recorder.content) or self._ledger.counts_tokens
        self._sent: list[Any] | None = None  # the caller's own list, as last given to a model
        self._request = Request()
        self._state: State | None = None
        self._running: list[Agent] = []
        self._unjoined: list[Agent] = []
        self._nested: Iterator[int] = itertools.count(1)
        self._budgets_refused: set[str] = set()
        self._handoff_fault: PolicyError | None = None
        self._declared_end: tuple[str, str] | None = None
        self._reason: str | None = None
        _unfinished[self] = None

    def _begin(self) -> None:
        if self.status != "pending":
            warn_once("%s was entered twice; call delegate() again for a second run", self.name)
            if self.status != "running":
                self._scope.enter()  # so that its policy still holds
            return
        agent, delegation = cast("Agent", self), self._delegation
        parent = self._remote_parent or ambient()[0]
        if delegation is not None:
            with guard:
                delegation.admit(agent)
            parent = (
                delegation.scope.as_parent()
                if delegation.scope
                else delegation.parent._scope.innermost()
            )
        self.status = "running"
        self._scope = Scope(self._recorder, f"invoke_agent {self.name}", self._attributes, parent)
        self._scope.agent = agent
        self._ledger.start()
        self._scope.enter()
        if delegation is not None:
            delegation.started(agent)

    def _finish(self, error: BaseException | None) -> None:
        scope, delegation = self._scope, self._delegation
        scope.leave(error)
        if self.status != "running":
            return
        refusal = self._missing_handoff() if error is None else None
        try:
            self._refuse(refusal)
        finally:
            with guard:
                status, self._reason = self._ending(
                    error or (refusal if self._rights.enforce else None)
                )
                self._ledger.stop()
                self._attributes |= {names.STATUS: status, names.STATUS_REASON: self._reason}
                if self._reason is not None:
                    scope.fail(error or self._reason, status)
                self._take_finished(implicit=True)
                if delegation is not None:
                    if delegation.parent.status != "running":
                        self._attributes[names.BACKGROUND] = True
                    delegation.finished(cast("Agent", self), status, self._reason)
                self.status = status  # only now may a join take it
            _unfinished.pop(self, None)
            self._request = Request()
            scope.end()
            if delegation is not None and delegation.scope is not None:
                delegation.scope.end()
            scope.checkpoint()

    def _missing_handoff(self) -> ContractError | None:
        contract = self._policy.contract
        if contract is None or self.handoff or self._handoff_fault or self._declared_end:
            return None
        return ContractError(f"{self.name} has a contract and handed nothing back", "contract", "")

    def _ending(self, error: BaseException | None) -> tuple[str, str | None]:
        if isinstance(error, Exception):
            over = (
                isinstance(error, BudgetError | TimeoutError) and error is not self._handoff_fault
            )
            return "cut-off" if over else "failed", describe(error)
        if self._declared_end is not None:
            return self._declared_end
        if self._handoff_fault is not None:
            return "failed", str(self._handoff_fault)
        if error is not None and self.handoff is None:  # cancelled, closed or interrupted
            return "cut-off", describe(error)
        if self.handoff is None and self._rights.enforce and self._budgets_refused:
            return "cut-off", f"its budget ran out: {', '.join(sorted(self._budgets_refused))}"
        return "completed", None

    def _open(
        self, name: str, attributes: dict[str, Any], kind: trace.SpanKind = trace.SpanKind.INTERNAL
    ) -> Scope:
        """A span below this agent's."""
        attributes[CONVERSATION_ID] = self._session
        scope = Scope(self._recorder, name, attributes, self._scope.innermost(), kind)
        scope.agent = cast("Agent", self)
        return scope

    def _refuse(self, objection: PolicyError | None) -> None:
        """Records it, and raises it if enforced. Unenforced, a passed limit is recorded once."""
        if objection is None:
            return
        enforce = self._rights.enforce
        if enforce or objection.subject not in self._budgets_refused:
            self._event(names.REFUSAL, refusal_attributes(objection, enforced=enforce))
        if objection.kind == "budget":
            self._budgets_refused.add(objection.subject)
        if enforce:
            raise objection

    def _event(self, name: str, attributes: dict[str, Any]) -> None:
        self._scope.event(name, {"gen_ai.agent.name": self.name, **attributes})

    def _take_finished(self, *, implicit: bool) -> list[Agent]:
        with self._ledger.lock:
            finished = [c for c in self._unjoined if c.status not in ("pending", "running")]
            taken = set(finished)
            self._unjoined = [child for child in self._unjoined if child not in taken]
        for child in finished:
            if child._delegation is not None:
                child._delegation.joined(implicit=implicit)
        return finished

    def _carrier(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        TraceContextTextMapPropagator().inject(headers, self._scope.innermost())
        variables = {name.upper(): value for name, value in headers.items()}
        return {**variables, RIGHTS_VARIABLE: self._rights.to_json()}


def cut_off_open_agents() -> None:
    """At exit, so that an agent on a daemon thread still has a span. Children end first."""
    for run in reversed(list(_unfinished)):
        if run.status == "running":
            run._declared_end = run._declared_end or ("cut-off", "the process exited")
            run._finish(None)
        elif run._delegation is not None:
            run._delegation.abandon()
