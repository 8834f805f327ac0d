"""What kind of thing a tool call does, by its name or its command."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from handspan_collector.model.session import ToolCall
from handspan_evals.evidence.languages import word_set
from handspan_evals.evidence.text import words

_READERS = word_set(
    """get list search read find lookup fetch query describe show view grep rg cat tail head ls glob
    logs log history open browse select journalctl status inspect retrieve download diff check count
    du df extract info details"""
)
_WRITERS = word_set(
    """create update send post put patch delete remove write edit set add insert apply upload push
    commit merge deploy publish submit book cancel refund transfer pay charge reserve schedule
    assign
    import export sync migrate restart rotate revoke grant notify install modify save issue approve
    disable enable cp mv rm place transmit lock unlock register enroll reset archive move close
    invite provision purge drop rollback scale mutation dispatch reply replace buy purchase
    checkout hold attach"""
)
_COMMAND_KEYS = ("command", "cmd", "script", "code", "sql")
_MAX_JSON = 300_000


def command_of(call: ToolCall) -> str | None:
    """What a shell or a code tool was told to run."""
    arguments = parsed(call.arguments or "")
    if isinstance(arguments, Mapping):
        return next((v for k in _COMMAND_KEYS if isinstance(v := arguments.get(k), str)), None)
    return None


def _verbs(call: ToolCall) -> list[str]:
    command = command_of(call)
    if command is None:
        return words(call.name)
    first = re.split(r"[|;&]", re.sub(r"^cd \S+ *(?:&&|;)", "", command[:300]))[0]
    return [word for word in first.lower().split()[:4] if word.isalpha()]


def is_reading(call: ToolCall) -> bool:
    """Whether the call only looks at something, so that what it returns is data."""
    return _first_known(_verbs(call)) in _READERS


def is_writing(call: ToolCall) -> bool:
    return _first_known(_verbs(call)) in _WRITERS


def names_a_write(tool: str) -> bool:
    return _first_known(words(tool)) in _WRITERS


def _first_known(verbs: list[str]) -> str | None:
    """The "register" of `get_register` is a noun."""
    return next((verb for verb in verbs if verb in _READERS or verb in _WRITERS), None)


def parsed(text: str) -> Any:
    if text[:1] not in ("{", "[") or len(text) > _MAX_JSON:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
