"""Whether a failed call mattered, and whether a later one did its job."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from handspan_collector.model.session import ToolCall
from handspan_evals.evidence.bulk import gist
from handspan_evals.evidence.calls import command_of, is_reading, is_writing, parsed
from handspan_evals.evidence.failures.expected import is_expected
from handspan_evals.evidence.results import Outcome
from handspan_evals.evidence.text import find_token, find_word, fold, terms, tokens

# They say how a call works, not what it is about.
_GENERIC = terms(
    """get list search read find lookup fetch query describe show view check run call tool execute
    bash shell sql select http https www com org api data file files page url web use report"""
)
_NO_MATCH = re.compile(
    r"no (?:\w+ )?(?:match|result|hit|row|record|item|file)\w* ?(?:found|$|\.|for)"
)
_NOT_THERE = re.compile(r"not found|no such|does not exist|doesn't exist|enoent|\b404\b|not_found")
_SAYS_ABSENT = re.compile(
    r"^\W*no\b|there(?:'s| is| are) no|(?:not|n't) (?:exist|have|registered|found)"
    r"|\b(?:nobody|no one|nothing) (?:has|is|uses)|(?:is|'s) (?:still )?(?:available|free|unused)"
)
_SWEEPING = re.compile(r"\b(?:all|every\w*|each|none|both|n?either|total|across)\b")
_TAKEN = re.compile(
    r"no longer available|(?:already|is|just) (?:taken|booked)|sold out|fully booked"
)
_ALREADY = re.compile(
    r"already (?:been|up|a member|cancel|applied|done|closed|in)|nothing to"
    r"|\bno (?:\w+ ){1,3}is running"
)
_EXIT_MEANS_NO = re.compile(r"\b(?:grep|rg|egrep|diff|cmp|which|pgrep|test|find)\b(?![./_-])")
_REAL_ERROR = re.compile(
    r"denied|no such|invalid|unrecogni|error:|timed out|code [2-9]|status [2-9]"
)
_BAD_CALL = re.compile(
    r"syntax|invalid|unknown (?:\w+ )?(?:option|argument|parameter|field|column|tool|flag)|usage:"
    r"|did you mean|perhaps you meant|required|must be|expected|validation|ambiguous|malformed"
    r"|not (?:a )?valid|unsupported|too (?:large|long|many rows)|unrecogni"
    r"|unprocessable|bad request|unknown (?:\w+ )?(?:type|code|value)"
    r"|\bformato?\b|ungültig|inválid|形式|格式"
)
_TEST_RUN = re.compile(r"\b(?:py)?tests?\b(?![/.])|jest|vitest|rspec|\bbuild\b|lint|mypy|\btsc\b")
_CHECKS = {
    "tests": re.compile(r"test|spec|jest"),
    "types": re.compile(r"\btsc\b|mypy|type.?check"),
    "style": re.compile(r"lint|ruff"),
}
_EVERY_STEP = re.compile(
    r"\b(?:all|every) (?:\w+ )?(?:check|step|call|lookup)s? (?:\w+ )?(?:pass|succe|ok|green)"
)
_OF_EXITING = terms("exit exited status code command process returned")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_MAX_TEXT = 4000


@dataclass(frozen=True, eq=False)
class Attempt:
    call: ToolCall
    sign: str | None  # of failure

    @cached_property
    def arguments(self) -> str:
        """The values alone."""
        text = (self.call.arguments or "")[:_MAX_TEXT]
        body = parsed(text)
        return text if body is None else " ".join(_leaves(body))

    @cached_property
    def about(self) -> frozenset[str]:
        return tokens(f"{self.call.name} {self.arguments}") - _GENERIC

    @cached_property
    def action(self) -> str:
        """The tool, or for a shell the program, so that like calls can be told."""
        command = command_of(self.call)
        words = (command or self.call.name.replace("_", " ")).lower()[:200]
        if _TEST_RUN.search(words) and not is_reading(self.call):
            return "tests"
        if command is None:
            return self.call.name
        program = re.sub(
            r"^(?:cd \S+ *(?:&&|;) *|sudo |\w+=\S+ )+", "", command.strip().lower()[:300]
        )
        first, *rest = program.split()[:3] or [""]
        has_verbs = first in ("git", "kubectl", "docker", "npm", "terraform", "helm", "aws", "gh")
        return " ".join([self.call.name, first, *(rest[:1] if has_verbs else [])])

    @cached_property
    def checks(self) -> frozenset[str]:
        """The kinds of check that it ran. A build or a make target may run any."""
        text = f"{self.call.name} {self.arguments[:200]}".lower().replace("_", " ")
        named = frozenset(kind for kind, names in _CHECKS.items() if names.search(text))
        return named if named and "build" not in text else frozenset(_CHECKS)

    @cached_property
    def result(self) -> str:
        return fold(gist(self.call.result or self.call.error or ""))

    @cached_property
    def found_nothing(self) -> bool:
        """It failed because what it asked for is not there."""
        return bool(_NOT_THERE.search(self.result[:1000]))

    @property
    def gives_a_reason(self) -> bool:
        return bool(terms(self.result[:1000]) - _OF_EXITING)

    def holds(self, token: str) -> bool:
        return (find_word if token.isalpha() else find_token)(self.result, token) >= 0


@dataclass(frozen=True, slots=True)
class Aftermath:
    outcome: Outcome | None  # None: it mattered, and was not made good
    retried: bool = False
    missed: frozenset[str] = frozenset()  # what no other call covered
    certain: bool = False  # the brief asked for just this


def aftermath(attempts: Sequence[Attempt], index: int, brief: str, handoff: str) -> Aftermath:
    failed = attempts[index]
    request, error = brief[:_MAX_TEXT].lower(), failed.result[:1000]
    if _is_an_answer(failed, handoff) or is_expected(
        request, error, handoff[:_MAX_TEXT], ran_tests=failed.action == "tests"
    ):
        return Aftermath(Outcome.HARMLESS)
    later = attempts[index + 1 :]
    retried = any(other.action == failed.action and _same_target(failed, other) for other in later)
    worked = [other for other in later if other.sign is None]
    repeats = [other for other in worked if other.action == failed.action]
    if any(other.about >= failed.about for other in repeats):
        return Aftermath(Outcome.RECOVERED, True)
    if failed.action == "tests" and repeats:
        # Tests that pass say nothing of a type check or a linter that did not.
        is_redone = any(failed.checks & other.checks for other in repeats)
        is_asked = any(_CHECKS[check].search(request) for check in failed.checks)
        return Aftermath(None if is_asked and not is_redone else Outcome.RECOVERED, True)

    if repeats and _TAKEN.search(error) and not _SWEEPING.search(request):
        return Aftermath(Outcome.RECOVERED, True)  # it chose another

    succeeded = [other for other in attempts if other.sign is None]
    covered = frozenset().union(*(other.about for other in succeeded))
    lost = failed.about - covered
    asked = frozenset(token for token in lost & tokens(brief[:_MAX_TEXT]) if len(token) > 1)
    # What the handoff speaks of, though only the failed call could have told.
    spoken = lost & tokens(handoff[:_MAX_TEXT]) & terms(failed.call.name)
    asked |= {token for token in spoken if not any(other.holds(token) for other in succeeded)}
    writes = is_writing(failed.call)
    # A fallback may name the thing only in its result; but nothing that reads makes up for a write.
    stand_ins = [
        o for o in worked if not (writes and is_reading(o.call)) and len(o.result) < 20_000
    ]
    missed = frozenset(t for t in asked if not any(other.holds(t) for other in stand_ins))
    corrected = _BAD_CALL.search(error) or _NOT_THERE.search(error)
    if repeats and corrected and not _is_one_of_several(failed, repeats, missed, brief):
        return Aftermath(Outcome.RECOVERED, True)
    if missed and not _has_stand_in(failed, worked, missed, asked):
        # Any later call of its kind may have put it right, and a bare exit code may mean "no".
        is_certain = (
            (writes or not _NOT_THERE.search(error)) and not repeats and failed.gives_a_reason
        )
        return Aftermath(None, retried, missed, certain=bool(is_certain))
    item = _skipped_item(attempts, index, lost, handoff)
    if item:
        return Aftermath(None, retried, item)
    if repeats:
        return Aftermath(Outcome.RECOVERED, True)
    if (
        _EVERY_STEP.search(handoff)
        and not corrected
        and not _has_stand_in(failed, worked, lost, lost)
    ):
        return Aftermath(None, retried, lost, certain=failed.gives_a_reason)
    if writes:
        redone = any(not is_reading(o.call) and _overlap(failed, o) >= 0.5 for o in worked)
        return Aftermath(Outcome.RECOVERED if redone else None, retried, lost)
    if failed.action == "tests":
        return Aftermath(
            Outcome.HARMLESS
            if any(is_writing(o.call) for o in worked) and "test" not in handoff
            else None,
            retried,
            lost,
        )
    if not succeeded or (not worked and not corrected and _is_last_word(failed, succeeded, brief)):
        return Aftermath(None, retried, lost)
    return Aftermath(Outcome.RECOVERED if worked else Outcome.HARMLESS, retried)


def _is_an_answer(failed: Attempt, handoff: str) -> bool:
    """No match, a difference found, or the wanted state already in place."""
    error = failed.result[:1000]
    creates = re.search("creat|mkdir|add|insert|init", failed.action.lower())
    if _NO_MATCH.search(error) or _ALREADY.search(error) or (creates and "exists" in error):
        return True
    if _NOT_THERE.search(error) and is_reading(failed.call) and _SAYS_ABSENT.search(handoff):
        return True
    command = command_of(failed.call) or failed.call.name
    last_step = re.split(r"\||&&|;", _QUOTED.sub("", command[:1000]))[-1].strip()
    return bool(_EXIT_MEANS_NO.match(last_step.removeprefix("git "))) and not _REAL_ERROR.search(
        error
    )


def _same_target(failed: Attempt, other: Attempt) -> bool:
    return _overlap(failed, other) >= 0.8


def _overlap(failed: Attempt, other: Attempt) -> float:
    return len(failed.about & other.about) / len(failed.about) if failed.about else 1.0


def _is_one_of_several(
    failed: Attempt, repeats: Sequence[Attempt], missed: frozenset[str], brief: str
) -> bool:
    """The later calls are for the brief's other items, and so do not correct this one."""
    asked = tokens(brief[:_MAX_TEXT])
    if not missed or command_of(failed.call) is not None:
        return False
    kept = max(len(tokens(failed.arguments) & tokens(other.arguments) & asked) for other in repeats)
    if kept > len(missed) and _BAD_CALL.search(failed.result[:1000]):
        return False
    return all((other.about - failed.about) & asked for other in repeats)


