"""One shape for the messages of every provider and framework."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Role = Literal["system", "user", "assistant", "tool"]


class Origin(StrEnum):
    """How a part of a window came to be there."""

    SYSTEM = "system"
    TOOL_DEFINITIONS = "tool-definitions"
    USER = "user"  # a turn of the user's, or a later prompt from the framework
    BRIEF = "brief"
    INHERITED = "inherited"
    OWN_TURN = "own-turn"
    TOOL_RESULT = "tool-result"
    HANDOFF = "handoff"  # a child's


@dataclass(frozen=True, slots=True)
class ToolRequest:
    """A model's request to call a tool."""

    name: str
    arguments: str = ""  # JSON text, where the sender gave JSON or an object
    call_id: str | None = None


@dataclass(frozen=True, slots=True)
class Attachment:
    """A placeholder for an image or a file."""

    media_type: str
    size_bytes: int | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a window. Each tool result is a message of its own.

    The windows of one run share their instances, so memory grows with the distinct text.
    """

    role: Role
    text: str
    key: int  # hashes the content, not the origin: equal messages have one key in every window
    tokens: int  # an estimate; `ModelCall.token_scale` fits it to what the provider reported
    origin: Origin = Origin.USER
    requests: tuple[ToolRequest, ...] = ()
    call_id: str | None = None  # of the request that a tool result answers
    tool_name: str | None = None
    is_error: bool = False
    reasoning: str = ""
    attachments: tuple[Attachment, ...] = ()
    source_span_id: str | None = None  # the model call, tool call or child run that made it


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    name: str
    text: str  # the whole definition, as JSON
    tokens: int
