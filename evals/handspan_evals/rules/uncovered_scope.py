"""Topics, scope items, cited paths and key risks that a handoff leaves uncovered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from handspan import conventions
from handspan.contracts import parse_json
from handspan.scopes import is_path, is_under, paths_in
from handspan_collector.display import plain
from handspan_collector.model.results import Evidence, Finding, ScorePart
from handspan_collector.model.session import AgentRun, Delegation, LifecycleEvent, ToolCall
from handspan_evals.evidence import addresses
from handspan_evals.evidence.text import readable, split_sentences
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.calls import (
    events_named,
    json_object,
    listing,
    lost_spans,
    quote_handoff,
    subtree,
)
from handspan_evals.rules.context import Context
from handspan_evals.rules.contract_violation import owed_handoffs

_MOST_PATHS = 200
_SAYS_CHECKED = re.compile(
    r"\b(?:checked|verified|inspected|reviewed|examined|audited|tested|confirmed|validated|scanned"
    r"|passed|pass(?:es)?|healthy|fine|ok(?:ay)?|normal|clean|no (?:issues?|problems?|errors?))\b",
    re.I,
)
_SAYS_NOT_CHECKED = re.compile(
    r"\b(?:not|never|unable|cannot|skipp\w+|un(?:checked|verified|known|tested)\w*|should|needs?"
    r"|recommend\w*|assum\w+|if|whether)\b|n't\b",
    re.I,
)


class _State(Enum):
    MET = "addressed"
    ABSENT = "not addressed"
    UNTOUCHED = "said to be checked, but no call touched it"
    UNKNOWN = "the trace does not show it"


@dataclass(frozen=True)
class _Obligation:
    name: str
    state: _State
    is_cited_path: bool = False
    quote: str | None = None


@rule(
    "uncovered-scope",
    family="contract",
    after=("unsupported-claim",),
    help="name each topic in the brief, and ask the agent to list what it did not check",
)
def uncovered_scope(context: Context) -> Iterator[Finding | Measure]:
    """Something that the agent was to cover is not addressed, or is only said to be checked.

    Fires when the handoff leaves out a `cover` topic or an item of its package's scope; when it
    says that a topic was checked, or lists a path in `checked_paths`, and no call of the agent or
    its subagents touched it; and, on the parent, when a `join` found a key risk uncovered. Each
    topic, scope item and cited path is one obligation of the contract score.

    Not when the handoff says that it could not check the topic, or when the call that touched it
    failed. It matches words, so it cannot see a topic addressed only in synonyms or in another
    language.
    """
    for run, delegation in owed_handoffs(context):
        if context.policies[run.id].contract or run.policy.scope:
            yield from _check(context, run, delegation)
    yield from _uncovered_risks(context)


def _check(context: Context, run: AgentRun, delegation: Delegation) -> Iterator[Finding | Measure]:
    obligations = list(_Coverage(context, run, delegation.produced).obligations())
    findings: dict[_State, Finding] = {}
    for state, saying in (
        (_State.ABSENT, "does not address {}"),
        (_State.UNTOUCHED, "says that it checked {}, which no call touched"),
    ):
        if unmet := [item for item in obligations if item.state is state]:
            names = [item.name for item in unmet]
            # Cited paths differ from run to run, and the subject must not.
            subjects = {"checked_paths" if item.is_cited_path else item.name for item in unmet}
            findings[state] = context.finding(
                run,
                f"{run.name}'s handoff {saying.format(listing(names))}",
                evidence=dict.fromkeys(quote_handoff(run, delegation, i.quote) for i in unmet),
                subject=f"{state.name.lower()}: {', '.join(sorted(subjects))}",
                caused_by=_same_invention(context, run, names),
            )
    yield from findings.values()
    if context.policies[run.id].contract:
        for item in obligations:
            finding = findings.get(item.state)
            part = ScorePart(
                name=item.name,
                value=None if item.state is _State.UNKNOWN else float(finding is None),
                detail="touched"
                if item.is_cited_path and item.state is _State.MET
                else item.state.value,
                span_id=finding.span_id if finding else None,
                finding_ids=(finding.id,) if finding else (),
            )
            yield Measure(run.id, "contract", part)


def _same_invention(context: Context, run: AgentRun, names: list[str]) -> str | None:
    """A path that nothing touched is usually an unsupported claim too."""
    claim = context.shared(_unsupported_claims).get(run.id)
    return claim.id if claim and any(name in claim.message for name in names) else None


def _unsupported_claims(context: Context) -> dict[str, Finding]:
    return {finding.agent_id: finding for finding in context.found("unsupported-claim")}


@dataclass(frozen=True)
class _Coverage:
    context: Context
    run: AgentRun
    handoff: str | None

    def obligations(self) -> Iterator[_Obligation]:
        policy = self.context.policies[self.run.id]
        cover = policy.contract.cover if policy.contract else ()
        # Paths in `handspan.toml` only fence an agent in; those of its own package are its job.
        scope = (
            item for item in policy.scope if not is_path(item) or item in self.run.policy.scope
        )
        for item in dict.fromkeys((*cover, *scope)):
            yield self._path(item) if is_path(item) else self._topic(item)
        for path in self._cited_paths():
            touched = self._touched(path) if is_path(path) else self._touched_topic(path)
            state = _State.MET if touched else _State.UNTOUCHED
            yield _Obligation(path, state if self._calls_known else _State.UNKNOWN, True, path)

    def _topic(self, topic: str) -> _Obligation:
        if self.handoff is None:
            return _Obligation(topic, _State.UNKNOWN)
        if not addresses(self.handoff, topic):
            return _Obligation(topic, _State.ABSENT)
        claim = next((said for said in self._claims_of_checks if addresses(said, topic)), None)
        if claim and self._could_check and self._calls_known and not self._touched_topic(topic):
            return _Obligation(topic, _State.UNTOUCHED, quote=claim)
        return _Obligation(topic, _State.MET)

    def _path(self, item: str) -> _Obligation:
        if self.handoff is None:
            return _Obligation(item, _State.UNKNOWN)
        named = _bare(item) in self.handoff or addresses(self.handoff, item)
        if named or self._touched(item):
            return _Obligation(item, _State.MET)
        return _Obligation(item, _State.ABSENT if self._calls_known else _State.UNKNOWN)

    def _cited_paths(self) -> list[str]:
        if "checked_paths" not in (self.handoff or ""):
            return []
        try:
            cited = parse_json(self.handoff or "")["checked_paths"]
        except (ValueError, TypeError, KeyError):
            return []
        paths = (
            (plain(p, 300) for p in cited if isinstance(p, str) and p)
            if isinstance(cited, list)
            else ()
        )
        return list(dict.fromkeys(paths))[:_MOST_PATHS]

    def _touched(self, path: str) -> bool:
        """A call named it, a file in it or a search of its folder, or a result listed it."""
        bare = _bare(path)
        return (
            any(is_under(p, path) or f"/{bare}".endswith(f"/{_bare(p)}") for p in self._paths)
            or any(is_under(bare, p) for p in self._searched)
            or any(bare in text for text in self._texts)
        )

    def _touched_topic(self, topic: str) -> bool:
        return self.context.evidence.of(self.run.id).touches(topic)

    @cached_property
    def _claims_of_checks(self) -> list[str]:
        sentences = filter(_SAYS_CHECKED.search, split_sentences(self.handoff or ""))
        return [sentence for sentence in sentences if not _SAYS_NOT_CHECKED.search(sentence)]

    @property
    def _could_check(self) -> bool:
        """An agent with no tools checks what its brief holds, by reading it."""
        return any(call.tools for call in self.run.model_calls) or bool(self._calls)

    @cached_property
    def _calls(self) -> list[ToolCall]:
        calls = (c for run in subtree(self.context.session, self.run) for c in run.tool_calls)
        return [c for c in calls if not (c.is_final_answer or c.is_pending or c.child_ids)]

    @cached_property
    def _calls_known(self) -> bool:
        blank = any(call.arguments is None and call.result is None for call in self._calls)
        return self.context.session.settled and not blank and not self.context.shared(lost_spans)

    @cached_property
    def _paths(self) -> set[str]:
        return {path for call in self._calls for path in paths_in(call.arguments)}

    @cached_property
    def _searched(self) -> set[str]:
        """A search with no match has looked at files that its result does not name."""
        searches = (c for c in self._calls if re.search("grep|search|scan|lint", c.name, re.I))
        return {path for call in searches for path in paths_in(call.arguments)}

    @cached_property
    def _texts(self) -> list[str]:
        texts = [call.arguments for call in self._calls] + [call.result for call in self._calls]
        return [readable(text).replace("\\", "/") for text in texts if text]


def _bare(path: str) -> str:
    """Without a line number, a symbol or a glob's tail, as another mention of it would read."""
    path = re.sub(r"(?::\d[\d:-]*|::.*|#L\d.*)$", "", path.replace("\\", "/"))
    literal = max(re.split(r"[*?]+", path), key=len)
    return literal.removeprefix("./").rstrip("/") or path


