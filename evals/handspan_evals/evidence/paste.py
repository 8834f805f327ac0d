"""Whether a handoff only pastes what the run saw."""

from __future__ import annotations

import re
from dataclasses import dataclass

from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.results import Citation
from handspan_evals.evidence.text import readable

_PIECE = 80
_TRANSCRIPT = re.compile(
    r'^(?:assistant|tool|observation|thought|action|tool[_ ](?:call|result))\b ?[:(\[]|"role": ?"',
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Paste:
    share: float  # of the handoff
    source: Citation | None  # None for a transcript of the run's own turns


def pasted(handoff: str, inputs: Inputs) -> Paste | None:
    """How much of a handoff is tool output, character for character, or a transcript."""
    text = readable(handoff)
    stride = max(_PIECE, len(text) // 50)
    pieces = [text[at : at + _PIECE] for at in range(0, len(text) - _PIECE, stride)]
    results = inputs.of(Kind.RESULT)
    holders = [next((s for s in results if piece in s.text), None) for piece in pieces]
    found = [(source, piece) for source, piece in zip(holders, pieces, strict=True) if source]
    if len(found) * 2 < len(pieces) and len(_TRANSCRIPT.findall(text)) >= 6:
        return Paste(1.0, None)
    if not found:
        return None
    source, piece = found[0]
    at = source.text.find(piece)
    return Paste(len(found) / len(pieces), source.cite(at, at + _PIECE, 20))
