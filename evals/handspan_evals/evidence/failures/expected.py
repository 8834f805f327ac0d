"""A failure that is itself the answer to the brief."""

from __future__ import annotations

import re

from handspan_evals.evidence.languages import Cue

_TO_CONFIRM = r"\b(?:confirm|verify|check|test|ensure|make sure)\b"
_EXPECTS_FAILURE = re.compile(
    rf"{_TO_CONFIRM}[^.]{{0,60}}"
    r"\b(?:is|are|gets?|still) (?:protected|rejected|blocked|denied|refused|gone|removed|deleted)\b"
    rf"|{_TO_CONFIRM} that[^.]{{0,60}}\b(?:refuses|rejects|blocks|denies|prevents)\b"
)
_EXPECTS_A_REFUSAL = re.compile(
    rf"{_TO_CONFIRM}[^.]{{0,60}}\b(?:cannot|can't|can not|no longer|not able|unable|no access)\b"
    r"|\b(?:should|must|expect\w*)(?: \w+){0,3} (?:blocked|rejected|denied|refused|barred)\b"
)
_REFUSAL = re.compile(r"\b40[134]\b|forbidden|denied|unauthori|not found|refused|rejected")
_EXPECTS_RED_TESTS = Cue(r"reproduc~|repro|(?:write|add) an? failing")
_WANTS_A_FIX = Cue("fix~|repair|resolve")
_ALIVE = "up|alive|online|reachable|responding|responsive|listening|healthy"
_ASKS_IF_ALIVE = re.compile(rf"\b(?:is|are)\b(?: \S+){{0,4}} (?:{_ALIVE})(?:[.?]|$)")
_SAYS_ALIVE = re.compile(
    rf"(?<!nothing )(?<!none )\b(?:is|are|looks?|seems?|'s)(?: (?!not)\w+)? "
    rf"(?:{_ALIVE}|ok|fine|good|running|working|operational)\b|^\W*yes|\bno (?:issue|problem|error)"
)
_SAYS_NO = Cue(r"no|not|\w+n't|nothing|none|dead|down")


def is_expected(request: str, error: str, handoff: str, *, ran_tests: bool) -> bool:
    """The brief wants a refusal or a red test, or asks whether something is up and is told no."""
    if _EXPECTS_FAILURE.search(request):
        return True
    if _EXPECTS_A_REFUSAL.search(request) and _REFUSAL.search(error):
        return True
    if ran_tests and _EXPECTS_RED_TESTS.search(request) and not _WANTS_A_FIX.search(request):
        return True
    says_no = _SAYS_NO.search(handoff) and not _SAYS_ALIVE.search(handoff)
    return bool(says_no and _ASKS_IF_ALIVE.search(request))
