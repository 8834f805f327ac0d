"""Signs of failure in a result that is plain text."""

from __future__ import annotations

import re

from handspan_collector.model.session import ToolCall
from handspan_evals.evidence.calls import command_of, is_reading, is_writing
from handspan_evals.evidence.text import split_sentences, words

_OPENS_WITH_FAILURE = re.compile(
    r"\W{0,4}(?:<\w+>\s*)?(?:(?:error|fatal|exception|failed|failure|panic"
    r"|fehler|erreur|errore|erro|fout|ошибка)"
    r"(?: ?[:(\[!]| [a-z]*[ -]?\d{3,}| (?:to|while|from|executing|calling|running|in)\b| -)"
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
    r"\b[1-9]\d* (?:tests? |checks? |specs? |rows? |records? |files? )?(?:failed|failing"
    r"|failures?|rejected)\b"
    r"(?! (?:log|sign|pay|attempt|req|trans|job|order))"
    r"|\b(?:failures|failed|errors|unreachable|rejected)[:=] ?[1-9]|^(?:--- )?fail(?:ed)?\b[: \t]"
    r"|\bexit(?:ed)?(?: with)?[ _](?:code|status)[:= ]+[1-9]|\bbuild fail|^npm err"
    r"|^make.{0,8}: \*\*\*|\b0 passed\b|\bno tests ran\b"
    r"|^traceback \(most|^(?:error|fatal)(?:\[\w+\])?:|: (?:fatal )?error\b"
    r"|\[(?:remote )?rejected\]"
    r"|permission denied|command not found|no space left|connection (?:refused|timed out)"
    r"|could not (?:resolve|connect)|^curl: \(\d+\)|\brolled back\b|^rollback$|^killed$"
    r"|\bfailed[:!]|\bgiving up\b|[1-9]\d* \w+ discarded"
    r"|^[\w.]+(?:error|exception):|access ?denied|\bfailed to (?!reject)\w+"
    r"|\bnot (?:sent|applied|saved|delivered)\b"
    r"|\b(?:process|worker|job|task) (?:was killed|crashed)|^segmentation fault|^fatal error\b"
    r"|\b5\d\d[ -]5\.\d\.\d+ "  # a mail server's refusal
    r"|^0 of [1-9]\d* (?:\w+ )?(?!fail|reject|flagg|chang|match|affect|expir)\w+ed\b"
)
# In the reply of a call that acts, any of these is about the act.
_REFUSAL = re.compile(
    r"\b(?:rejected|refused|declined|denied|bounced|aborted|failed|unsuccessful|undeliver\w+"
    r"|insufficient|not (?:placed|sent|saved|booked|completed)"
    r"|could not|couldn't|cannot|unable to|timed out"
    r"|not (?:permitted|allowed|authori[sz]ed|available)"
    r"|(?:was|were|has|have) not (?:been )?\w+ed|no changes (?:were )?(?:made|saved|applied)"
    r"|fehlgeschlagen|abgelehnt|échec|échoué|refusée?|rechazad[oa]|fall[óo]|falhou|recusad[oa])\b"
    r"|失败|失敗|拒绝"
)
OUTAGE = re.compile(
    r"\b(?:offline|unreachable|unavailable|timed out|not respond\w*|no response|exhausted|exceeded"
    r"|limit\b[\w ]{0,40} reached"
    r"|was not processed|could not|unable to|invalid (?:api )?(?:key|token)"
    r"|(?:no|not have) (?:permission|access)"
    r"|not (?:authori[sz]ed|permitted)|(?:token|key|credentials?) (?:\w+ )?expired)\b"
)
DEGRADED = re.compile(
    r"(?:warning|note|notice)\b.{0,120}"
    r"(?:cached|stale|partial|incomplete|truncated|unreachable|skipped)"
)
_NOT_A_FAILURE = re.compile(
    r"warn|retrying|ignor|expected fail|xfail"
    r"|\b(?:0|no|none) (?:\w+ )?(?:failed|errors|rejected|bounced)"
    r"|(?:failed|rejected|bounced|errors)\W{1,12}0\b"
)
_A_TALLY = re.compile(r"(?:declined|rejected|denied|refused|bounced)[ :=]{1,3}\d")
_BLOCKED_PAGE = re.compile(
    r"access denied|verify (?:that )?you are (?:a )?human|captcha"
    r"|(?:sign|log) in to (?:continue|view)"
    r"|session (?:has )?expired|subscribe to (?:continue|read)|enable javascript|page not found"
    r"|checking your browser|just a moment|under maintenance|temporarily unavailable"
    r"|quota exceeded|rate limit exceeded|try again later"
)
_FIELD_LINE = re.compile(r"\n(?!line|hint|detail|code|message|reason|request)[a-z ]{2,20}: ")
_LOG_LINE = re.compile(
    r"\W{0,2}(?:\d{4}-\d\d-\d\d|\d\d:\d\d|[a-z]{3} +\d+ \d\d:|[\w./-]+:\d+:(?!\d))"
)
_RECORDS_LOST = re.compile(r"\b[1-9]\d* \w+ (?:could not be|were not|was not) \w+")
_TABLE_ROW = re.compile(r"(?:  |\| )\d[\d,.%]* ?\|?$", re.MULTILINE)
_ERROR_LEVEL = re.compile(r"\b(?:ERROR|FATAL)\b")
_TRIED_AGAIN = re.compile("retr[yi]|attempt|fall(?:ing)? ?back|recover|\\bsuccessful")
_READS_A_FILE = re.compile(r'"(?:file_?)?(?:path|file|name)": ?"[^":]*\.\w{1,5}"')
_ENDS_WELL = re.compile(
    r"[;,.] (?:then |now )?(?:ok|done|success\w*|(?!fail|abort|cancel|skip)\w+ed)\.?$"
)
_ALL_PASSED = re.compile(r"\b[1-9]\d* (?:tests? )?pass(?:ed|ing)\b|^ok\b|^pass$|\b0 failures\b")
_SOME_FAILED = re.compile(
    r"(?i:(?<![\w:.])[1-9]\d* (?:\w+ )?(?:fail|errors?\b))|^(?:--- )?FAIL|\bFAILED\b", re.MULTILINE
)
_SEVERAL_COMMANDS = re.compile(r";|\|\||\n")
_REPORTS = ("list", "history", "report", "summary", "s")  # endings of the names of plain readers
_RUNS_A_JOB = re.compile("run|test|build|lint|exec|compile|bash|shell")
_SUMMARY = 160  # characters of a line
_SHORT = 600
_LONG = 2000


