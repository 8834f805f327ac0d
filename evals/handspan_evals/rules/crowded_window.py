"""Windows that are nearly full, or mostly old copies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from handspan.scopes import paths_in
from handspan_collector.display import count, percent
from handspan_collector.model.messages import Message
from handspan_collector.model.results import Evidence, Finding
from handspan_collector.model.session import AgentRun, ModelCall
from handspan_evals.rules.api import rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.windows import turns, window_tokens

_SMALL = 50  # tokens; an `ok` may well come again


@rule(
    "crowded-window",
    family="context",
    help="trim or compact the history, or hand the bulky reading to a subagent",
)
def crowded_window(
    context: Context,
    *,
    full: Annotated[float, Meta(gt=0, le=1)] = 0.9,
    stale: Annotated[float, Meta(gt=0, le=1)] = 0.5,
    min_tokens: Annotated[int, Meta(ge=0)] = 4000,
) -> Iterator[Finding]:
    """History has grown until it may distract the model.

    Fires when an agent's largest window takes the share `full` of the model's limit. It also fires
    when that window has `min_tokens` or more, and over the share `stale` of it is old copies: a
    message that comes again later, or a file that was read again.

    Not when a window is merely large. A model's limit comes from the price list or from `[models]`.
    """
    for run in context.session.runs:
        sized = [(window_tokens(call) or 0, call) for call in turns(run)]
        if not sized:
            continue
        size, call = max(reversed(sized), key=lambda pair: pair[0])
        # A window over the limit that the provider took shows that the limit is wrong.
        if call.window_limit and full * call.window_limit <= size <= call.window_limit:
            first = next(c for tokens, c in sized if tokens >= full * call.window_limit)
            yield _nearly_full(context, run, first, size, call.window_limit)
        elif size >= max(1, min_tokens) and call.window:
            old = _old_copies(call.window)
            share = sum(message.tokens for message in old) * call.token_scale / size
            if share > stale:
                yield _mostly_stale(context, run, call, old, min(share, 1))


def _nearly_full(
    context: Context, run: AgentRun, first: ModelCall, size: int, limit: int
) -> Finding:
    tokens = f"{count(window_tokens(first))} of {count(limit)} tokens"
    return context.finding(
        run,
        f"{run.name}'s window reached {percent(size / limit)} of the model's limit",
        evidence=[Evidence(first.span_id, tokens, "window")],
        subject="full",
    )


def _mostly_stale(
    context: Context, run: AgentRun, call: ModelCall, old: Sequence[Message], share: float
) -> Finding:
    largest = max(old, key=lambda message: message.tokens)
    return context.finding(
        run,
        f"{percent(share)} of {run.name}'s window of {count(window_tokens(call))} tokens "
        "is old copies of what it holds again later",
        evidence=[Evidence(call.span_id, largest.text, largest.tool_name or "repeated")],
        subject="stale",
    )


def _old_copies(window: Sequence[Message]) -> list[Message]:
    requests = {r.call_id: r for message in window for r in message.requests if r.call_id}
    texts: set[str] = set()
    asked: set[tuple[str, str]] = set()
    old = []
    for message in reversed(window):
        if message.tokens < _SMALL or not message.text:
            continue
        request = requests.get(message.call_id or "")
        asked_again = request is not None and (request.name, request.arguments) in asked
        if message.text in texts or (request and asked_again and paths_in(request.arguments)):
            old.append(message)
        texts.add(message.text)
        if request:
            asked.add((request.name, request.arguments))
    return old
