"""Instructions that trimming or compaction took out of a window."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from handspan_collector.model.messages import Message, Origin
from handspan_collector.model.results import Evidence, Finding
from handspan_collector.model.session import AgentRun, ModelCall
from handspan_evals.evidence.text import split_sentences, terms
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import listing, lost_data
from handspan_evals.rules.context import Context
from handspan_evals.rules.windows import turns

Window = Sequence[Message]

_RESTRICTS = re.compile(
    r"(?:^|[,;:] |\b(?:and|but|please) )(?:do not|don't|never|avoid|only (?:use|read|touch))\b"
    r"|\b(?:must(?: not| never)?|under no circumstances|not allowed to)\b",
    re.I,
)
_BRIEF_KEPT = 0.34  # of its words: a summary restates a task loosely
_CONSTRAINT_KEPT = 0.5
_FILLER = terms("never avoid anything use allowed circumstances")
_MOST_CONSTRAINTS = 20


@rule(
    "lost-instructions",
    family="context",
    help="keep the system prompt and the brief out of what is trimmed or summarised",
)
def lost_instructions(context: Context) -> Iterator[Finding]:
    """Trimming or compaction removed the system prompt, the brief or a constraint.

    Fires when an agent's first window held it and its later windows, to the last, do not. It points
    at the first call that lacked it.

    Not when a summary restates it; when the system prompt merely changed; when it comes back; or
    when the window was not recorded whole, as with an API that keeps the history itself. It
    recognises a constraint only in English.
    """
    for run in context.session.runs:
        calls = [call for call in turns(run) if call.window and not call.window_is_partial]
        if len(calls) > 1 and not _extends(calls[-1].window or (), calls[0].window or ()):
            whole = (call for call in calls[1:] if not lost_data(context, call.span_id))
            yield from _check(
                context, run, [calls[0], *(c for c in whole if _continues(c, calls[0]))]
            )


def _check(context: Context, run: AgentRun, calls: Sequence[ModelCall]) -> Iterator[Finding]:
    lost = [
        (what, text, _first_without(calls, held))
        for what, text, held in _instructions(run, calls[0].window or ())
        if held(calls[0].window or ()) and not held(calls[-1].window or ())
    ]
    if any(what == "brief" for what, _, _ in lost):
        lost = [item for item in lost if item[0] != "constraint" or item[1] not in (run.task or "")]
    if lost:
        kinds = list(dict.fromkeys(what for what, _, _ in lost))
        at = min(position for _, _, position in lost)
        named = listing([f"a {kind}" if kind == "constraint" else f"its {kind}" for kind in kinds])
        yield context.finding(
            run,
            f"{run.name} lost {named} from its window, from call "
            f"{run.model_calls.index(calls[at]) + 1} on",
            evidence=[
                Evidence(calls[position - 1].span_id, text, what) for what, text, position in lost
            ],
            span_id=calls[at].span_id,
            subject=", ".join(kinds),
        )


def _instructions(
    run: AgentRun, first: Window
) -> Iterator[tuple[str, str, Callable[[Window], bool]]]:
    """What the first window tells the agent, each with a test of whether a window still does."""
    if first[0].role == "system" and first[0].text.strip():
        prompt = first[0].text
        yield "system prompt", prompt, lambda w: w[0].role == "system" or _states(w, prompt, 0.9)
    if run.task:
        yield "brief", run.task, _stating(run.task, _BRIEF_KEPT)
    said = [run.task or "", *(m.text for m in first if m.origin is Origin.USER)]
    sentences = (s for text in dict.fromkeys(said) for s in split_sentences(text[:20_000]))
    for sentence in list(dict.fromkeys(filter(_RESTRICTS.search, sentences)))[:_MOST_CONSTRAINTS]:
        yield "constraint", sentence, _stating(sentence, _CONSTRAINT_KEPT)


def _stating(text: str, share: float) -> Callable[[Window], bool]:
    return lambda window: _states(window, text, share)


def _states(window: Window, text: str, share: float) -> bool:
    """Tool results and the agent's working turns use a task's words without stating it."""
    told = [m.text for m in window if m.role != "tool" and not m.requests]
    if any(text in message for message in told):
        return True
    wanted, lowered = terms(text[:4000]) - _FILLER, " ".join(told).lower()
    return sum(term in lowered for term in wanted) >= share * len(wanted)


def _first_without(calls: Sequence[ModelCall], held: Callable[[Window], bool]) -> int:
    """By halving, since the first call holds it and the last does not."""
    has, lacks = 0, len(calls) - 1
    while lacks - has > 1:
        middle = (has + lacks) // 2
        has, lacks = (middle, lacks) if held(calls[middle].window or ()) else (has, middle)
    return lacks


def _extends(window: Window, start: Window) -> bool:
    return len(window) >= len(start) and all(
        a.key == b.key for a, b in zip(window, start, strict=False)
    )


def _continues(call: ModelCall, first: ModelCall) -> bool:
    """False for a side call, as for a title, and for a window that was larger than recorded."""
    window, start = call.window or (), first.window or ()
    if call.token_scale > 2 * max(first.token_scale, 1):
        return False
    same_prompt = window[0].key == start[0].key
    same_tools = bool(call.tools) and call.tools == first.tools
    return same_prompt or same_tools or any(message.requests for message in window)
