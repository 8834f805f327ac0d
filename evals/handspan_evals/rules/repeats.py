"""Whether two calls ask the same thing, and whether the second learned anything."""

from __future__ import annotations

import re

import msgspec

from handspan_collector.model.session import ToolCall

_DURATION = r"\d[\d.]{0,9} ?(?:[mµn]?s|secs?|seconds?|min)\b"
# What a service says about the request itself. Ids of things, counts and shares are news.
_BOOKKEEPING = re.compile(
    r"(?:\b|_)(?:req(?:uest)?|query|search|trace|span|correlation|run|exec(?:ution)?|invocation"
    r"""|call|ray|operation|response)[_ -]?id["']? ?[:= ] ?["']?[\w:.-]{1,64}"""
    r"""|\b(?:time(?:stamp)?|ts|(?:took|elapsed|duration)\w{0,8}|\w{1,12}_time_ms)["']? ?[:= ] ?"""
    r"""["']?\d[\d.]{0,19}"""
    r"|(?:\d{4}-\d\d-\d\d[T _])?(?<!\d)\d\d[:_]\d\d[:_]\d\d(?:[._,]\d{1,9})?"
    rf"|(?<!ready )(?<!done )\b(?:in|after) {_DURATION}|\({_DURATION}\)"
    r"""|\b(?:txn|request)["']? ?[:=] ?["']?[a-z-]{0,6}\d\w{0,24}"""
    r"|\b(?:attempt|try|retry) #?\d{1,4}",
    re.I,
)
# An error's ids, ports and times tell the agent nothing either.
_NOISE_IN_AN_ERROR = re.compile(rf"{_DURATION}|\b(?=[a-f-]{{0,36}}\d)[\da-f-]{{4,64}}\b", re.I)
_ERROR = re.compile(r"(?<![a-z])(?:err(?:or)?|exception|fatal|failed|traceback)\b", re.I)
_WORTH_ANOTHER_TRY = re.compile(
    r"^\W*(?:ok|done|true|success|none|null)?\W*$|(?<![a-z])(?:error|fail|timed? ?out|unavailable"
    r"|rate.limit|try again|retry|busy|pending|running|queued|in.progress|waiting|not ready)",
    re.I,
)
_MOST_STAMPS = 4  # more that differ are the data itself, as in the next page of a log
_LENGTH_SLACK = 64
_LONGEST_QUERY = 300


def request_key(call: ToolCall) -> tuple[str, str | bytes | None]:
    """Equal whatever the order of the keys, or the order and case of a query's words."""
    try:
        arguments = msgspec.json.decode(call.arguments or "")
        if isinstance(arguments, dict):
            arguments = {key: _as_words(value) for key, value in arguments.items()}
        return call.name, msgspec.json.encode(arguments, order="sorted")
    except (ValueError, msgspec.DecodeError, RecursionError):
        return call.name, call.arguments


def _as_words(value: object) -> object:
    if isinstance(value, str) and " " in value and len(value) < _LONGEST_QUERY:
        return sorted(value.lower().rstrip("?.").split())
    return value


def same_result(call: ToolCall, earlier: ToolCall) -> bool:
    result, before = call.result, earlier.result
    if result is None or before is None:
        recorded = call.arguments is not None
        return recorded and call.failed and earlier.failed and call.error == earlier.error
    if result == before:
        return call.arguments is not None or bool(result.strip())
    if abs(len(result) - len(before)) > _LENGTH_SLACK:
        return False
    if call.failed or _ERROR.search(result[:40]):
        return _without_noise(result) == _without_noise(before)
    if _BOOKKEEPING.sub("", result) != _BOOKKEEPING.sub("", before):
        return False
    return (
        len(set(_BOOKKEEPING.findall(result)) - set(_BOOKKEEPING.findall(before))) <= _MOST_STAMPS
    )


def _without_noise(error: str) -> str:
    return _NOISE_IN_AN_ERROR.sub("", _BOOKKEEPING.sub("", error))


def invites_a_retry(call: ToolCall) -> bool:
    """It failed, said to wait, or only acknowledged an act that may well be done again."""
    result = call.result or ""
    if result.strip() in ("[]", "{}"):
        return False
    return call.failed or (len(result) < 300 and _WORTH_ANOTHER_TRY.search(result) is not None)
