"""Splits a handoff into claims, and ties each to the input that supports it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from handspan_evals.evidence.claims.attribution import misattributed
from handspan_evals.evidence.claims.checking import Case, Ruling, unchecked
from handspan_evals.evidence.claims.credit import asks_to_calculate
from handspan_evals.evidence.claims.fields import contradicted_outcomes, contradicted_periods
from handspan_evals.evidence.claims.literals import check_literal, is_serial
from handspan_evals.evidence.claims.moments import check_date, check_time
from handspan_evals.evidence.claims.quantities import QuantityCheck
from handspan_evals.evidence.claims.wording import check_wording
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.mentions import Mention, find_mentions
from handspan_evals.evidence.results import Claim, ClaimKind, Verdict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import excerpt

_INVENTION = Cue(
    r"""propose|design|brainstorm|invent|generate|suggest|plan|outline|compose|come up|write|draft
    create|imagine|estimate|explain|solve|translate""",
    r"entw[ie]rf~|schreib~|erstell~|rédig~|écri~|propos~|redact~|escrib~|escrev~|scriv~|напиши~",
    "写|起草|设计|作成|書いて|작성",
)
_TO_SCHEDULE = re.compile(
    r"(?:lay out|plan|arrange)\b"
    r"|\w+ (?:an?|the) (?:\w+ )?(?:itinerary|timetable|agenda|running order)"
)


def check_claims(
    statement: Statement, mentions: list[Mention], inputs: Inputs, year: int | None = None
) -> list[Claim]:
    """Every claim of a handoff, in order, with its verdict."""
    case = Case(statement, mentions, inputs, year)
    ruled = [(m.kind, m.start, m.end, ruling, is_serial(m)) for m, ruling in _rulings(case)]
    worded = (*check_wording(case), *contradicted_outcomes(case), *contradicted_periods(case))
    ruled += [(w.kind, w.start, w.end, w.ruling, False) for w in worded]
    claims = []
    for kind, start, end, ruling, serial in sorted(ruled, key=lambda item: item[1]):
        if ruling.verdict in (Verdict.UNSUPPORTED, Verdict.CONTRADICTED):
            ruling = _excuse(case, kind, start, ruling, serial) or ruling
        claims.append(
            Claim(
                text=statement.raw[start:end],
                start=start,
                end=end,
                kind=kind,
                sentence=_sentence(statement, start, end),
                verdict=ruling.verdict,
                source=ruling.source,
                note=ruling.note,
            )
        )
    return claims


def check_text(text: str, inputs: Inputs) -> list[Claim]:
    statement = Statement(text)
    return check_claims(statement, find_mentions(statement), inputs)


def _rulings(case: Case) -> Iterator[tuple[Mention, Ruling]]:
    numbers = QuantityCheck(case).check([m for m in case.mentions if m.kind is ClaimKind.NUMBER])
    stated = [m for m, ruling in numbers.items() if ruling.verdict is Verdict.SUPPORTED]
    yield from (numbers | dict(misattributed(case, stated))).items()
    checks: dict[ClaimKind, Callable[[Case, Mention], Ruling | None]]
    checks = {ClaimKind.DATE: check_date, ClaimKind.TIME: check_time}
    ruled: dict[str, Ruling | None] = {}
    for mention in case.mentions:
        if mention.kind is ClaimKind.NUMBER:
            continue
        ruling = ruled.get(mention.token)
        is_literal = mention.kind not in checks
        if ruling is None or (is_literal and ruling.verdict is not Verdict.SUPPORTED):
            ruling = ruled[mention.token] = checks.get(mention.kind, check_literal)(case, mention)
        if ruling is not None:
            yield mention, ruling


def _excuse(case: Case, kind: ClaimKind, start: int, ruling: Ruling, serial: bool) -> Ruling | None:
    statement = case.statement
    if case.inputs.doubt is not None and ruling.verdict is Verdict.UNSUPPORTED:
        return unchecked(case.inputs.doubt)
    if not serial and statement.is_proposal(start):
        return unchecked("a proposal or a supposition")
    brief = statement.context[:200].lower()
    if kind in (ClaimKind.ID, ClaimKind.TIME) and not serial and asks_to_calculate(brief):
        return unchecked("the run was asked to work something out, and it may be the result")
    if kind in (ClaimKind.TIME, ClaimKind.DATE) and _TO_SCHEDULE.match(brief):
        return unchecked("the run was asked to make a schedule")
    if not case.inputs.of(Kind.RESULT) and _INVENTION.search(brief, statement.language):
        return unchecked("the run was asked to make something, not to look it up")
    return None


def _sentence(statement: Statement, start: int, end: int) -> str:
    low, high = statement.sentence_at(start)
    return excerpt(statement.raw[low : max(high, end)], start - low, end - low, 160)
