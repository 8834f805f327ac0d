"""What a delegation kept out of its parent's window."""

from __future__ import annotations

from handspan.tokens import estimate_tokens
from handspan_collector.model.messages import Origin
from handspan_collector.model.results import Economy
from handspan_collector.model.session import AgentRun, Delegation, DelegationKind, Delivery
from handspan_evals.rules.windows import definition_tokens, turns, window_tokens


def economy_of(run: AgentRun, delegation: Delegation) -> Economy:
    sizes = [window_tokens(call) for call in turns(run)]
    known = [size for size in sizes if size is not None]
    seen = _seen(known) if known and len(known) == len(sizes) else None
    handed_up = _handed_up(delegation)
    kept_out = compression = None
    if seen and handed_up is not None:
        kept_out = max(0.0, 1 - (handed_up + _inherited(run)) / seen)
        compression = seen / handed_up if handed_up else None
    definitions = sum(map(definition_tokens, turns(run)))
    return Economy(
        tokens_seen=seen,
        tokens_handed_up=handed_up,
        kept_out=kept_out,
        compression=compression,
        tool_definition_share=min(1.0, definitions / sum(known)) if definitions and seen else None,
    )


def _seen(sizes: list[int]) -> int:
    """The first window and all that was added later: history that is sent again counts once."""
    return sum(max(0, size - before) for before, size in zip([0, *sizes], sizes, strict=False))


def _handed_up(delegation: Delegation) -> int | None:
    if delegation.kind is DelegationKind.TRANSFER:
        return None  # the whole history goes on, and nothing comes back
    if delegation.delivery is Delivery.UNDELIVERED:
        return 0
    text = delegation.produced if delegation.received is None else delegation.received
    return None if text is None else estimate_tokens(text)


def _inherited(run: AgentRun) -> float:
    """The parent holds these tokens already, so delegating did not keep them out."""
    first = turns(run)[0]
    inherited = (m.tokens for m in first.window or () if m.origin is Origin.INHERITED)
    return sum(inherited) * first.token_scale
