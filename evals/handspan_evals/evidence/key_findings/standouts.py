"""The handoff tells of a result, but not of the one piece of it that stands out."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handspan_evals.evidence.calls import names_a_write
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.key_findings import asks
from handspan_evals.evidence.key_findings.bad_news import bad_news
from handspan_evals.evidence.key_findings.pieces import Coverage, Piece, coverage_by_tool
from handspan_evals.evidence.key_findings.review import DEALT_WITH, Review, key_finding, starts_of
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.records import figures_in
from handspan_evals.evidence.results import KeyFinding
from handspan_evals.evidence.text import terms
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS

_MONEY = re.compile(r"[$€£¥] ?[1-9]|\b(?:usd|eur|gbp|chf) ?[1-9]|\d ?(?:€|usd|eur|gbp|chf)")
_FLAG = re.compile(r'([a-z_]{3,40})"? ?[:=] ?"?(true|false|yes|no)\b')
_LABELLED = re.compile(r'\W{0,3}([a-z][a-z_ ]{2,40})"? ?[:=] ?\W{0,2}\d')
_AMOUNT_IN_WORDS = re.compile(
    rf"\b(?:{'|'.join(NUMBER_WORDS)}|half|\w*day|an? (?:hour|week|month|year|minute))\b"
)
_SYMPTOMS = starts_of(terms("fail failure crash terminated broken fatal unhealthy rejected denied"))
_REASON = re.compile(r'\W{0,3}[a-z_ ]{0,30}(?:reason|cause)"? ?[:=]')
_PHRASE = 4  # words that carry meaning
_OUTSIZED = 2  # times the next largest


def standouts(review: Review) -> Iterator[KeyFinding]:
    if any(names_a_write(call.label) for call in review.inputs.of(Kind.ARGUMENTS)):
        return  # what it found may since have been put right
    signs = (
        _is_bad_news,
        _is_the_cause,
        _is_a_twin,
        _is_the_exception,
        _is_outsized,
        _is_the_least,
        _is_a_named_row,
        _is_asked_for,
        _is_on_the_subject,
        _is_a_charge,
    )
    results = coverage_by_tool(review)
    for coverage in results if any(coverage.told for coverage in results) else ():
        for sign in signs if coverage.untold else ():
            found = [piece for piece in coverage.untold if sign(review, coverage, piece)]
            if 0 < len(found) <= max(1, len(coverage.told)):
                for piece in (*found, *coverage.told):
                    yield key_finding(piece.source, piece.start, piece.end, kept=piece not in found)
                break


def _is_bad_news(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """The brief inquires, and the handoff gives the harmless pieces only."""
    if not review.is_english or not (words := bad_news(piece.folded)):
        return False
    request, asked = review.request, starts_of(review.asked)
    news = starts_of(words) - review.said_starts - starts_of(review.used - review.asked)
    if asks.FOR_A_CAUSE.search(request):
        if asks.GIVES_A_CAUSE.search(review.handoff.folded):
            return False  # the other faults may be its symptoms
        news -= _SYMPTOMS | asked  # what is to be explained is no news
    if not news:
        return False
    if news & asked:
        return True
    narrowing = (asks.FOR_THE_GOOD, asks.FOR_A_CHOICE, asks.FOR_WHAT_APPLIES)
    if any(cue.search(request) for cue in narrowing):
        return False
    if bad_news(review.handoff.folded) - review.asked or "theme" in request:
        return False  # it may be this, in other words
    cues = (asks.FOR_TROUBLE, asks.FOR_CONDITIONS, asks.FOR_AN_INQUIRY)
    return any(cue.search(request) for cue in cues)


def _is_the_cause(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """The brief asks why, and a field gives the reason in a phrase."""
    return bool(
        review.is_english
        and _REASON.match(piece.folded)
        and len(coverage.own[piece]) >= _PHRASE
        and asks.FOR_A_CAUSE.search(review.request)
    )


def _is_a_twin(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """It has what sets the told rows apart from the rest, and the brief wants them all."""
    rows = coverage.beside(piece)
    told = [row for row in rows if row in coverage.told]
    rest = [row for row in rows if row not in told]
    if not piece.is_a_row or not told or not _wants_all(review, piece):
        return False
    shared = frozenset.intersection(*map(_traits, told))
    if not rest:
        is_alike = len(told) > 2 and shared <= _traits(piece)
        is_over = DEALT_WITH.search(piece.folded)
        return bool(is_alike and not is_over and asks.FOR_EVERY_ONE.search(review.request))
    chosen_by = {t for t in shared if not all(t in _traits(row) for row in (piece, *rest))}
    named = {trait for trait in chosen_by if meanings(trait) & review.asked}
    if len(told) == 1:  # any word of one row may be chance, so only a flag or a fault counts
        faults = bad_news(piece.folded)
        chosen_by = named
        named = {trait for trait in named if trait in faults or trait.endswith(("=true", "=yes"))}
    return bool(named) and chosen_by <= _traits(piece)


def _is_the_exception(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """All other rows are told and agree in what this one does not, and the brief names that."""
    rows = coverage.beside(piece)
    if len(rows) < 2 or not all(row in coverage.told for row in rows):
        return False
    usual, traits = frozenset.intersection(*map(_traits, rows)), _traits(piece)
    peculiar = traits.difference(*map(_traits, rows))
    unsaid = starts_of(filter(str.isalpha, peculiar)) - review.said_starts
    raised = meanings(" ".join(t for t in peculiar if t.endswith(("=true", "=yes"))))
    named = (unsaid | starts_of(raised)) & starts_of(review.asked - review.used)
    return bool(usual - traits and named)


def _is_outsized(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """Every smaller row is told, where the brief wants each of them or what drove a change."""
    rows, request = coverage.beside(piece), review.request
    wants_the_largest = asks.FOR_THE_LARGEST.search(request)
    if len(rows) < 2 or sum(row in coverage.untold for row in rows) > bool(wants_the_largest):
        return False
    wants_each = asks.FOR_ALL.search(request) and not asks.FOR_THE_GOOD.search(request)
    if not (wants_each or asks.FOR_A_CAUSE.search(request)):
        return False
    if asks.AT_MOST.search(request) or asks.SOME_RANGE.search(request):
        return False
    return _dwarfs(piece, rows) and not asks.AND_MORE.search(review.handoff.folded)


def _is_the_least(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """The brief wants the cheapest, and it differs from the told rows in name and price alone."""
    rows = coverage.beside(piece)
    if len(rows) < 2 or not asks.FOR_THE_LEAST.search(review.request):
        return False
    own, others = figures_in(piece.text), [figures_in(row.text) for row in rows]
    if not own or not all(f and f[:-1] == own[:-1] and f[-1] > own[-1] for f in others):
        return False
    peculiar = _traits(piece) - frozenset.intersection(*map(_traits, rows))
    names = meanings(" ".join(re.findall(r"[A-Z][a-z]+", piece.text)))
    return peculiar <= names and all(row in coverage.told for row in rows)


def _is_a_named_row(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """The brief names it beside the told rows, whose figures are far smaller."""
    rows = coverage.beside(piece)
    if not rows or not piece.is_a_row or asks.FOR_A_CHOICE.search(review.request):
        return False
    if any(row not in coverage.told for row in rows) or asks.SWEEPING.search(review.handoff.folded):
        return False
    if not all(coverage.own[row] & review.asked for row in (piece, *rows)):
        return False
    return _dwarfs(piece, rows)


def _dwarfs(piece: Piece, rows: list[Piece]) -> bool:
    own, others = figures_in(piece.text), [figures_in(row.text) for row in rows]
    return bool(own) and all(f and own[-1] >= _OUTSIZED * max(1, f[-1]) for f in others)


def _is_asked_for(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """It has a value under a word of the brief's, and the handoff has none that could be it."""
    own = coverage.own[piece]
    if not review.is_english or all(map(str.isalpha, own)):
        return False
    if review.unanswered.isdisjoint(starts_of(filter(str.isalpha, own))):
        return False
    if field := _LABELLED.match(piece.folded):
        if not starts_of(meanings(field[1])) <= review.unanswered:
            return False
    elif piece.shape != "sentence" or any(told.meanings & review.asked for told in coverage.told):
        return False
    known = review.asked.union(*(told.meanings for told in coverage.told))
    has_other_values = not all(map(str.isalpha, review.said - known))
    return not has_other_values and not _AMOUNT_IN_WORDS.search(review.handoff.folded)


