"""Paths outside an agent's scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from handspan.scopes import in_scope, is_path, paths_in
from handspan_collector.model.results import Finding, Severity
from handspan_collector.model.session import AgentRun, ToolCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import (
    is_transfer,
    is_work,
    listing,
    quote_call,
    refusals,
    was_blocked,
)
from handspan_evals.rules.context import Context

Roots = tuple[str, ...]


class _Stray(NamedTuple):
    call: ToolCall
    path: str
    roots: Roots  # of the scope that it left


@rule(
    "scope-violation",
    family="contract",
    severity=Severity.ERROR,
    help="state the scope in the brief and enforce it with the shim, or widen it",
)
def scope_violation(context: Context) -> Iterator[Finding]:
    """A tool touched a path outside the agent's scope.

    Fires when an argument named like `path`, `file` or `directory` lies under none of the scope's
    paths, once `..` is resolved. A parent's scope binds its children too. An attempt that was
    refused, or that never ran, is a warning.

    Not when the scope holds only topics, or when a relative path may lie inside an absolute scope:
    a trace does not tell the working folder. It cannot see paths inside a shell command.
    """
    session = context.session
    in_force: dict[str | None, tuple[Roots, ...]] = {None: ()}
    reported: set[str | None] = set()
    for run in session.runs:
        above = () if is_transfer(session, run) else in_force[run.parent_id]
        own = tuple(filter(is_path, context.policies[run.id].scope))
        scopes = in_force[run.id] = (own, *above) if own and own not in above else above
        for finding in _check(context, run, scopes) if scopes else ():
            reported |= {run.id, run.parent_id}
            yield finding
    for refusal in refusals(context, "scope"):
        if refusal.run.id not in reported:
            reported.add(refusal.run.id)
            yield refusal.finding(context, "")


def _check(context: Context, run: AgentRun, scopes: Sequence[Roots]) -> Iterator[Finding]:
    by_tool: dict[str, list[_Stray]] = defaultdict(list)
    for call in run.tool_calls:
        for path in paths_in(call.arguments):
            left = next((roots for roots in scopes if _is_outside(path, roots)), None)
            if left and is_work(context, call):
                by_tool[call.name].append(_Stray(call, path, left))
    for tool, attempts in by_tool.items():
        ran = [stray for stray in attempts if not was_blocked(context, stray.call)]
        strays = ran or attempts
        paths = listing(list(dict.fromkeys(stray.path for stray in strays)))
        yield context.finding(
            run,
            f"{run.name} {'used' if ran else 'tried to use'} {tool} on {paths}, "
            f"outside its scope ({listing(strays[0].roots)})",
            evidence=dict.fromkeys(quote_call(stray.call) for stray in strays[:5]),
            subject=tool,
            severity=None if ran else Severity.WARNING,
        )


def _is_outside(path: str, roots: Sequence[str]) -> bool:
    if in_scope(path, roots):
        return False
    return _is_absolute(path) or not any(map(_is_absolute, roots))


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~", "\\")) or path[1:3] in (":/", ":\\")
