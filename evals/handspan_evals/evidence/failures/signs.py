"""Recognises a call that failed although nothing marks it so.

The sign must be about the call itself. An error in a log, a ticket or a table is data.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from handspan_collector.model.session import ToolCall
from handspan_evals.evidence.bulk import odd_lines
from handspan_evals.evidence.calls import command_of, is_reading, is_writing, parsed
from handspan_evals.evidence.failures.text_signs import DEGRADED, OUTAGE, sign_in_text
from handspan_evals.evidence.languages import word_set
from handspan_evals.evidence.text import readable, stem, stems

_BAD_STATUS = re.compile(
    r"(?:err(?:or)?|fail(?:ed|ure)?|denied|forbidden|unauthori[sz]ed|rejected|declined|bounced"
    r"|time[d_ ]*out|unavailable|aborted|partial\w*|incomplete|rate[_ ]limited|throttled|blocked"
    r"|undeliver\w+|not[_ ](?:sent|found|applied|delivered)|rolled[_ ]back|invalid|fehler|erreur)\b"
    r"|abgelehnt|fehlgeschlagen|échec|échoué|refus|rechaz|fall[io]|rejeit|falh|ошибка|失败|失敗"
    r"|\w+_(?:error|failed|denied|errors)$"
)
_STATUS_KEYS = word_set("status result outcome state type")
_CODE_KEYS = word_set("status statuscode httpstatus code cod httpcode")
_ERROR_KEYS = word_set("error errors err exception errormessage fault fehler")
_EXPLANATION_KEYS = frozenset(
    {
        "message",
        "msg",
        "reason",
        "detail",
        "details",
        "code",
        "note",
        "notice",
        "warning",
        "warnings",
    }
    | _ERROR_KEYS
)
_TEXT_KEYS = word_set("stdout stderr output body content text result message")
_EXIT_KEYS = word_set("exitcode returncode exitstatus rc exit errcode")
_TRUE_WHEN_WELL = word_set("ok success succeeded complete")
_TRUE_WHEN_DONE = word_set(
    "sent applied saved created updated accepted booked delivered completed confirmed processed"
)
_TRUE_WHEN_ILL = word_set("iserror timedout partial incompleteresults partialresults")
_CASUALTY_KEY = re.compile(
    "(?!max|allow|retr|prev).*(?:failed|failures|rejected|bounced|errored|unsuccessful|unprocessed"
    "|undelivered|errorcount|failurecount)(?!at$)"
)

# A payment can be declined; only a call can be in error or time out.
_STATE_OF_A_THING = re.compile("fail|declin|reject|bounc|denied|block|unavail|invalid")
_STAGES_OF_A_CASE = word_set("open closed resolved unresolved acknowledged triaged archived")
_ENVELOPE_KEYS = word_set("shards meta response")
_SCANNED = 150_000  # characters at each end of a long result
_MAX_DEPTH = 4
_MAX_QUOTE = 300


def sign_of_failure(call: ToolCall) -> str | None:
    """The words of the result that say that the call failed."""
    result = (call.result or "").strip()
    if (body := parsed(result)) is not None:
        return _in_json(call, body)
    if odd := odd_lines(result):
        parts = (result[start:end].strip() for start, end in odd)
        return next(filter(None, (_amid_bulk(call, part) for part in parts)), None)
    if len(result) > 2 * _SCANNED:
        result = f"{result[:_SCANNED]}\n{result[-_SCANNED:]}"
    # A reply in JSON may have output, or a framework's remark, before or after it.
    for line in (result.partition("\n")[0], result.rpartition("\n")[2]):
        is_alone = line.startswith("{") and result.count(line.partition(":")[0]) == 1
        if is_alone and (sign := _in_json(call, parsed(line))):
            return sign
    return sign_in_text(call, readable(result))


def _amid_bulk(call: ToolCall, part: str) -> str | None:
    """A reader that returned much has worked, and an error among what it read is data."""
    if (body := parsed(part)) is not None:
        return _in_json(call, body)
    if is_reading(call) and not DEGRADED.search(part[:_MAX_QUOTE].lower()):
        return None
    return sign_in_text(call, readable(part))


def _in_json(call: ToolCall, body: Any, depth: int = 0) -> str | None:
    if depth > _MAX_DEPTH:
        return None
    if isinstance(body, list) and is_writing(call):  # one outcome for each item
        return next(filter(None, (_in_json(call, item, depth + 1) for item in body[:200])), None)
    if not isinstance(body, Mapping):
        return None
    keys = {name: re.sub("[^a-z]", "", name.lower()) for name in body}
    fields = {key: body[name] for name, key in keys.items()}
    if bad := _bad_keys(call, fields):
        telling = {name: body[name] for name, key in keys.items() if key in bad | _EXPLANATION_KEYS}
        return json.dumps(telling, ensure_ascii=False)[1:-1][:_MAX_QUOTE]
    if _is_a_record(call, fields):
        return None
    for key, value in fields.items():
        if isinstance(value, str):
            sign = sign_in_text(call, value) if key in _TEXT_KEYS else None
            if key in _EXPLANATION_KEYS and OUTAGE.search(value[:_MAX_QUOTE].lower()):
                sign = value[:_MAX_QUOTE]
        else:
            is_about_the_call = key in _ENVELOPE_KEYS or is_writing(call)
            sign = _in_json(call, value, depth + 1) if is_about_the_call else None
        if sign:
            return sign
    return None


def _is_a_record(call: ToolCall, fields: Mapping[str, Any]) -> bool:
    """What was looked up has a status of its own, as a failed payment has."""
    if is_writing(call) or command_of(call) is not None or len(fields) <= 2:
        return False
    has_id = any(key.endswith("id") and "req" not in key for key in fields)
    is_the_one_asked_for = any(
        isinstance(value, str) and len(value) > 3 and f'"{value}"' in (call.arguments or "")
        for value in fields.values()
    )
    has_a_state = any(_STATE_OF_A_THING.match(str(fields.get(k, "")).lower()) for k in _STATUS_KEYS)
    if (has_id or (is_the_one_asked_for and has_a_state)) and len(fields) > 3 and is_reading(call):
        return True
    states = [str(fields.get(key, "")).lower() for key in _STATUS_KEYS]
    if len(fields) > 3 and not _STAGES_OF_A_CASE.isdisjoint(states):
        return True
    return _EXPLANATION_KEYS.isdisjoint(fields) and has_a_state


def _bad_keys(call: ToolCall, fields: Mapping[str, Any]) -> set[str]:
    reading = is_reading(call)
    is_explained = not _EXPLANATION_KEYS.isdisjoint(fields)
    acts = is_writing(call) or (not reading and is_explained)
    flags = _TRUE_WHEN_WELL | _TRUE_WHEN_DONE if acts else _TRUE_WHEN_WELL
    bad = {key for key in flags & fields.keys() if fields[key] is False}
    if acts and is_explained:
        bad |= {key for key, value in fields.items() if value is False and _is_the_deed(call, key)}
        bad |= {key for key in ("accepted", "sent", "delivered") if fields.get(key) == 0}
    bad |= {key for key in _TRUE_WHEN_ILL & fields.keys() if fields[key] is True}
    if _is_a_record(call, fields):
        return bad
    # A count of errors is a measurement, unless the call counts its own work.
    tallies = is_writing(call) or "successful" in fields or ("passed" in fields and not reading)
    return bad | {key for key, value in fields.items() if _is_bad(key, value, tallies=tallies)}


def _is_the_deed(call: ToolCall, key: str) -> bool:
    """As `attached` is that of `attach_file`."""
    return key.endswith("ed") and stem(key) in stems(call.name)


def _is_bad(key: str, value: Any, *, tallies: bool) -> bool:
    is_number = isinstance(value, int) and not isinstance(value, bool)
    if key in _EXIT_KEYS:
        return is_number and value != 0
    if key in _CODE_KEYS and (is_number or (isinstance(value, str) and value.isdecimal())):
        return bool(re.fullmatch(r"[45]\d\d", str(value)))
    if key in _STATUS_KEYS and isinstance(value, str):
        return bool(_BAD_STATUS.match(value[:60].lower()))
    if key in _ERROR_KEYS and not is_number:
        return bool(value) and value not in ("none", "None", "null", "false", "0", "n/a")
    counts = key in _ERROR_KEYS or (
        isinstance(value, int | list | dict) and _CASUALTY_KEY.match(key)
    )
    return bool(tallies and value and counts)