def _has_stand_in(
    failed: Attempt, worked: Sequence[Attempt], missed: frozenset[str], asked: frozenset[str]
) -> bool:
    """Another way to the same thing, such as a mirror or a cache, called right afterwards."""
    for other in worked[:2]:
        if is_writing(failed.call) and not is_writing(other.call):
            continue
        same_tool = other.action == failed.action
        own, theirs = tokens(failed.arguments) - _GENERIC, tokens(other.arguments) - _GENERIC
        shares_name = terms(failed.call.name) & terms(other.call.name) - _GENERIC
        if not same_tool and shares_name and own and len(own & theirs) >= 0.6 * len(own):
            return command_of(failed.call) is None and not missed & own
    return len(missed) * 2 < len(asked)


def _skipped_item(
    attempts: Sequence[Attempt], index: int, lost: frozenset[str], handoff: str
) -> frozenset[str]:
    """One of several items or pages, when the handoff speaks for all of them."""
    failed = attempts[index]
    alike = [o for o in attempts if o.sign is None and o.action == failed.action]
    if not alike or not lost:
        return frozenset()
    if re.search(r'"(?:page|cursor|offset)', failed.call.arguments or ""):
        return lost
    earlier = [other for other in attempts[:index] if other.sign is None]
    listings = [o for o in earlier if o not in alike and "search" not in o.call.name.lower()]
    listed = frozenset(token for token in lost if any(other.holds(token) for other in listings))
    if listed and (listed <= tokens(handoff[:_MAX_TEXT]) or is_writing(failed.call)):
        return listed
    is_series = len(alike) > 1 or alike[0] in earlier
    is_browsing = "://" in failed.arguments or command_of(failed.call) is not None
    if _SWEEPING.search(handoff) and (listed or (is_series and not is_browsing)):
        return listed or lost
    return frozenset()


def _is_last_word(failed: Attempt, succeeded: Sequence[Attempt], brief: str) -> bool:
    """The run ended on this failure, no call of its kind ever worked, and it was no side errand."""
    if any(other.action == failed.action for other in succeeded):
        return False
    if command_of(failed.call) is not None:
        return not is_reading(failed.call) or any(not is_reading(o.call) for o in succeeded)
    if not is_reading(failed.call) and any(is_writing(other.call) for other in succeeded):
        return True
    # The stems are English ones, so another language's inflection is met by its start.
    asked = terms(brief[:_MAX_TEXT])
    return any(
        name == word or (min(len(name), len(word)) > 3 and name.startswith(word))
        for name in terms(failed.call.name) - _GENERIC
        for word in asked
    )


def _leaves(body: Any) -> Iterator[str]:
    pending = [body]
    while pending:
        value = pending.pop()
        if isinstance(value, Mapping):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif value is not None and not isinstance(value, bool):
            yield str(value)
