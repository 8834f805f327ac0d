"""Parts of a window that are paid for on every call and never used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from handspan_collector.display import count, percent, plural
from handspan_collector.model.messages import Origin
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import AgentRun
from handspan_evals.evidence.text import stems
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import is_transfer, listing
from handspan_evals.rules.context import Context
from handspan_evals.rules.windows import turns, window_tokens

_MOST_TERMS = 40
_RUNS_READ = 3  # of one name: inherited history is long, and the note comes only once


@rule("irrelevant-context", family="context", severity=Severity.NOTE)
def irrelevant_context(
    context: Context,
    *,
    share: Annotated[float, Meta(gt=0, le=1)] = 0.5,
    min_tokens: Annotated[int, Meta(ge=0)] = 1000,
) -> Iterator[Finding]:
    """Much of an agent's window is never used.

    Fires once for each agent name, when `share` of its windows, and `min_tokens` or more of each,
    goes to the definitions of tools that it never calls; or when that much of a child's first
    window is inherited history that has next to nothing in common with its brief or its handoff.

    Not when another run of that name in the session calls the tool, when control was transferred,
    or while the session is still running.
    """
    if not context.session.settled:
        return
    by_name: dict[str, list[AgentRun]] = defaultdict(list)
    for run in context.session.runs:
        if turns(run):
            by_name[run.name].append(run)
    for runs in by_name.values():
        yield from _unused_tools(context, runs, share, min_tokens)
        notes = (_unrelated_history(context, run, share, min_tokens) for run in runs[:_RUNS_READ])
        if note := next(filter(None, notes), None):
            yield note


def _unused_tools(
    context: Context, runs: Sequence[AgentRun], share: float, min_tokens: int
) -> Iterator[Finding]:
    calls = [call for run in runs for call in turns(run)]
    called = {call.name for run in runs for call in run.tool_calls}
    called |= {request.name for call in calls if call.reply for request in call.reply.requests}
    first = calls[0]
    unused = sorted((t for t in first.tools if t.name not in called), key=lambda t: -t.tokens)
    tokens = sum(tool.tokens for tool in unused) * min(first.token_scale, 1.5)
    windows = sum(window_tokens(call) or 0 for call in calls)
    if not unused or tokens < min_tokens or not windows:
        return
    taken = min(1.0, tokens * sum(1 for call in calls if call.tools) / windows)
    if taken >= share:
        names = listing([tool.name for tool in unused], 8)
        yield context.finding(
            runs[0],
            f"{percent(taken)} of {runs[0].name}'s windows, about {count(tokens)} tokens each, "
            f"defines {plural(len(unused), 'tool')} that it never called",
            evidence=[Evidence(first.span_id, names, "unused tools")],
            subject="tool definitions",
            help="give the agent only the tools that its role needs",
        )


def _unrelated_history(
    context: Context, run: AgentRun, share: float, min_tokens: int
) -> Finding | None:
    first = turns(run)[0]
    inherited = [m for m in first.window or () if m.origin is Origin.INHERITED and m.text]
    size = window_tokens(first)
    if not inherited or not size or not run.task or is_transfer(context.session, run):
        return None
    needed = max(min_tokens, share * size)
    if sum(message.tokens for message in inherited) * first.token_scale < needed:
        return None
    found = stems(f"{run.task[:2000]} {(run.output or '')[:2000]}")
    terms = list(dict.fromkeys(t for t in found if len(t) > 3 or not t.isascii()))[:_MOST_TERMS]
    unrelated = [m for m in inherited if not _is_related(m.text, terms)]
    tokens = sum(message.tokens for message in unrelated) * first.token_scale
    if len(terms) < 3 or not unrelated or tokens < needed:
        return None
    largest = max(unrelated, key=lambda message: message.tokens)
    return context.finding(
        run,
        f"{percent(min(1, tokens / size))} of {run.name}'s first window, about {count(tokens)} "
        "tokens, is inherited history unrelated to its brief",
        evidence=[Evidence(first.span_id, largest.text, "inherited")],
        subject="inherited history",
        help="start the child with a clean or a summary context in place of a fork",
    )


def _is_related(text: str, terms: Sequence[str]) -> bool:
    lowered = text.lower()
    return sum(term in lowered for term in terms) >= 2  # one word in common is chance
