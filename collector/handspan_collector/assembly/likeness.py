"""How much of a handoff a message holds, and which part of the message that is."""

from __future__ import annotations

import re
from enum import IntEnum

from handspan_collector.assembly.texts import holds, words
from handspan_collector.dialects.values import fields, label, parsed

_COMMON = frozenset(
    """the and for are was were with that this from have has had not but you your all any can will
    its into than then they there which when what been also out only agent subagent task result
    status error completed true false null""".split()  # noqa: SIM905
)
_RUN_OF_WORDS = 6  # this many in a row are a quotation, not chance
_END_LENGTH = 16
_ERROR = re.compile(r"\W{0,4}(?:an? )?\w{0,30}(?:error|exception)\b", re.IGNORECASE)
_TAGGED_RESULT = re.compile(r"<result>\n?(.*?)\n?</result>", re.DOTALL)
_FENCED = re.compile(r"```\w*(.*)```", re.DOTALL)
_STATUS = re.compile(r"""(?:\bstatus["']?\s*[:=]\s*["']?|<status>)([A-Za-z_-]{2,20})""")


class Likeness(IntEnum):
    NONE = 0
    FAINT = 1  # too little to tell a rewrite from chance
    REWRITTEN = 2
    PART = 3
    WHOLE = 4


def likeness(text: str, handoff: str, brief: str | None) -> Likeness:
    if text == handoff or holds(text, handoff):
        return Likeness.WHOLE
    if not text.strip():
        return Likeness.NONE
    said, made = words(text), words(handoff)
    if isinstance(shape := _data_in(handoff), dict | list) and any(
        value == shape for _, value in fields(parsed(text))
    ):
        return Likeness.WHOLE
    asked = words(brief or "")
    quoted = (_runs(made) - _runs(asked)) & _runs(said)
    if quoted and (len(quoted) >= 0.3 * min(len(said), len(made)) or _opens(said, made)):
        return Likeness.PART
    if said and f" {' '.join(said)}" in f" {' '.join(made)}":
        return Likeness.REWRITTEN
    if _shares_an_end(text.strip(), handoff, brief or ""):
        return Likeness.REWRITTEN
    news = _telling(made) - _telling(asked)
    shared = news & _telling(said)
    is_error = _ERROR.match(text) is not None
    needed = (0.5 if is_error else 0.3) * min(len(news), len(_telling(said)))
    if len(shared) >= max(2, needed):
        return Likeness.REWRITTEN
    if is_error:
        return Likeness.NONE
    is_faint = len(shared) >= 2 or (shared and len(news) < 4) or not news or _opens(said, made)
    may_be_translated = _is_latin(text) != _is_latin(handoff) and len(text) > len(handoff) / 4
    return Likeness.FAINT if is_faint or may_be_translated else Likeness.NONE


def _data_in(handoff: str) -> object:
    """JSON in a code fence is often parsed on its way up, and written out anew."""
    fenced = _FENCED.fullmatch(handoff) if handoff.startswith("```") else None
    return parsed(fenced[1].strip() if fenced else handoff)


def _shares_an_end(text: str, handoff: str, brief: str) -> bool:
    """A cut may leave too few words to compare, beside a note that says that it was cut."""
    head, tail = handoff[:_END_LENGTH], handoff[-_END_LENGTH:]
    return (text.startswith(head) and head not in brief) or (
        text.endswith(tail) and tail not in brief
    )


def _is_latin(text: str) -> bool:
    return len(text.encode("ascii", "ignore")) > 0.8 * len(text)


def _runs(sequence: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(sequence[start:] for start in range(_RUN_OF_WORDS)), strict=False))


def _opens(said: list[str], made: list[str]) -> bool:
    return f" {' '.join(made[:_RUN_OF_WORDS])} " in f" {' '.join(said)} " or said[:3] == made[:3]


def _telling(sequence: list[str]) -> set[str]:
    return {w for w in sequence if len(w) > 2 or w.isdigit() or not w.isascii()} - _COMMON


def extract(text: str, handoff: str) -> str:
    """The field of an envelope that holds the handoff; any other text as it is."""
    wanted = handoff.strip()
    if not wanted or text.strip() == wanted:
        return text
    found = parsed(text)
    if isinstance(found, str):
        candidates = _TAGGED_RESULT.findall(found)
    else:
        shape = _data_in(wanted)
        values = [value for _, value in fields(found)]
        if not isinstance(shape, str) and shape in values:
            return handoff
        candidates = [value for value in values if isinstance(value, str)]
    if whole := [value for value in candidates if wanted in value or holds(value, wanted)]:
        return str(min(whole, key=len))
    if holds(text, wanted):
        return found if isinstance(found, str) else text
    fits = {value: likeness(value, wanted, None) for value in candidates if len(value) > 10}
    best = max(fits, key=lambda value: (fits[value], len(value)), default=None)
    is_one_field = best is not None and isinstance(_data_in(wanted), str)
    return str(best) if is_one_field and fits[best] >= Likeness.REWRITTEN else text


def reported_status(envelope: str, produced: str, received: str | None) -> str | None:
    """The status that came with a handoff: beside it in JSON, or else in the text around it."""
    found = parsed(envelope)
    if isinstance(found, str):
        marked = _STATUS.search(found.replace(produced, ""))
        return marked[1].lower() if marked else None
    objects = [value for _, value in fields(found) if isinstance(value, dict) and "status" in value]
    nearest = next((o for o in objects if received in o.values()), objects[0] if objects else {})
    status = label(nearest.get("status"))
    return status and status.lower()
