"""Messages and tool definitions, each distinct one parsed once for a session."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

from handspan.tokens import estimate_tokens
from handspan_collector.dialects.envelopes import result_text, task_text
from handspan_collector.dialects.forms import (
    HiddenContentError,
    is_message,
    make_message,
    read_message,
)
from handspan_collector.dialects.values import dig, label, parsed, to_json
from handspan_collector.model.messages import Message, Role, ToolDefinition
from handspan_collector.model.raw import JsonArray

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
_LONG_HISTORY = 16
_ENTRY_LISTS = ("messages", "contents", "input", "choices", "output")


class _Memo(dict[Key, Result]):
    def __init__(self, compute: Callable[[Key], Result]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Result:
        result = self[key] = self._compute(key)
        return result


class Content:
    """Reads the message forms of the GenAI conventions, OpenAI, Anthropic, Gemini and others.

    Every method takes an attribute's value as it is: JSON text, or a structured value.
    """

    def __init__(self) -> None:
        self._memos: dict[Callable[[Any], Any], _Memo[Any, Any]] = {}
        self._read_entry = self.once(_read_entry)
        # By its first entries, the latest form of each long history: the next will extend it.
        self._histories: dict[tuple[str, ...], tuple[tuple[str, ...], tuple[Message, ...]]] = {}

    def once(self, compute: Callable[[Key], Result]) -> Callable[[Key], Result]:
        """`compute`, remembering its results for as long as this session is being read."""
        if (memo := self._memos.get(compute)) is None:
            memo = self._memos[compute] = _Memo(compute)
        return memo.__getitem__

    def messages(self, value: Any) -> tuple[Message, ...] | None:
        """The messages of a list; None if there is no list, or its content is switched off."""
        entries = _entries(value)
        if len(entries) < _LONG_HISTORY:
            return read_all(self._read_entry, entries)
        known, messages = self._histories.get(entries[:3], ((), ()))
        if entries[: len(known)] != known:
            known, messages = (), ()
        if len(entries) > len(known):
            if (added := read_all(self._read_entry, entries[len(known) :])) is None:
                return None
            messages += added
        self._histories[entries[:3]] = entries, messages
        return messages

    def reply(self, value: Any) -> Message | None:
        """A model's output, as one message."""
        return join_reply(self.messages(value) or ())

    def system(self, value: Any) -> tuple[Message, ...]:
        """A system prompt that was recorded apart from the messages."""
        if value is None:
            return ()
        key = value if isinstance(value, str | JsonArray) else to_json(value)
        return self.once(_read_system)(key)

    def tools(self, value: Any) -> tuple[ToolDefinition, ...]:
        if value is None:
            return ()
        return self.once(_read_tools)(_entries(value))

    def task(self, value: Any) -> str | None:
        """The last thing that a user said in an agent's input."""
        found = parsed(value)
        return last_text(self._conversation(found) or (), "user") or task_text(found)

    def answer(self, value: Any) -> str | None:
        """The last thing that an agent said in its output."""
        found = parsed(value)
        if (messages := self._conversation(found)) is not None:
            return last_text(messages[-1:], "assistant")
        return result_text(value)

    def _conversation(self, found: Any) -> tuple[Message, ...] | None:
        """None if the value is no list of messages."""
        if isinstance(dig(found, "content", "parts"), list):  # a Gemini response
            found = found["content"]
        if isinstance(found, dict):
            found = [found] if "role" in found else found.get("messages")
        if not isinstance(found, list) or not found or not is_message(found[-1]):
            return None
        return self.messages(found) or ()


def read_all(
    read: Callable[[Key], tuple[Message, ...]], entries: Iterable[Key]
) -> tuple[Message, ...] | None:
    """None if any is hidden: a window with holes would pass for a whole one."""
    try:
        return tuple(chain.from_iterable(map(read, entries))) or None
    except HiddenContentError:
        return None


def last_text(messages: Sequence[Message], role: Role) -> str | None:
    return next((m.text for m in reversed(messages) if m.role == role and m.text), None)


def join_reply(messages: Iterable[Message]) -> Message | None:
    """Some APIs return reasoning, text and each tool call as an item of its own."""
    parts = [message for message in messages if message.role != "tool"]
    if not parts or (len(parts) == 1 and parts[0].role == "assistant"):
        return parts[0] if parts else None
    return make_message(
        "assistant",
        "\n".join(dict.fromkeys(part.text for part in parts if part.text)),
        requests=tuple(request for part in parts for request in part.requests),
        reasoning="\n".join(part.reasoning for part in parts if part.reasoning),
        attachments=tuple(attachment for part in parts for attachment in part.attachments),
    )


def _entries(value: Any) -> tuple[str, ...]:
    """The elements of a list, each as text, by which it is remembered."""
    if isinstance(value, JsonArray):
        return value.items
    if value is None:
        return ()
    found = parsed(value)
    if isinstance(found, dict):
        lists = (found[key] for key in _ENTRY_LISTS if isinstance(found.get(key), list))
        found = [found] if "role" in found else next(lists, None)
    if not isinstance(found, list):
        return ()
    if len(found) == 1 and isinstance(found[0], list) and not is_message(found[0]):
        found = found[0]  # LangChain sends a batch of one
    return tuple([entry if isinstance(entry, str) else to_json(entry) for entry in found])


def _read_entry(entry: str) -> tuple[Message, ...]:
    return read_message(parsed(entry))


def _read_system(value: str | JsonArray) -> tuple[Message, ...]:
    found = parsed(value)
    if isinstance(found, dict) and "parts" in found:
        found = found["parts"]
    messages = read_all(_read_entry, [to_json({"role": "system", "content": found})])
    return tuple(message for message in messages or () if message.text)


def _read_tools(entries: tuple[str, ...]) -> tuple[ToolDefinition, ...]:
    tools = []
    for entry in entries:
        found = parsed(entry)
        declared = dig(found, "function_declarations") or dig(found, "functionDeclarations")
        for tool in declared if isinstance(declared, list) else [found]:
            definition = entry if tool is found else to_json(tool)
            name = dig(tool, "function", "name") or dig(tool, "name") or dig(tool, "type") or tool
            tokens = estimate_tokens(definition)
            tools.append(ToolDefinition(label(name) or "unknown", definition, tokens))
    return tuple(tools)
