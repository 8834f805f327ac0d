"""Each delegation's state at any moment, rebuilt from its `delegation.*` events alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from handspan import conventions as names

# The stages that each event may follow. A stage is named after the last event that moved it.
_FOLLOWS: Mapping[str, tuple[str | None, ...]] = {
    names.PROPOSED: (None,),
    names.VALIDATED: ("proposed",),
    # A place among the concurrent children is taken, or refused, only as the child starts.
    names.REJECTED: ("proposed", "validated", "rejected"),
    names.STARTED: ("validated", "rejected"),
    names.TOOL_CALL: ("started",),
    names.COMPLETED: ("started",),
    names.FAILED: ("started",),
    names.JOINED: ("completed", "failed"),
}


class Event(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def time_ns(self) -> int: ...
    @property
    def span_id(self) -> str: ...
    @property
    def attributes(self) -> Mapping[str, object]: ...


@dataclass(frozen=True, kw_only=True)
class DelegationState:
    id: str
    stage: str | None = None  # proposed, validated, rejected, started, completed, failed, joined
    role: str | None = None
    parent_span_id: str | None = None  # of the parent agent
    span_id: str | None = None  # that the proposal was tied to
    child_span_id: str | None = None
    package: str | None = None  # JSON
    tool_calls: tuple[str, ...] = ()
    outcome: str | None = None  # completed, failed or cut-off; it stays once joined
    reason: str | None = None  # of the rejection or the failure
    refused: bool = False  # rejected and enforced, so it is not meant to start
    faults: tuple[str, ...] = ()  # events that came out of order, or after a missing one


def states_at(events: Iterable[Event], time_ns: int | None = None) -> dict[str, DelegationState]:
    """By delegation id, after the events up to and including `time_ns`, or after all of them.

    Events may come in any order, and more than once. Those of other kinds are passed over.
    """
    distinct: dict[tuple[str, int, int, str], Event] = {}
    for event in events:
        delegation = _text(event, names.DELEGATION_ID)
        if delegation and event.name in _FOLLOWS and (time_ns is None or event.time_ns <= time_ns):
            sequence = event.attributes.get(names.SEQUENCE)
            order = sequence if isinstance(sequence, int) else 0
            distinct.setdefault((delegation, order, event.time_ns, event.name), event)
    states: dict[str, DelegationState] = {}
    for key in sorted(distinct, key=lambda key: key[:3]):
        states[key[0]] = _advance(states.get(key[0]) or DelegationState(id=key[0]), distinct[key])
    return states


def _advance(state: DelegationState, event: Event) -> DelegationState:
    stage = event.name.removeprefix("delegation.")
    if state.refused or state.stage not in _FOLLOWS[event.name]:
        after = f"after delegation.{state.stage}" if state.stage else "first"
        state = replace(state, faults=(*state.faults, f"{event.name} came {after}"))
    if event.name == names.TOOL_CALL:
        tool = _text(event, "gen_ai.tool.name") or "unknown"
        return replace(state, tool_calls=(*state.tool_calls, tool))
    state = replace(
        state,
        stage=stage,
        role=state.role or _text(event, "gen_ai.agent.name"),
        parent_span_id=state.parent_span_id or _text(event, names.PARENT_SPAN_ID),
        reason=_text(event, names.REASON) or state.reason,
    )
    match event.name:
        case names.PROPOSED:
            return replace(state, span_id=event.span_id, package=_text(event, names.PACKAGE))
        case names.REJECTED:
            return replace(state, refused=event.attributes.get(names.ENFORCED) is not False)
        case names.STARTED:
            return replace(state, child_span_id=event.span_id)
        case names.COMPLETED | names.FAILED:
            return replace(state, outcome=_text(event, names.STATUS) or stage)
    return state


def _text(event: Event, key: str) -> str | None:
    value = event.attributes.get(key)
    return value if isinstance(value, str) else None
