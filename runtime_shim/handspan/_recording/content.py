"""The final values of a record's attributes, with or without content."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from handspan import conventions as names
from handspan._guard import guard
from handspan._recording.records import LateAttributes

# Text is content unless its key says that it only names something, because other instrumentors
# keep prompts under keys that nobody can list.
_NAMING_KEY = re.compile(
    r"(^|[._])(name|id|kind|type|model|provider|version|status|mode|finish_reasons?)$"
)
_INSIDE_CONTENT = re.compile(r"messages?\.|prompts?\.|completions?\.|documents\.|arguments\.")
_KEPT = frozenset(
    (names.POLICY, names.CASE, names.REFUSED, names.REPORTED_STATUS, "gen_ai.system", "llm.system")
)


def resolve(attributes: LateAttributes, content: bool = True) -> dict[str, Any]:
    resolved: dict[str, Any] = {}
    for key, value in attributes.items():
        if not (content or isinstance(value, int | float) or _is_structure(key)):
            value = _structure_of(key, value)
        if callable(value):
            compute, value = value, None
            with guard:
                value = compute()
        if value is not None:
            resolved[key] = encodable(value)
    return resolved


def encodable(value: Any) -> Any:
    """Protobuf drops a whole string for one lone surrogate, and an integer past 64 bits."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, list | tuple):
        return [encodable(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): encodable(item) for key, item in value.items()}
    return value if isinstance(value, float | bytes | None) else encodable(str(value))


@lru_cache(maxsize=4096)
def _is_structure(key: str) -> bool:
    return key in _KEPT or bool(_NAMING_KEY.search(key) and not _INSIDE_CONTENT.search(key))


def _structure_of(key: str, value: Any) -> str | None:
    """What is left of the two JSON attributes that mix content with the shape of the run."""
    if key not in (names.PACKAGE, "metadata"):
        return None
    try:
        data = dict(json.loads(value() if callable(value) else value))
    except (TypeError, ValueError):
        return None
    if key == names.PACKAGE:
        return json.dumps({**data, "objective": ""})
    return json.dumps({name: item for name, item in data.items() if _is_structure(name)})
