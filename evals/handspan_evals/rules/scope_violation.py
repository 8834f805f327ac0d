"""Paths outside an agent's scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from handspan.scopes import in_scope, is_path, paths_in
from handspan_collector.model.results import Finding, Severity
from handspan_collector.model.session import ToolCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import is_work, listing, quote_call, was_blocked
from handspan_evals.rules.context import Context


@rule(
    "scope-violation",
    family="contract",
    severity=Severity.ERROR,
    help="state the scope in the brief and enforce it with the shim, or widen it",
)
def scope_violation(context: Context) -> Iterator[Finding]:
    """A tool touched a path outside the agent's scope.

    Fires when an argument named like `path`, `file` or `directory` lies under none of the scope's
    paths, once `..` is resolved. An attempt that was refused, or that never ran, is a warning.

    Not when the scope holds only topics, or when a relative path may lie inside an absolute scope:
    a trace does not tell the working folder. It cannot see paths inside a shell command.
    """
    for run in context.session.runs:
        roots = [item for item in context.policies[run.id].scope if is_path(item)]
        if not roots:
            continue
        by_tool: dict[str, list[tuple[ToolCall, str]]] = defaultdict(list)
        for call in run.tool_calls:
            outside = [path for path in paths_in(call.arguments) if _is_outside(path, roots)]
            if outside and is_work(context, call):
                by_tool[call.name] += ((call, path) for path in outside)
        for tool, attempts in by_tool.items():
            ran = [attempt for attempt in attempts if not was_blocked(context, attempt[0])]
            paths = listing(list(dict.fromkeys(path for _, path in ran or attempts)))
            yield context.finding(
                run,
                f"{run.name} {'used' if ran else 'tried to use'} {tool} on {paths}, "
                f"outside its scope ({listing(roots)})",
                evidence=dict.fromkeys(quote_call(call) for call, _ in (ran or attempts)[:5]),
                subject=tool,
                severity=None if ran else Severity.WARNING,
            )


def _is_outside(path: str, roots: Sequence[str]) -> bool:
    if in_scope(path, roots):
        return False
    return _is_absolute(path) or not any(map(_is_absolute, roots))


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~", "\\")) or path[1:3] in (":/", ":\\")
