"""Tools that an agent's policy, or an ancestor's, does not allow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from handspan.policy import ToolPolicy
from handspan_collector.model.results import Finding, Severity
from handspan_collector.model.session import AgentRun, ToolCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import is_transfer, is_work, quote_call, refusals, was_blocked
from handspan_evals.rules.context import Context

Ceilings = dict[tuple[str, ...], str]  # each allow list above a run, with whose it is


@rule(
    "forbidden-tool",
    family="contract",
    severity=Severity.ERROR,
    help="take the tool away from the agent, or allow it in the policy",
)
def forbidden_tool(context: Context) -> Iterator[Finding]:
    """An agent used a tool that its policy forbids.

    Fires when a tool is denied, is not on the agent's allow list, or is not on that of an agent
    above it: a parent's allow list is the ceiling for its children. An attempt that was refused or
    never ran is a warning, as is a package that asks for a tool above the ceiling.

    Not when the call carries the agent's final answer. A delegation need not be on an allow list,
    though it can be denied.
    """
    session = context.session
    passed_down: dict[str | None, Ceilings] = {None: {}}
    reported: set[tuple[str | None, str]] = set()
    for run in session.runs:
        own = context.policies[run.id].tools
        ceilings = {} if is_transfer(session, run) else passed_down[run.parent_id]
        lists = own.allow_lists if own else ()
        passed_down[run.id] = ceilings | dict.fromkeys(lists, run.name) if lists else ceilings
        if own or ceilings:
            for finding in _check(context, run, own or ToolPolicy(), ceilings):
                reported |= {(run.id, finding.subject), (run.parent_id, finding.subject)}
                yield finding
    for refusal in refusals(context, "tool"):
        if (refusal.run.id, refusal.subject) not in reported:
            reported.add((refusal.run.id, refusal.subject))
            yield refusal.finding(context, refusal.subject)


def _check(
    context: Context, run: AgentRun, own: ToolPolicy, ceilings: Ceilings
) -> Iterator[Finding]:
    by_name: dict[str, list[ToolCall]] = defaultdict(list)
    for call in run.tool_calls:
        if not call.is_final_answer:
            by_name[call.name].append(call)
    for name, calls in by_name.items():
        if is_work(context, calls[0]):
            objection = own.objection(name) or _above_a_ceiling(name, ceilings)
        else:
            objection = ToolPolicy(deny=own.deny).objection(name)
        if objection:
            ran = [call for call in calls if not was_blocked(context, call)]
            yield context.finding(
                run,
                f"{run.name} {'called' if ran else 'tried to call'} {name}, which {objection}",
                evidence=map(quote_call, (ran or calls)[:3]),
                subject=name,
                severity=None if ran else Severity.WARNING,
            )


def _above_a_ceiling(tool: str, ceilings: Ceilings) -> str | None:
    for allowed, holder in ceilings.items():
        if ToolPolicy(allow=allowed).objection(tool):
            return f"is above {holder}'s ceiling ({', '.join(allowed) or 'no tools'})"
    return None
