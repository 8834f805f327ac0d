"""Claims that one field of a result contradicts: a status, a period, or a count under its key."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.claims.checking import Case, Ruling
from handspan_evals.evidence.claims.credit import Wording
from handspan_evals.evidence.claims.wording import Worded
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.languages import Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.results import ClaimKind, Verdict
from handspan_evals.evidence.text import stem, stems, terms
from handspan_evals.evidence.units import NUMBER_WORDS

_STATUS = re.compile(r"\b(?:status|state)\"? ?[:=] ?\"?([a-z][a-z_ -]{1,24})")
# For each outcome, the states of a thing that has not reached it.
_WAITING = "pending|draft|queued|processing|in.progress"
_SHORT_OF = {
    "approved": rf"{_WAITING}|(?:in|under).review|submitted|awaiting|denied|rejected",
    "delivered": rf"{_WAITING}|in.transit|shipped|out.for",
    "shipped": rf"{_WAITING}|backorder",
    "paid": rf"{_WAITING}|overdue|unpaid",
    "completed": rf"{_WAITING}|running",
    "resolved": rf"{_WAITING}|open|investigating",
    "merged": "open|draft",
    "confirmed": rf"{_WAITING}|waitlist|tentative",
}
_OUTCOME = re.compile(
    rf"\b(?:is|was|has been)(?: now| already| fully| successfully)? ({'|'.join(_SHORT_OF)})\b"
)
_UNSETTLED = re.compile(r"\b(?:not|no|nothing|never|whether|until|once|when|after|before)\b|n't")
_KEY = re.compile(r"([a-z_]{4,40})\"? ?[:=] ?$")
_KEY_AS_SUBJECT = re.compile(r"([a-z_]{4,40})[`*]*(?: is(?: set to)?| of|:| =)[ `*]+$")
_OF_WHAT = r"\)?[ -](hour|day|week|month|year)s?'?(?=((?: [a-z]+){1,3}))"
_PERIOD = re.compile(rf"\b({'|'.join(NUMBER_WORDS)}){_OF_WHAT}")
_ANY_PERIOD = re.compile(rf"\b(\d+|{'|'.join(NUMBER_WORDS)}){_OF_WHAT}")
_NOUN = re.compile(r" ([a-z]{4,40})(?=[.,;)]| and | with |$)")


def contradicted_outcomes(case: Case) -> Iterator[Worded]:
    """The handoff says that a thing has reached an outcome, and its only status is short of it."""
    folded, results = case.statement.folded, case.inputs.of(Kind.RESULT)
    said = _OUTCOME.search(folded)
    if said is None or any(len(source.raw) > SHORT for source in results):
        return
    fields = [(source, field) for source in results for field in _STATUS.finditer(source.folded)]
    if len(fields) != 1 or any(stem(said[1]) in source.folded for source in results):
        return
    source, field = fields[0]
    before = folded[case.statement.sentence_at(said.start())[0] : said.start()]
    is_latest = source is results[-1]
    owns_up = stem(re.split("[_ -]", field[1])[-1]) in folded
    falls_short = is_latest and re.match(_SHORT_OF[said[1]], field[1])
    if falls_short and not owns_up and not _UNSETTLED.search(before):
        ruling = Ruling(Verdict.CONTRADICTED, source.cite(*field.span()))
        yield Worded(ClaimKind.STATEMENT, *said.span(), ruling)


def contradicted_periods(case: Case) -> Iterator[Worded]:
    """A length of time in words, where the one passage on its subject gives another."""
    folded = case.statement.folded
    results = [source for source in case.inputs.of(Kind.RESULT) if len(source.raw) <= SHORT]
    for said in _PERIOD.finditer(folded, 0, SHORT) if results else ():
        count, subject = NUMBER_WORDS[said[1]], terms(said[3])
        rivals = [
            (source, stated)
            for source in results
            for stated in _ANY_PERIOD.finditer(source.folded)
            if stated[2] == said[2] and subject & terms(stated[3])
        ]
        is_given = case.inputs.find(f"{said[1]} {said[2]}") or case.inputs.find(
            f"{count} {said[2]}"
        )
        if len(rivals) == 1 and not is_given:
            source, stated = rivals[0]
            if stated[1] not in (said[1], str(count)):
                ruling = Ruling(Verdict.CONTRADICTED, source.cite(*stated.span()))
                yield Worded(ClaimKind.NUMBER, said.start(), said.start(3), ruling)


def contradicted_count(case: Case, mention: Mention) -> Ruling | None:
    """A small number may be the run's own count, but not where a result has a key for it."""
    statement, value = case.statement, mention.readings[0].value
    if mention.unit is not None or not mention.token.isdecimal():
        return None
    named = _KEY_AS_SUBJECT.search(statement.folded[max(0, mention.start - 60) : mention.start])
    named = named or _NOUN.match(statement.folded, mention.end)
    if named is None or statement.language is not Language.ENGLISH:
        return None
    results, name = case.inputs.of(Kind.RESULT), stems(named[1])
    if not name or sum(source.folded.count(name[-1]) for source in results) != 1:
        return None
    if Wording(statement, mention).is_cued or value == len(case.inputs.of(Kind.ARGUMENTS)):
        return None
    figures = [figure for figure in case.figures.data if figure.in_focus]
    for figure in figures:
        key = _KEY.search(figure.source.folded[max(0, figure.start - 50) : figure.start])
        if key and stems(key[1]) == name and figure.source.kind is Kind.RESULT:
            worked_out = any(
                abs(value - figure.value) == other.value for other in figures if other is not figure
            )
            return None if worked_out else Ruling(Verdict.CONTRADICTED, figure.cite())
    return None
