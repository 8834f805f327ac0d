"""The judge's reply, accepted only if every quote in it is in the trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from handspan.contracts import parse_json
from handspan_collector.display import plain
from handspan_collector.model.results import Evidence
from handspan_evals.evidence.text import readable
from handspan_evals.judge.errors import VoidVerdictError
from handspan_evals.judge.questions import Case


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
# `reason` comes before `holds`, so that the model reasons before it decides.
_ITEM = _object(quote=_TEXT, reason=_TEXT, holds={"type": "boolean"}, evidence=_TEXT)
SCHEMA = _object(items={"type": "array", "items": _ITEM})


class _Item(msgspec.Struct):
    quote: str
    holds: bool
    reason: str = ""
    evidence: str | None = None


class _Reply(msgspec.Struct):
    items: list[_Item]


@dataclass(frozen=True)
class Item:
    """A claim, a key finding or a requirement, and whether it holds."""

    quote: Evidence
    holds: bool
    reason: str
    evidence: Evidence | None


def read_verdict(reply: str, case: Case) -> list[Item]:
    try:
        answer = parse_json(reply.rpartition("</think>")[2] if reply.startswith("<") else reply)
        items = msgspec.convert(answer, _Reply).items
    except (ValueError, msgspec.ValidationError):
        raise VoidVerdictError("the reply is not the JSON that was asked for") from None
    if not items and case.question == "task-completion":
        raise VoidVerdictError("the reply lists nothing that the task asks for")
    quoted, cited = _Passages(case.quoted), _Passages(case.cited)
    return [
        Item(
            quoted.locate(item.quote),
            item.holds,
            plain(item.reason, 300),
            cited.locate(item.evidence or "") if item.holds or item.evidence else None,
        )
        for item in items
    ]


class _Passages:
    def __init__(self, passages: Sequence[Evidence]) -> None:
        self._texts = [(passage, _level(passage.quote)) for passage in passages]

    def locate(self, quote: str) -> Evidence:
        wanted = _level(quote)
        if not any(map(str.isalnum, wanted)):
            raise VoidVerdictError("an item has no quote to stand on")
        for passage, text in self._texts:
            if wanted in text or quote in passage.quote:
                return Evidence(passage.span_id, plain(quote), passage.label)
        raise VoidVerdictError(
            f"the quote {plain(quote, 80)!r} is not in the trace where it should be"
        )


def _level(text: str) -> str:
    """Spacing, case and escapes may differ in a quote; no word, digit or sign may."""
    return " ".join(readable(text).casefold().split())
