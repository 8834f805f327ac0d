"""`handspan.agent`: declares an agent, and starts each of its runs in the right tree."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from handspan import conventions as names
from handspan._control.agent import Agent
from handspan._control.block import Block
from handspan._control.current import current
from handspan._control.delegation import Delegation
from handspan._control.rights import Rights
from handspan._control.run import RIGHTS_VARIABLE
from handspan._control.wrapping import name_of, wrap
from handspan._guard import guard
from handspan._messages.attributes import CONVERSATION_ID
from handspan._messages.plain import as_text, plain
from handspan._recording.recorder import active_recorder, process
from handspan._recording.scope import ambient
from handspan.package import ContractLike, as_contract, as_tool_policy
from handspan.policy import Budget, Limits, Policy, ToolPolicy, strings

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class AgentBlock(Block[Agent]):
    """An agent's declaration. Each `with` block and each decorated call is a run of its own."""

    name: str | None
    task: str | None = None
    session: str | None = None
    case: str | None = None
    policy: Policy = field(default_factory=Policy)
    contract_class: object = None
    roles: Mapping[str, ToolPolicy] = field(default_factory=dict)
    block: tuple[str, ...] = ()
    enforce: bool | None = None
    traceparent: str | None = None
    _entered: list[Agent] = field(default_factory=list, repr=False)

    def __enter__(self) -> Agent:
        run = self._new_run().__enter__()
        self._entered.append(run)
        return run

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # One declaration may be open in several threads or tasks at once.
        run = current()
        run = run if run is not None and run in self._entered else self._entered[-1]
        self._entered.remove(run)
        run.__exit__(kind, error, traceback)

    if not TYPE_CHECKING:  # else a type checker would accept any attribute

        def __getattr__(self, name: str) -> object:
            raise AttributeError(
                f"an agent's declaration has no {name!r}; "
                "`with handspan.agent(...) as lead:` gives the running agent"
            )

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        """The task is the first text argument, and the return value is handed back."""
        named = replace(self, name=self.name or name_of(function))

        def begin(arguments: tuple[Any, ...], options: dict[str, Any]) -> Agent:
            texts = (each for each in (*arguments, *options.values()) if isinstance(each, str))
            return replace(named, task=self.task or next(texts, None))._new_run()

        def finish(run: Agent, result: object) -> None:
            if run.handoff is None and result is not None:
                run.hand_back(result)

        return wrap(function, begin, finish)

    def _new_run(self) -> Agent:
        name, parent = self.name or "agent", None if self.traceparent else current()
        recorder = parent._recorder if parent else active_recorder()
        attributes = {CONVERSATION_ID: self.session, names.CASE: self.case}
        delegation = remote = None
        if parent is not None:
            delegation = Delegation(parent, name)
            with guard:
                delegation.propose(self.policy)
            rights = parent._rights.handed_to(name)
        else:
            rights = Rights(enforce=process.enforce and self.enforce is None)
            if not (recorder and recorder.standalone):
                with guard:
                    rights, remote = self._inherited(rights)
                case = self.case or (recorder and recorder.case) or os.environ.get("HANDSPAN_CASE")
                attributes[names.CASE] = case or None
        rights = replace(
            rights,
            enforce=rights.enforce or bool(self.enforce),
            roles={**self.roles, **rights.roles},
            block=rights.block.stricter(ToolPolicy(deny=self.block)),
        )
        run = Agent(name, self.task, self.policy, rights, recorder, attributes, delegation, remote)
        run._contract_class = self.contract_class
        return run

    def _inherited(self, rights: Rights) -> tuple[Rights, Context | None]:
        """From a parent in another process."""
        context, remote = ambient()[0], None
        in_span = trace.get_current_span(context).get_span_context().is_valid
        if header := self.traceparent or (not in_span and os.environ.get("TRACEPARENT")):
            carrier = {"traceparent": header, "tracestate": os.environ.get("TRACESTATE", "")}
            remote = TraceContextTextMapPropagator().extract(carrier, context)
        if given := os.environ.get(RIGHTS_VARIABLE):
            theirs, name = Rights.from_json(given), self.name or "agent"
            rights = replace(theirs.handed_to(name), enforce=theirs.enforce or rights.enforce)
            objection = next(
                theirs.objections_to_child("its parent", name, self.policy, None), None
            )
            if objection is not None and rights.enforce:
                raise objection
        return rights, remote


@overload
def agent(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def agent(
    name: str | None = None,
    *,
    task: object = None,
    session: str | None = None,
    case: str | None = None,
    tools: Iterable[str] | ToolPolicy | None = None,
    budget: Budget | None = None,
    contract: ContractLike | None = None,
    limits: Limits | None = None,
    roles: Mapping[str, Iterable[str] | ToolPolicy] | None = None,
    block: Iterable[str] = (),
    enforce: bool | None = None,
    traceparent: str | None = None,
) -> AgentBlock: ...
def agent(
    name: str | Callable[..., Any] | None = None,
    *,
    task: object = None,
    session: str | None = None,
    case: str | None = None,
    tools: Iterable[str] | ToolPolicy | None = None,
    budget: Budget | None = None,
    contract: ContractLike | None = None,
    limits: Limits | None = None,
    roles: Mapping[str, Iterable[str] | ToolPolicy] | None = None,
    block: Iterable[str] = (),
    enforce: bool | None = None,
    traceparent: str | None = None,
) -> Any:
    """An agent, as a `with` block or a decorator. Inside another agent, it is that one's child.

    Args:
        task: what the user asked.
        session: an id that joins the runs of one conversation.
        case: a name for the task, by which the gate and Compare pair its runs.
        tools: those that it may call, and the ceiling for its subagents.
        budget, contract: its own.
        limits: on its whole tree: depth, concurrency and the shared budget.
        roles: the most tools that a subagent in each role may have.
        block: tools that no subagent may have, such as `delegate`.
        enforce: overrides `configure` for this tree. A child cannot turn it off.
        traceparent: `Agent.traceparent` of a parent in another process or service.
    """
    if callable(name):
        return AgentBlock(name=None)(name)
    if not isinstance(budget, Budget | None) or not isinstance(limits, Limits | None):
        raise ValueError("budget must be a handspan.Budget, and limits a handspan.Limits")
    return AgentBlock(
        name=name,
        task=None if task is None else as_text(plain(task)),
        session=None if session is None else str(session),
        case=case,
        policy=Policy(
            budget=budget,
            limits=limits,
            tools=as_tool_policy(tools),
            contract=as_contract(contract),
        ),
        contract_class=contract,
        roles={role: as_tool_policy(most) or ToolPolicy() for role, most in (roles or {}).items()},
        block=strings(block, "block"),
        enforce=enforce,
        traceparent=traceparent,
    )
