"""Take tasks, answers and tool results out of the wrappers that frameworks put them in."""

from __future__ import annotations

from typing import Any

from handspan_collector.dialects.values import parsed, text, to_json

# Arguments that usually hold a task, the likeliest first.
TASK_KEYS = (
    *("prompt", "task", "objective", "goal", "brief", "instructions", "instruction", "request"),
    *("input", "query", "question", "message", "user_msg", "task_description", "description"),
)
_RESULT_KEYS = frozenset({"result", "output", "response", "content", "text", "json", "value"})
_TYPED_RESULTS = frozenset({"text", "json", "content", "error-text", "error-json"})
_TEXT_BLOCKS = (None, "text", "input_text", "output_text")
_MAX_WRAPPERS = 6


def result_text(value: Any) -> str | None:
    """A result without its wrappers. Data that is in none stays as it was written."""
    for _ in range(_MAX_WRAPPERS):
        found = parsed(value)
        if isinstance(found, str):
            return text(found)
        inner = _inside(found)
        if inner is None:
            break
        value = inner
        if isinstance(value, str):
            break
    return text(value)


def _inside(value: Any) -> Any:
    if isinstance(value, list):
        texts = [_block_text(block) for block in value]
        return "\n".join(filter(None, texts)) if texts and None not in texts else None
    if not isinstance(value, dict):
        return None
    if len(value) == 1:
        ((key, inner),) = value.items()
        return inner if key in _RESULT_KEYS and isinstance(inner, str | list | dict) else None
    if len(value) == 2 and str(value.get("type")) in _TYPED_RESULTS:
        return value.get("value", value.get("text"))
    return None


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return None
    kind = block.get("type")
    if kind not in _TEXT_BLOCKS or (kind is None and len(block) != 1):
        return None
    if "json" in block:
        return to_json(block["json"])
    found = block.get("text", block.get("content") if kind else None)
    return found if isinstance(found, str) else None


def task_text(value: Any) -> str | None:
    """The task in an agent's input: plain text, or an argument that is named like one."""
    found = parsed(value)
    if isinstance(found, dict):
        found = next((found[key] for key in TASK_KEYS if isinstance(found.get(key), str)), None)
    return text(found) if isinstance(found, str) else None
