"""A declared context mode, against the child's first window."""

from __future__ import annotations

from collections.abc import Iterator

from handspan import conventions
from handspan_collector.display import plural
from handspan_collector.model.messages import Message, Origin
from handspan_collector.model.results import Evidence, Finding
from handspan_collector.model.session import AgentRun, ModelCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import attribute
from handspan_evals.rules.context import Context
from handspan_evals.rules.cuts import share_of_words
from handspan_evals.rules.windows import turns

_WITH_HISTORY = ("fork", "shared")


@rule(
    "context-mismatch",
    family="context",
    help="build the child's first window from its package, or declare the mode that it really has",
)
def context_mismatch(context: Context) -> Iterator[Finding]:
    """The declared context mode is not what the child's first window shows.

    Fires when a `clean` or `summary` child starts with its parent's history, or with an earlier
    run's; when a `fork` or `shared` child starts with none; or when the summary given to the shim
    is not in the window.

    Not when the window holds only examples or a preamble, or was not recorded. It cannot tell
    `fork` from `shared`, nor see a summary that was written into the brief.
    """
    for run, delegation in context.delegations():
        declared, observed = context.policies[run.id].context, delegation.context
        if declared is None or observed is None:
            continue
        first = next(iter(turns(run)), None)
        if first is None or not first.window:
            continue
        if found := _mismatch(context, run, first, declared, observed):
            what, quoted = found
            yield context.finding(
                run,
                f"{run.name} is declared {declared}, but its first window {what}",
                evidence=[Evidence(first.span_id, quoted.text or "(no text)", quoted.origin.value)],
                subject=declared,
            )


def _mismatch(
    context: Context, run: AgentRun, first: ModelCall, declared: str, observed: str
) -> tuple[str, Message] | None:
    window = first.window or ()
    inherited = [message for message in window if message.origin is Origin.INHERITED]
    if declared not in _WITH_HISTORY and any(_is_history(context, run, m) for m in inherited):
        return f"holds {plural(len(inherited), 'earlier message')}", inherited[0]
    if first.window_is_partial or observed in _WITH_HISTORY:
        return None
    if declared in _WITH_HISTORY and _parent_had_history(context, run):
        return "holds none of its parent's history", window[-1]
    summary = attribute(context, run.id, conventions.CONTEXT_SUMMARY)
    if declared != "summary" or not isinstance(summary, str):
        return None
    held = share_of_words(summary, " ".join(message.text for message in window))
    return ("lacks the summary", window[-1]) if held < 0.5 else None


def _is_history(context: Context, run: AgentRun, message: Message) -> bool:
    """As against the examples and preambles that are part of a prompt."""
    parent = context.session.run_by_id[run.parent_id or run.id]
    return message.key in context.shared(_replies) or run.task != message.text == parent.task


def _replies(context: Context) -> set[int]:
    return {c.reply.key for run in context.session.runs for c in run.model_calls if c.reply}


def _parent_had_history(context: Context, run: AgentRun) -> bool:
    parent = context.session.run_by_id[run.parent_id or run.id]
    return any(call.window and call.start_ns <= run.start_ns for call in parent.model_calls)