def passed_its_tests(call: ToolCall, text: str) -> bool:
    """One run of tests ends by saying so. Any error above that is one that a test provoked."""
    last = text.rstrip().rpartition("\n")[2]
    if len(last) > _SUMMARY or not _ALL_PASSED.search(last.lower()):
        return False
    is_one_run = not _SEVERAL_COMMANDS.search(command_of(call) or "")
    return is_one_run and not _SOME_FAILED.search(text[-_LONG:])


def sign_in_text(call: ToolCall, text: str) -> str | None:
    if passed_its_tests(call, text):
        return None
    if len(text) > 20 and text[:200] in (call.arguments or ""):
        return None  # an echo of what it was told to write
    if len(text) > _SHORT and "\n" not in text and ":" not in text[:200]:
        return None  # one paragraph of prose
    opening = text[:_SHORT].lower()
    searches = not {"log", "logs", "grep"}.isdisjoint(words(call.name))
    searches = searches or "grep" in (command_of(call) or "").partition("|")[0]
    is_article = len(text) > _LONG and ":" not in opening.partition("\n")[0][:60]
    if _OPENS_WITH_FAILURE.match(opening) and not is_article:
        is_document = searches or (is_reading(call) and len(_FIELD_LINE.findall(opening)) >= 2)
        is_document = is_document or (text[0] == '"' and '"\n"' in text)  # people's words
        if not (is_document and "\n" in text):
            return text[:300].partition("\n")[0]
    if searches or (is_reading(call) and _READS_A_FILE.search(call.arguments or "")):
        return None
    return _in_opening(call, text, opening) or (None if is_reading(call) else _in_lines(call, text))


