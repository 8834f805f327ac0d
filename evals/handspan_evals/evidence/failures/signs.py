"""Recognises a call that failed although nothing marks it so.

The sign must be about the call itself. An error in a log, a ticket or a table is data.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from handspan_collector.model.session import ToolCall
from handspan_evals.evidence.bulk import odd_lines
from handspan_evals.evidence.calls import command_of, is_reading, is_writing, parsed
from handspan_evals.evidence.text import readable, split_sentences

_BAD_STATUS = re.compile(
    r"(?:err(?:or)?|fail(?:ed|ure)?|denied|forbidden|unauthori[sz]ed|rejected|declined|bounced"
    r"|time[d_ ]*out|unavailable|aborted|partial\w*|incomplete|rate[_ ]limited|throttled|blocked"
    r"|undeliver\w+|not[_ ](?:sent|found|applied|delivered)|rolled[_ ]back|invalid|fehler|erreur)\b"
    r"|\w+_(?:error|failed|denied|errors)$"
)
_STATUS_KEYS = frozenset({"status", "result", "outcome", "state", "type"})
_CODE_KEYS = frozenset({"status", "statuscode", "httpstatus", "code", "cod", "httpcode"})
_ERROR_KEYS = frozenset({"error", "errors", "err", "exception", "errormessage", "fault", "fehler"})
_EXPLANATION_KEYS = frozenset(
    {"message", "msg", "reason", "detail", "details", "code", "note", "warning", "warnings"}
    | _ERROR_KEYS
)
_EXIT_KEYS = frozenset({"exitcode", "returncode", "exitstatus", "rc", "exit", "errcode"})
_TRUE_WHEN_WELL = frozenset({"ok", "success", "succeeded", "complete"})
_TRUE_WHEN_DONE = frozenset(
    {
        "sent",
        "applied",
        "saved",
        "created",
        "updated",
        "accepted",
        "booked",
        "delivered",
        "completed",
        "confirmed",
        "processed",
    }
)
_TRUE_WHEN_ILL = frozenset(
    {"iserror", "timedout", "partial", "incompleteresults", "partialresults"}
)
_CASUALTY_KEYS = frozenset(
    {"failed", "failures", "rejected", "bounced", "failedcount", "errorcount"}
)

_OPENS_WITH_FAILURE = re.compile(
    r"\W{0,4}(?:<\w+>\s*)?(?:(?:error|fatal|exception|failed|failure|panic|fehler|erreur|errore?|erro|fout"
    r"|ошибка)(?: ?[:(\[!]| [a-z]*[ -]?\d{3,}| (?:to|while|from|executing|calling|running|in)\b| -)"
    r"|错误|失败|エラー|오류"
    r"|an? (?:\w+ )?(?:error|exception) (?:has )?occurred|[\w.]{1,60}(?:error|exception):"
    r"|(?:could not|couldn't|unable to|cannot|can't) \w+|(?:permission|access) denied"
    r"|(?:request |operation |query |connection |command )?timed out|timeout\b[: ]"
    r"|connection (?:refused|reset)|rate limit|too many requests|service unavailable|unauthorized"
    r"|(?:\w+ ){1,2}failed[:.])"
)
_HTTP_FAILURE = re.compile(
    r"http(?:/[\d.]+| error| status)?:? [45]\d\d\b|status(?:[ _]code)?[:=] ?[45]\d\d\b"
    r"|\b[45]\d\d[ :-]{1,3}(?:bad (?:request|gateway)|unauthorized|forbidden|not found|conflict"
    r"|too many|internal server|service (?:temporarily )?unavailable|gateway time|unprocessable)"
)
_FAILING_LINE = re.compile(
    r"\b[1-9]\d* (?:tests? |checks? |specs? |rows? |records? |files? )?(?:failed|failing|failures?|rejected)\b"
    r"(?! (?:log|sign|pay|attempt|req|trans|job|order))"
    r"|\b(?:failures|failed|errors|unreachable|rejected)[:=] ?[1-9]|^(?:--- )?fail(?:ed)?\b[: \t]"
    r"|\bexit(?:ed)?(?: with)?[ _](?:code|status)[:= ]+[1-9]|\bbuild fail|^npm err|^make.{0,8}: \*\*\*"
    r"|^traceback \(most|^(?:error|fatal)(?:\[\w+\])?:|: (?:fatal )?error\b|\[(?:remote )?rejected\]"
    r"|permission denied|command not found|no space left|connection (?:refused|timed out)"
    r"|could not (?:resolve|connect)|^curl: \(\d+\)|\brolled back\b|^rollback$|^killed$|\bfailed[:!]"
    r"|^[\w.]+(?:error|exception):|access ?denied|\bfailed to \w+|\bnot (?:sent|applied|saved|delivered)\b"
)
# In the reply of a call that acts, any of these is about the act.
_REFUSAL = re.compile(
    r"\b(?:rejected|refused|declined|denied|bounced|aborted|failed|unsuccessful|undeliver\w+|insufficient|not (?:placed|sent|saved|booked|completed)"
    r"|could not|couldn't|cannot|unable to|timed out|not (?:permitted|allowed|authori[sz]ed|available)"
    r"|(?:was|were|has|have) not (?:been )?\w+ed|no changes (?:were )?(?:made|saved|applied)"
    r"|fehlgeschlagen|abgelehnt|échec|échoué|refusée?|rechazad[oa]|fall[óo]|falhou|recusad[oa])\b"
    r"|失败|失敗|拒绝"
)
_OUTAGE = re.compile(
    r"\b(?:offline|unreachable|unavailable|timed out|not respond\w*|no response|exhausted|exceeded"
    r"|could not|unable to|invalid (?:api )?(?:key|token)|(?:no|not have) (?:permission|access)"
    r"|not (?:authori[sz]ed|permitted)|(?:token|key|credentials?) (?:\w+ )?expired)\b"
)
_DEGRADED = re.compile(
    r"(?:warning|note|notice)\b.{0,120}(?:cached|stale|partial|incomplete|truncated|unreachable|skipped)"
)
_NOT_A_FAILURE = re.compile(
    r"warn|retrying|ignor|expected fail|xfail|\b(?:0|no|none) (?:\w+ )?(?:failed|errors|rejected|bounced)"
    r"|(?:failed|rejected|bounced|errors)\W{1,3}0\b"
)
_BLOCKED_PAGE = re.compile(
    r"access denied|verify (?:that )?you are (?:a )?human|captcha|(?:sign|log) in to (?:continue|view)"
    r"|session (?:has )?expired|subscribe to (?:continue|read)|enable javascript|page not found"
    r"|checking your browser|just a moment|under maintenance|temporarily unavailable|quota exceeded|rate limit exceeded|try again later"
)
_FIELD_LINE = re.compile(r"\n(?!line|hint|detail|code|message|reason|request)[a-z ]{2,20}: ")
_LOG_LINE = re.compile(
    r"\W{0,2}(?:\d{4}-\d\d-\d\d|\d\d:\d\d|[a-z]{3} +\d+ \d\d:|[\w./-]+:\d+:(?!\d))"
)
_SHORT = 600
_SCANNED = 150_000  # characters at each end of a long result


def sign_of_failure(call: ToolCall) -> str | None:
    """The words of the result that say that the call failed."""
    result = (call.result or "").strip()
    body = parsed(result)
    if body is not None:
        return _in_json(call, body)
    if odd := odd_lines(result):
        parts = (result[start:end].strip() for start, end in odd)
        return next(filter(None, (_amid_bulk(call, part) for part in parts)), None)
    if len(result) > 2 * _SCANNED:
        result = f"{result[:_SCANNED]}\n{result[-_SCANNED:]}"
    return _in_text(call, readable(result))


def _amid_bulk(call: ToolCall, part: str) -> str | None:
    """A reader that returned much has worked, and an error among what it read is data."""
    if (body := parsed(part)) is not None:
        return _in_json(call, body)
    if is_reading(call) and not _DEGRADED.search(part[:_SHORT].lower()):
        return None
    return _in_text(call, readable(part))


def _in_json(call: ToolCall, body: Any) -> str | None:
    if not isinstance(body, Mapping):
        items = body[:200] if isinstance(body, list) and is_writing(call) else []
        return next(
            filter(None, (_in_json(call, i) for i in items if isinstance(i, Mapping))), None
        )
    fields = {re.sub("[^a-z]", "", str(key).lower()): value for key, value in body.items()}
    reading = is_reading(call)
    # A record that was looked up has a status of its own, such as that of a failed payment.
    is_record = (
        reading
        and len(fields) > 3
        and any(key.endswith("id") and "req" not in key for key in fields)
    )
    # A count of errors is a measurement, unless the call counts its own work.
    tallies = is_writing(call) or "successful" in fields or ("passed" in fields and not reading)
    explained = not _EXPLANATION_KEYS.isdisjoint(fields)
    is_record = is_record or (
        not is_writing(call)
        and command_of(call) is None
        and len(fields) > 2
        and not explained
        and _is_own_state(fields)
    )
    if bad := {
        key for key, value in fields.items() if _is_bad(key, value, reading, is_record, tallies)
    }:
        shown = zip(body.items(), fields, strict=False)
        telling = {name: value for (name, value), key in shown if key in bad | _EXPLANATION_KEYS}
        return json.dumps(telling, ensure_ascii=False)[1:-1][:300]
    for key, value in fields.items():
        if key in ("stdout", "stderr", "output", "body", "content", "text", "result", "message"):
            if isinstance(value, str) and value and (sign := _in_text(call, value)):
                return sign
        if (
            key in _EXPLANATION_KEYS
            and not is_record
            and _OUTAGE.search(str(value)[:_SHORT].lower())
        ):
            return str(value)[:300]
        if isinstance(value, Mapping) and (not reading or key in ("shards", "meta", "response")):
            flat = {k: v for k, v in value.items() if not isinstance(v, Mapping | list)}
            if sign := _in_json(call, flat):
                return sign
        elif isinstance(value, list) and is_writing(call) and (sign := _in_json(call, value)):
            return sign
    return None


def _is_own_state(fields: Mapping[str, Any]) -> bool:
    """A payment can be declined; only a call can be in error or time out."""
    states = (str(fields.get(key, "")).lower() for key in _STATUS_KEYS)
    return any(re.match("fail|declin|reject|bounc|denied|block|unavail|invalid", s) for s in states)


def _is_bad(key: str, value: Any, reading: bool, is_record: bool, tallies: bool) -> bool:
    is_number = isinstance(value, int) and not isinstance(value, bool)
    if key in _TRUE_WHEN_WELL or (key in _TRUE_WHEN_DONE and not reading):
        return value is False
    if key in _TRUE_WHEN_ILL:
        return value is True
    if is_record:
        return False
    if key in _EXIT_KEYS:
        return is_number and value != 0
    if key in _CODE_KEYS and str(value).isdecimal():
        return len(str(value)) == 3 and str(value)[0] in "45"
    if key in _STATUS_KEYS and isinstance(value, str):
        return bool(_BAD_STATUS.match(value.lower()))
    if key in _ERROR_KEYS and not is_number:
        return bool(value) and str(value).lower() not in ("none", "null", "false", "0", "n/a")
    return (key in _CASUALTY_KEYS or key in _ERROR_KEYS) and bool(value) and tallies


def _in_text(call: ToolCall, text: str) -> str | None:
    if len(text) > 20 and text[:200] in (call.arguments or ""):
        return None  # an echo of what it was told to write
    opening = text[:_SHORT].lower()
    first_line = text[:300].partition("\n")[0]
    short = len(text) <= _SHORT
    searches = "log" in call.name.lower() or "grep" in f"{call.name} {call.arguments}".lower()
    is_document = searches or (is_reading(call) and len(_FIELD_LINE.findall(opening)) >= 2)
    if _OPENS_WITH_FAILURE.match(opening) and not (is_document and text.count("\n") > 1):
        return first_line
    if not searches and not _LOG_LINE.match(opening):
        if found := _HTTP_FAILURE.search(opening[: len(first_line) if not short else 200]):
            return text[max(0, found.start() - 60) : found.end() + 160].strip()
        if short and not call.name.lower().count("search") and _BLOCKED_PAGE.search(opening):
            return text[:300].strip()
    if not searches and (sign := _in_a_notice(call, text)):
        return sign
    if searches or ("\n" not in text and not short):
        return None
    reading = is_reading(call)
    acts = "@@" not in text and (is_writing(call) or (short and _is_errand(call)))
    for line in _lines(text):
        lowered = line.lower()
        if line[0] == "{" and not short and (sign := _in_own_json_line(call, line, text)):
            return sign
        if reading or _LOG_LINE.match(lowered):
            continue
        found = _FAILING_LINE.search(lowered.lstrip("│|>✗✖× "))
        found = found or (_REFUSAL.search(lowered) if acts else None)
        if found and not _NOT_A_FAILURE.search(lowered):
            return _sentence_with(found[0], line)
    return None


def _in_a_notice(call: ToolCall, text: str) -> str | None:
    """A reply of one short line in place of data, or a warning that the data is not what was asked."""
    first = text[:_SHORT].partition("\n")[0]
    if _DEGRADED.search(first.lower()):
        return first
    is_notice = len(text) <= 160 and first == text and command_of(call) is None
    found = _OUTAGE.search(first.lower()) if is_notice else None
    return _sentence_with(found[0], first) if found else None


def _is_errand(call: ToolCall) -> bool:
    """A tool that is no known reader, called with something to act on."""
    nouns = ("list", "history", "report", "stats", "summary", "metrics")
    return command_of(call) is None and not call.name.lower().endswith((*nouns, "s"))


def _sentence_with(words: str, line: str) -> str:
    return next((s for s in split_sentences(line) if words in s.lower()), line)


def _in_own_json_line(call: ToolCall, line: str, text: str) -> str | None:
    """A reply in the midst of other output, unless it is one of many like records."""
    body = parsed(line)
    if not isinstance(body, Mapping) or text.count(line.partition(":")[0]) > 2:
        return None
    return _in_json(call, body)


def _lines(text: str) -> Iterator[str]:
    """From the last: a summary ends the output."""
    for line in reversed(text.splitlines()):
        if 0 < len(line := line.strip()) <= _SHORT:
            yield line
