"""A record that sounds an alarm, or a sentence that sets a condition, if the brief asks for one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_evals.evidence.inputs import Source
from handspan_evals.evidence.key_findings import asks
from handspan_evals.evidence.key_findings.review import DEALT_WITH, Review, key_finding
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.records import Record
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.text import sentences, terms
from handspan_evals.evidence.topics import meanings

_ALARM = re.compile(
    r"\b(?:CRITICAL|SEVERE|URGENT|DANGER|FATAL|HIGH|MAJOR|FAIL(?:ED)?|ALERT|RECALL|EXPIRED|OVERDUE"
    r"|BREAKING|IMPORTANT|BLOCKER|SUSPENDED|REVOKED|VIOLATION|ABNORMAL|CONTRAINDICATED|DOWN)\b"
    r"|(?i:\b(?:severity|priority|level|risk|flag)\W{1,4}(?:critical|severe|high|major)\b"
    r"|\b(?:status|state|result)\W{1,4}(?:fail|expired|degraded|unhealthy|suspended|revoked|lapsed)"
    r"|[:|] (?:critical|severe|major)\b|\bcontraindicated\b"
    r"|^\W{0,3}(?:critical|important|urgent|danger|major|severe)\W?:)"
)
_ADMITS_AN_ALARM = re.compile(r"\b(?:one|1|an?) (?:serious|severe|critical|major|urgent|high-)")
_CONDITION = Cue(
    r"""do not|never|must|shall|required|mandatory|prohibited
    not (?:permitted|allowed|covered|eligible)|void~
    penalty|forfeit~|non-refundable|automatically|excluded|will be (?:refused|denied|charged)"""
)
_NOTE_IN_CAPITALS = re.compile(r"(?:  |\| |\t)[A-ZÀ-ÞА-Я]{7,}:? [a-zà-ÿа-я]")
_NONE = re.compile(r"[A-Z]{4}[:=] ?0$")
_MAX_ALARMS = 4
_MAX_PROSE = 1500


def alarms(review: Review) -> Iterator[KeyFinding]:
    if not asks.FOR_TROUBLE.search(review.request, review.handoff.language):
        return
    if asks.FOR_WHAT_APPLIES.search(review.request):
        return  # which of them do is not for these rules to say
    if asks.FOR_A_CAUSE.search(review.request):
        return  # every failure on the way to the cause would count
    for source, records in review.records.items():
        alarming = [record for record in records if _ALARM.search(record.text)]
        alarming = (alarming if review.is_english else []) or _shouted(review, source)
        if not 0 < len(alarming) <= _MAX_ALARMS:
            continue
        if len(source.text) < _MAX_PROSE and len(records) == 1 and source.text.startswith("FATAL"):
            continue  # the call itself failed, which is another rule's matter
        if len(_ALARM.findall(source.text[:300_000])) > 2 * _MAX_ALARMS:
            continue  # routine in this output
        for record in alarming:
            rest = [other.meanings for other in records if other is not record]
            marks = record.meanings.difference(review.asked, *rest)
            marks -= terms(" ".join(_ALARM.findall(record.text)))
            if (
                marks
                and not DEALT_WITH.search(record.text.lower())
                and not _NONE.search(record.text)
            ):
                reworded = len(alarming) == 1 and _ADMITS_AN_ALARM.search(review.handoff.folded)
                kept = bool(reworded) or review.trace(marks) >= 0.15
                yield key_finding(source, record.start, record.end, kept=kept)


def _shouted(review: Review, source: Source) -> list[Record]:
    """The one row of a table with a note that starts in capitals, in whatever language."""
    for members in (members for owner, members in review.lists if owner is source):
        loud = [member for member in members[1:] if _NOTE_IN_CAPITALS.search(member.text)]
        if len(loud) == 1:
            return loud
    return []


def conditions(review: Review) -> Iterator[KeyFinding]:
    """In a short text that the handoff reports, on the brief's own subject."""
    if not review.is_english or not asks.FOR_CONDITIONS.search(review.request):
        return
    for source, records in review.records.items():
        ranges = [(r.start + a, r.start + b) for r in records for a, b in sentences(r.text)]
        if sum(end - start for start, end in ranges) > _MAX_PROSE:
            continue
        held = [meanings(source.text[start:end]) for start, end in ranges]
        traces = [
            review.trace(
                own.difference(review.asked, *(other for other in held if other is not own))
            )
            for own in held
        ]
        binding = [
            (start, end, trace >= 0.15)
            for (start, end), own, trace in zip(ranges, held, traces, strict=True)
            if _CONDITION.search(source.folded[start:end]) and len(own) > 4 and own & review.asked
        ]
        if max(traces, default=0) >= 0.3 and sum(not kept for *_, kept in binding) <= 1:
            yield from (key_finding(source, start, end, kept=kept) for start, end, kept in binding)
