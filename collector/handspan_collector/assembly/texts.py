"""Compare texts that frameworks have quoted, escaped, wrapped or cut."""

from __future__ import annotations

import re
from functools import lru_cache

from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.content import last_text
from handspan_collector.dialects.values import label, mapping
from handspan_collector.model.session import SpanRole

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+")
_PLAIN_WORD = re.compile(r"(?<![\\\w])[A-Za-z0-9]+")  # no quoting changes one
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_TRANSFER = re.compile(r"(?:transfer|hand_?off)(?:_back)?(?:[_ -]to)?(?:[_ -](.+))?", re.IGNORECASE)
_TARGET_ARGUMENTS = ("agent_name", "to_agent", "agent", "target")


def words(text: str) -> list[str]:
    """In lower case, without punctuation or the escapes of JSON and Python."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return _WORD.findall(text.lower())


def holds(text: str, part: str) -> bool:
    """Whether all of `part` is in `text`, however that is quoted or laid out."""
    part = part.strip()
    if len(part) > 20 and part in text:
        return True
    telling = max(_PLAIN_WORD.findall(part[:400]), key=len, default="")
    if telling.lower() not in text.lower():
        return False
    wanted = " ".join(words(part))
    return f" {wanted} " in f" {' '.join(words(text))} " if wanted else bool(part) and part in text


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    return "".join(_WORD.findall(name.lower()))


def bare_name(name: str | None) -> str:
    """A name as it survives being made into an identifier."""
    return _bare(name[:400]) if name else ""


def transfer_target(tool_name: str, arguments: str | None) -> str | None:
    """The agent that a call named like `transfer_to_billing` would pass control to."""
    found = _TRANSFER.fullmatch(tool_name)
    if found is None:
        return None
    given = mapping(arguments)
    named = next(filter(None, (label(given.get(key)) for key in _TARGET_ARGUMENTS)), None)
    return named if found[1] in (None, "agent") else found[1]


def task_of(agent: Reading) -> str | None:
    """What an agent was asked, by its own span or else by its first model call."""
    if agent.brief or agent.input:
        return agent.brief or agent.input
    calls = (reading for reading in agent.below() if reading.role is SpanRole.MODEL)
    call = next(calls, None)
    return last_text(call.window or (), "user") if call else None


def answer_of(agent: Reading) -> str | None:
    """What an agent answered, by its last model call or else by its own span."""
    calls = [reading for reading in agent.below() if reading.role is SpanRole.MODEL]
    reply = calls[-1].reply if calls else None
    return (reply.text if reply and not reply.requests else None) or agent.output