def _is_on_the_subject(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """The brief wants all, and this sentence alone has several words of it that went unanswered."""
    unsaid = review.unanswered
    words = starts_of(filter(str.isalpha, coverage.own[piece]))
    is_prose = not piece.is_a_row and piece.shape != "location" and len(words - unsaid) >= _PHRASE
    if not review.is_english or not is_prose or piece is coverage.pieces[0]:
        return False  # an introduction names the subject too
    return len(words & unsaid) >= 2 and _wants_all(review, piece)


def _is_a_charge(review: Review, coverage: Coverage, piece: Piece) -> bool:
    """The brief wants every charge, the handoff gives some, and this sentence names another."""
    texts = (review.request, piece.folded)
    return (
        all(map(asks.FOR_CHARGES.search, texts))
        and all(map(_MONEY.search, (piece.folded, review.handoff.folded)))
        and not piece.is_a_row
        and _wants_all(review, piece)
    )


def _wants_all(review: Review, piece: Piece) -> bool:
    request = review.request
    narrowing: list[Cue | re.Pattern[str]] = [
        asks.FOR_SOME,
        asks.AT_LEAST,
        asks.AT_MOST,
    ]
    narrowing += [asks.SOME_RANGE] if figures_in(piece.text) else []
    return bool(
        asks.FOR_ALL.search(request, review.handoff.language)
        and not any(cue.search(request) for cue in narrowing)
        and not asks.AND_MORE.search(review.handoff.folded)
    )


def _traits(piece: Piece) -> frozenset[str]:
    """Its words, and its flags as `key=value`."""
    flags = {f"{key}={value}" for key, value in _FLAG.findall(piece.folded)}
    return frozenset(flags.union(filter(str.isalpha, piece.meanings)))
