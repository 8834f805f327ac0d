"""Lists flattened into numbered attributes, such as `llm.input_messages.10.message.role`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from handspan_collector.dialects.content import Content, read_all
from handspan_collector.dialects.forms import read_message
from handspan_collector.dialects.values import mapping, text
from handspan_collector.model.messages import Message
from handspan_collector.model.raw import Attributes

# For each list, each index's keys and values in turn: [key, value, key, value, …].
Lists = dict[str, dict[int, list[Any]]]

_NUMBERED = re.compile(r"(\D+?)\.(\d{1,9})\.(.+)", re.ASCII)
_WRAPPERS = re.compile(r"\b(?:message|message_content|tool_call|tool)\.")


def numbered_lists(attributes: Attributes) -> Lists:
    lists: Lists = {}
    last: Any = None
    entry: list[Any] = []
    for place, value in zip(map(_place, attributes), attributes.values(), strict=True):
        if place is not None:
            slot, field = place
            if slot is not last:
                last, entry = slot, lists.setdefault(slot[0], {}).setdefault(slot[1], [])
            entry += (field, value if type(value) is str else text(value))
    return lists


def messages_in(lists: Lists, name: str, content: Content) -> tuple[Message, ...] | None:
    entries = lists.get(name)
    if not entries:
        return None
    flat = [tuple(entries[index]) for index in sorted(entries)]
    return read_all(content.once(_read_flat), flat)


def entries_in(lists: Lists, name: str) -> list[dict[str, Any]]:
    entries = lists.get(name, {})
    return [_nest(tuple(entries[index])) for index in sorted(entries)]


@lru_cache(maxsize=4096)
def _slot(name: str, index: int) -> tuple[str, int]:
    return name, index


@lru_cache(maxsize=65536)
def _place(key: str) -> tuple[tuple[str, int], str] | None:
    found = _NUMBERED.fullmatch(key)
    return (_slot(found[1], int(found[2])), _WRAPPERS.sub("", found[3])) if found else None


def _read_flat(flat: tuple[Any, ...]) -> tuple[Message, ...]:
    entry = _nest(flat)
    for key in ("contents", "tool_calls"):
        if isinstance(items := entry.get(key), dict):
            entry[key] = [items[index] for index in sorted(items, key=lambda i: (len(i), i))]
    if isinstance(results := entry.get("function"), dict):  # AutoGen's, each as JSON
        parts = [{**mapping(result), "type": "tool_result"} for result in results.values()]
        return read_message({"role": "tool", "parts": parts})
    if entry.get("contents"):
        entry.pop("content", None)  # some senders give the text in both
    if name := entry.get("function_call_name"):
        entry["tool_calls"] = [{"name": name, "args": entry.get("function_call_arguments_json")}]
    return read_message(entry)


def _nest(flat: tuple[Any, ...]) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    for field, value in zip(flat[::2], flat[1::2], strict=True):
        place = entry
        if "." in field:
            *path, field = field.split(".")
            for step in path:
                if not isinstance(place.get(step), dict):
                    place[step] = {}
                place = place[step]
        place[field] = value
    return entry
