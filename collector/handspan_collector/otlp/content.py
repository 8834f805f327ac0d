"""Leave out what people, models and tools said, for `drop_content`."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import lru_cache

from handspan import conventions
from handspan_collector.model.raw import Attributes, Value

_LONGEST_LABEL = 128
_LABEL_WORD = re.compile(r"ids?|name|role|type|kind|model|provider|mode|status|version|reasons")
_CONTENT_WORD = re.compile(
    r"(?:answer|arg|argument|backstory|body|brief|command|completion|content|description|document"
    r"|goal|handoff|input|instruction|message|objective|output|param|parameter|prompt|query"
    r"|question|reasoning|request|response|result|stacktrace|statement|summary|task|text|thought"
    r"|value)s?"
)


def without_content(attributes: Attributes) -> dict[str, Value]:
    """Numbers and short labels stay. All else goes, whichever framework named it."""
    kept = {key: value for key, value in attributes.items() if _is_label(key, value)}
    if conventions.POLICY in attributes:  # so that budgets and tool rules are still scored
        kept[conventions.POLICY] = attributes[conventions.POLICY]
    # OpenInference keeps an agent's name in here.
    with suppress(KeyError, ValueError, AttributeError, RecursionError):
        fields = json.loads(str(attributes["metadata"])).items()
        kept["metadata"] = json.dumps({key: each for key, each in fields if _is_label(key, each)})
    return kept


def _is_label(key: str, value: Value) -> bool:
    if isinstance(value, list):
        return all(_is_label(key, item) for item in value)
    if not isinstance(value, str):
        return value is None or isinstance(value, int | float)
    names_label, names_content = _meaning_of(key)
    is_one_word = not re.search(r'[\s"]', value)
    return len(value) <= _LONGEST_LABEL and (names_label or (is_one_word and not names_content))


@lru_cache(maxsize=4096)
def _meaning_of(key: str) -> tuple[bool, bool]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key)] or [""]
    names_label = bool(_LABEL_WORD.fullmatch(words[-1])) or key.endswith("finish_reason")
    return names_label, any(map(_CONTENT_WORD.fullmatch, words))