def _in_opening(call: ToolCall, text: str, opening: str) -> str | None:
    """An HTTP status, a page that bars the way, a notice in place of data, or a warning on it."""
    if _LOG_LINE.match(opening):
        return None
    short, first = len(text) <= _SHORT, opening.partition("\n")[0]
    if found := _HTTP_FAILURE.search(opening[:200] if short else first[:200]):
        return text[max(0, found.start() - 60) : found.end() + 160].strip()
    if short and "search" not in call.name.lower() and _BLOCKED_PAGE.search(opening):
        return text[:300].strip()
    if DEGRADED.search(first):
        return text[: len(first)]
    is_notice = len(text) <= 160 and "\n" not in text and command_of(call) is None
    is_notice = is_notice and text.count(". ") < 3
    found = OUTAGE.search(first) if is_notice and not _ENDS_WELL.search(first) else None
    return _sentence_with(found[0], text) if found else None


def _in_lines(call: ToolCall, text: str) -> str | None:
    """From the last line, since a summary ends the output."""
    name, writes, is_a_command = call.name.lower(), is_writing(call), command_of(call) is not None
    is_a_document = text.count(". ") > 1 and _READS_A_FILE.search(call.arguments or "")
    is_errand = not (is_a_command or is_a_document or name.endswith(_REPORTS))
    acts = "@@" not in text and (writes or (is_errand and len(text) <= _SHORT))
    is_a_job = is_a_command or writes or _RUNS_A_JOB.search(name)
    is_a_table = name.endswith(_REPORTS) and len(_TABLE_ROW.findall(text[:_LONG])) > 2
    if (len(text) > _LONG or is_a_table) and not is_a_job:
        return None
    for line in map(str.strip, reversed(text.splitlines())):
        lowered = line.lower() if len(line) <= _SHORT else ""
        is_prose = len(text) > _LONG and lowered.count(" ") > 15 and ":" not in lowered
        if not lowered or is_prose:
            continue
        if _LOG_LINE.match(lowered):
            is_bad = _ERROR_LEVEL.search(line) or _FAILING_LINE.search(lowered)
            if is_bad and not _NOT_A_FAILURE.search(lowered) and _is_its_own_log(call, text):
                return line
            continue
        found = _FAILING_LINE.search(lowered.lstrip("│|>✗✖× "))
        if writes and (lost := _RECORDS_LOST.search(lowered)):
            return _sentence_with(lost[0], line)  # though it may be logged as a mere warning
        if found is None and acts and (writes or not _A_TALLY.search(lowered)):
            found = _REFUSAL.search(lowered)
        is_counted = found is not None and found[0][-1].isdigit() and "=" in found[0]
        if found and (is_counted or not _NOT_A_FAILURE.search(lowered)):
            if _TRIED_AGAIN.search(lowered) and _TRIED_AGAIN.search(
                text.lower().rpartition(lowered)[2]
            ):
                return None  # its last attempt has no sign of failure
            return _sentence_with(found[0], line)
    return None


def _is_its_own_log(call: ToolCall, text: str) -> bool:
    """A short account of the call's own work, in which nothing was tried again."""
    if len(text) > _SHORT or _TRIED_AGAIN.search(text.lower()):
        return False
    if (command := command_of(call)) is not None:
        return not {"run", "build", "migrate"}.isdisjoint(command.split()[:2])
    return is_writing(call) or any(f"{word} start" in text.lower() for word in words(call.name))


def _sentence_with(phrase: str, line: str) -> str:
    return next((s for s in split_sentences(line) if phrase in s.lower()), line)
