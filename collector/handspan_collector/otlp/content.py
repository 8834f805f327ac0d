"""Which attributes hold what people, models and tools said, for `drop_content`."""

from __future__ import annotations

import re
from functools import lru_cache

from handspan import conventions
from handspan_collector.model.raw import Value

_LONGEST_LABEL = 128
_LABEL_WORD = re.compile(r"ids?|name|role|type|kind|model|provider|mode|status|version|reasons?")
_CONTENT_WORD = re.compile(
    r"(?:answer|arg|argument|backstory|body|brief|command|completion|content|description|document"
    r"|goal|handoff|input|instruction|message|metadata|objective|output|param|parameter|prompt"
    r"|query|question|reasoning|request|response|result|stacktrace|statement|summary|task|text"
    r"|thought|value)s?"
)


def is_content(key: str, value: Value) -> bool:
    """Numbers and short labels stay. All else goes, whichever framework named it."""
    if key == conventions.POLICY:  # budgets and tool rules are still scored
        return False
    if isinstance(value, list) and len(value) <= 64:
        return any(is_content(key, item) for item in value)
    if isinstance(value, str):
        return len(value) > _LONGEST_LABEL or _names_content(key)
    return not (value is None or isinstance(value, int | float))


@lru_cache(maxsize=4096)
def _names_content(key: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key)]
    return any(map(_CONTENT_WORD.fullmatch, words)) and not _LABEL_WORD.fullmatch(words[-1])
