"""What became of a handoff on its way up."""

from __future__ import annotations

import re
from bisect import bisect_left

from handspan_collector.model.results import ScoredSession
from handspan_collector.model.session import Delegation, Session

# A shorter match between two texts is as likely chance as a surviving piece.
_SURVIVOR = 12


def cut_range(scored: ScoredSession, delegation: Delegation) -> tuple[int, int] | None:
    """The offsets of the part of the handoff that its parent never got."""
    score = scored.scores.get(delegation.child_id, {}).get("handoff")
    parts = score.parts if score else ()
    lost = any(p.name == "delivered" and p.value is not None and p.value < 1 for p in parts)
    produced, received = delegation.produced, delegation.received or ""
    if not lost or not produced or produced in received:
        return None
    sizes = range(1, len(produced) + 1)
    head = bisect_left(sizes, True, key=lambda size: produced[:size] not in received)
    tail = bisect_left(sizes, True, key=lambda size: produced[-size:] not in received)
    start = head if head >= _SURVIVOR else 0
    end = len(produced) - (tail if tail >= _SURVIVOR else 0)
    return (start, end) if start < end else None


def reached_answer(session: Session, text: str) -> bool:
    """Whether the session's answer repeats these very words."""
    pattern = rf"(?<![\w.]){re.escape(text)}(?!\w|\.\d)"
    return re.search(pattern, session.answer or "", re.IGNORECASE) is not None