def _uncovered_risks(context: Context) -> Iterator[Finding]:
    joins: dict[str, list[LifecycleEvent]] = defaultdict(list)
    for run, event in events_named(context, conventions.JOIN):
        joins[run.id].append(event)
    for run_id, events in joins.items():
        run = context.session.run_by_id[run_id]
        if context.has_ended(run) and (left := _risks_left(context, run, events)):
            yield context.finding(
                run,
                f"{run.name} joined its children's results, and none covers {listing(list(left))}",
                evidence=[Evidence(span_id, risk, "key risk") for risk, span_id in left.items()],
                subject=f"risks: {', '.join(sorted(left))}",
                help="delegate the risk to an agent, or check it before deciding",
            )


def _risks_left(context: Context, run: AgentRun, joins: list[LifecycleEvent]) -> dict[str, str]:
    """Less what another join or a later call covered, and what a child's contract answers for."""
    contracts = (
        context.policies[c.id].contract for c in context.session.children_by_parent[run.id]
    )
    settled = {topic for contract in contracts if contract for topic in contract.cover}
    left: dict[str, LifecycleEvent] = {}
    for event in joins:
        match json_object(event.attributes.get(conventions.JOIN_RESULT)):
            case {"covered": dict(covered), "uncovered": list(uncovered)}:
                settled.update(covered)
                left.update(dict.fromkeys(map(str, uncovered), event))

    def taken_up(risk: str, since_ns: int) -> bool:
        later = (call for call in run.tool_calls if call.start_ns > since_ns and not call.child_ids)
        return any(addresses(f"{call.name} {call.arguments}", risk) for call in later)

    return {
        r: e.span_id for r, e in left.items() if r not in settled and not taken_up(r, e.time_ns)
    }
