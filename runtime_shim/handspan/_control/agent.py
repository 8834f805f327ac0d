"""One run of an agent: what its code calls."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from handspan import conventions as names
from handspan._control.block import Block
from handspan._control.delegation import Delegation
from handspan._control.handoff import Draft, Handoff, review
from handspan._control.join import Join, merge
from handspan._control.ledger import Spent
from handspan._control.model_call import ModelCall
from handspan._control.run import Run
from handspan._control.state import State
from handspan._control.tool_call import ToolCall
from handspan._control.windows import first_window, indexes_to_remove
from handspan._guard import guard
from handspan._messages.attributes import Request
from handspan._messages.genai import text_messages
from handspan._messages.plain import to_json
from handspan._messages.window import Entry, snapshot
from handspan.errors import ForbiddenError
from handspan.package import TaskPackage
from handspan.policy import strings
from handspan.scopes import is_owned

M = TypeVar("M")


class Agent(Run, Block["Agent"]):
    """Made by `handspan.agent` and `Agent.delegate`. Its methods work from any thread or task.

    Attributes:
        name, task, package: as given. Only a delegated agent has a package.
        messages: its first window, in the shape that OpenAI and Anthropic both take.
        handoff: what it handed back, if anything.
        status: pending, running, completed, failed or cut-off.
    """

    @property
    def spent(self) -> Spent:
        return self._ledger.spent()

    @property
    def state(self) -> State:
        """Its own versioned key-value state. Writes are checked against what its package owns."""
        with self._ledger.lock:
            if self._state is None:
                self._state = State(self._on_write)
            return self._state

    @property
    def traceparent(self) -> str | None:
        """Its W3C trace context, for `handspan.agent(traceparent=...)` in another process."""
        return self._carrier().get("TRACEPARENT")

    def allows(self, tool: str) -> bool:
        """Whether it may call this tool: use it to choose the tools that its model is offered."""
        return self._rights.tools.objection(tool) is None

    def model_call(
        self,
        model: str,
        messages: object,
        *,
        system: object = None,
        tools: object = None,
        provider: str | None = None,
    ) -> ModelCall:
        """A block around one request. Give it what the model is given.

        The budget is checked on entry, before the request is made.
        """
        request = Request()
        with guard:
            self._sent = messages if isinstance(messages, list) else None
            if self._keeps_windows:
                request = self._request = self._request.followed_by(messages, system, tools)
        return ModelCall(self, str(model), provider, request)

    def tool_call(
        self, name: str, arguments: object = None, *, call_id: str | None = None
    ) -> ToolCall:
        """A block around one tool call. The tool, its paths and the budget are checked on entry."""
        return ToolCall(self, str(name), arguments, call_id)

    def delegate(
        self,
        package: TaskPackage,
        *,
        summary: str | None = None,
        call_id: str | None = None,
        tool: str = names.DELEGATE_TOOL,
    ) -> Agent:
        """Proposes and validates a delegation. Enter the result, here or elsewhere, to run it.

        Args:
            summary: what the child should know, for the `summary` context.
            call_id, tool: the model's own tool call that asked for this, if there was one.
        """
        if not isinstance(package, TaskPackage):
            raise ValueError(
                "delegate takes a handspan.TaskPackage(role=..., objective=...), "
                f"not a {type(package).__name__}"
            )
        delegation = Delegation(self, package.role, package, tool, call_id)
        with guard:
            delegation.propose(package._policy)
        child = Agent(
            package.role,
            package.objective,
            package._policy,
            self._rights.handed_to(package.role),
            self._recorder,
            {names.PACKAGE: package._to_json, names.CONTEXT_SUMMARY: summary},
            delegation,
        )
        with guard:
            child.messages = first_window(package, summary, self.messages, self._sent)
        weakref.finalize(child, delegation.abandon).atexit = False
        return child

    def hand_back(
        self,
        result: object,
        *,
        summarise: Callable[[str, int | None], object] | None = None,
        max_tokens: int | None = None,
    ) -> Handoff:
        """Checks and records the result: a report, a text or a model's response.

        For a lead, this is its answer. After a refusal, a mended result may be handed back.

        Args:
            summarise: called with the result's text and the cap; what it returns goes up in the
                result's place. Return the model's whole response, which tells if it was cut.
            max_tokens: the cap, if lower than the budget's `handoff_tokens`.
        """
        budget = self._policy.budget
        caps = (max_tokens, budget.handoff_tokens if budget else None)
        cap = min((each for each in caps if each is not None), default=None)
        draft = Draft("")
        with guard:
            draft = Draft.of(result)
        if summarise is not None:
            self._attributes[names.HANDOFF_DRAFT] = draft.text
            summary = summarise(draft.text, cap)
            with guard:
                draft = Draft.of(summary)
        handoff = Handoff(text=draft.text)
        with guard:
            handoff, objections = review(
                self.name,
                draft,
                summarised=summarise is not None,
                cap=cap,
                contract=self._policy.contract,
                model=self._contract_class,
            )
            finish = "length" if handoff.truncated else "stop"
            output = partial(text_messages, "assistant", draft.text, finish_reason=finish)
            self._attributes["gen_ai.output.messages"] = output
            self._attributes[names.HANDOFF_TRUNCATED] = handoff.truncated or None
            enforce = self._rights.enforce
            self._handoff_fault = (
                objections[0] if handoff.truncated or (enforce and objections) else None
            )
            self.handoff = None
            for objection in objections:
                self._refuse(objection)
        self.handoff = handoff
        return handoff

    def fail(self, reason: str) -> None:
        """Says that the run failed, where no exception does. It takes effect as the block ends."""
        self._declared_end = ("failed", str(reason))

    def cut_off(self, reason: str) -> None:
        """Says that the run was stopped before it was done, as by a loop's own limit."""
        self._declared_end = ("cut-off", str(reason))

    def join(self, *, risks: Iterable[str] = ()) -> Join:
        """Merges the subagents that have finished since the last join. It does not wait.

        The key risks are `risks` and the topics that the subagents' contracts cover.
        """
        finished = self._take_finished(implicit=False)
        pending = tuple(child.name for child in self._running)
        merged: dict[str, Any] = {}
        with guard:
            merged = merge(finished, strings(risks, "risks"))
        joined = Join(goal=self.task, pending=pending, _on_decision=self._on_decision, **merged)
        self._event(names.JOIN, {names.JOIN_RESULT: joined._to_json})
        return joined

    def trim(self, messages: Sequence[M], *, max_tokens: int | None = None) -> list[M]:
        """A copy without the oldest turns, that fits `max_tokens` or the budget's `window_tokens`.

        System messages, the brief and the newest turn stay, even if they alone are too large. A
        tool call and its results go together. What was removed is recorded.
        """
        with guard:
            budget = self._policy.budget
            if max_tokens is None and budget and budget.window_tokens is not None:
                max_tokens = budget.window_tokens - self._request._replace(messages=()).tokens
            entries = snapshot(messages, self._request.messages)
            if max_tokens is not None and (
                removed := indexes_to_remove(entries, max_tokens, self.task)
            ):
                self._record_trim(entries, removed)
                gone = set(removed)
                return [message for index, message in enumerate(messages) if index not in gone]
        return list(messages)

    def environ(self) -> dict[str, str]:
        """This process's environment, for a subprocess whose agents are this one's children."""
        return {**os.environ, **self._carrier()}

    def __enter__(self) -> Agent:
        self._begin()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._finish(error)

    def __repr__(self) -> str:
        return f"<Agent {self.name}: {self.status}>"

    def _on_write(self, key: str, version: int, value: Any) -> None:
        owns = self.package.owns if self.package else None
        siblings = list(self._delegation.parent._running) if self._delegation else []
        if owns is not None and not is_owned(key, owns):
            message = f"{self.name} may not write {key}: it owns {', '.join(owns) or 'nothing'}"
            self._refuse(ForbiddenError(message, "write", key))
        for sibling in siblings if owns is None else ():
            if is_owned(key, sibling._policy.owns):
                message = f"{self.name} may not write {key}: {sibling.name} owns it"
                self._refuse(ForbiddenError(message, "write", key))
        written = {names.STATE_KEY: key, names.STATE_VERSION: version}
        self._event(names.STATE_WRITE, {**written, names.STATE_VALUE: lambda: to_json(value)})

    def _on_decision(self, decision: str, reason: str | None) -> None:
        self._event(names.DECISION, {names.DECISION_TEXT: decision, names.REASON: reason})

    def _record_trim(self, entries: Sequence[Entry], removed: Sequence[int]) -> None:
        before = sum(entry.tokens for entry in entries)
        after = before - sum(entries[index].tokens for index in removed)
        described = [{"index": index, **entries[index].outline()} for index in removed]
        self._event(
            names.TRIM,
            {
                names.TRIM_REMOVED: to_json(described),
                names.TRIM_TOKENS_BEFORE: before,
                names.TRIM_TOKENS_AFTER: after,
            },
        )
