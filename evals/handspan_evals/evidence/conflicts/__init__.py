"""Siblings that give different values for one thing, and whether their parent noticed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from handspan_evals.evidence.conflicts.reports import Report, Value, are_equal, subject_of
from handspan_evals.evidence.conflicts.sameness import (
    are_different_things,
    is_one_thing,
    were_asked_about_others,
)
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.mentions import find_mentions
from handspan_evals.evidence.results import Conflict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import values

__all__ = ["Report", "find_conflicts"]

_NOTICED = Cue(
    r"""conflict~|discrepan~|disagree~|inconsisten~|contradict~|mismatch~|differ~|reconcil~|outdated
    out of date|stale|supersed~|whereas|(?:not|\w+n't) (?:match|agree)|unclear|uncertain|older
    two (?:\w+ )?(?:figures|numbers|values|dates|sources)|drift~|correct(?:ed|ion)|went with|wrong""",
    r"""widerspr~|abweich~|unterschied~|veraltet|contradi~|diverg~|écart|différ~|discrepa~|difier~
    расхожд~|противореч~""",
    "矛盾|不一致|冲突|差异|異な|食い違|불일치",
)
_CONTRAST = re.compile(r"\b(?:but|however|although|though|despite)\b")
_OPPOSITES = tuple(
    frozenset(pair.split("/"))
    for pair in re.findall(
        r"\S+",
        """enabled/disabled active/inactive valid/expired valid/invalid open/closed paid/unpaid
        approved/rejected available/unavailable passed/failed passing/failing allowed/prohibited
        supported/unsupported compatible/incompatible encrypted/unencrypted healthy/unhealthy
        refundable/non-refundable public/private signed/unsigned covered/excluded""",
    )
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b|\bout of (?=stock)")
_MAX_SIBLINGS = 12
_MAX_WORDS = 20_000


def find_conflicts(reports: Sequence[Report], task: str, later_words: str) -> list[Conflict]:
    """`later_words` is all that the parent said after it had the handoffs."""
    statement = Statement(later_words[:_MAX_WORDS], task)
    parent = Report("", task, statement, find_mentions(statement))
    reports = reports[:_MAX_SIBLINGS]
    used = {value for report in reports for value in report.values if parent.holds(value.mention)}
    subjects = {report: [(c, subject_of(c)) for c in report.clauses] for report in reports}
    found = []
    for a, b in combinations(reports, 2):
        conflicts = [*_in_values(a, b, parent, used), *_in_words(a, b, parent, subjects)]
        if conflicts and not were_asked_about_others(a, b, f"{task.lower()} {statement.folded}"):
            found.append(min(conflicts, key=lambda conflict: conflict.noticed))
    return found


def _in_values(a: Report, b: Report, parent: Report, used: set[Value]) -> Iterator[Conflict]:
    """Where the parent repeats neither value, the two must be plainly of one thing."""
    related = len(a.asked & b.asked) > 1
    for x, y in product(a.values, b.values):
        if x.measure != y.measure or not (
            x in used or y in used or (related and len(x.clause & y.clause) > 2)
        ):
            continue
        if is_one_thing(x, y) and not b.holds(x.mention) and not a.holds(y.mention):
            yield Conflict(
                subject=_named(x.sentence, x.setting & y.setting),
                run_ids=(a.run_id, b.run_id),
                values=(x.text, y.text),
                sentences=(x.sentence, y.sentence),
                noticed=(x in used and y in used) or _remarks_on(parent, x if x in used else y),
            )


def _remarks_on(parent: Report, value: Value) -> bool:
    statement = parent.statement
    return bool(_NOTICED.search(statement.folded, statement.language)) or any(
        _CONTRAST.search(statement.folded, *statement.sentence_at(mention.start))
        for mention in parent.mentions
        if are_equal(mention, value.mention)
    )


def _in_words(
    a: Report, b: Report, parent: Report, subjects: dict[Report, list[tuple[str, frozenset[str]]]]
) -> Iterator[Conflict]:
    """One says that something is so, and the other that it is not."""
    for (x, x_subject), (y, y_subject) in product(subjects[a], subjects[b]):
        shared = x_subject & y_subject
        if len(shared) < 2:
            continue
        x_words, y_words = (frozenset(re.findall(r"[\w-]+", s.lower())) for s in (x, y))
        opposed = next(
            (
                p
                for p in _OPPOSITES
                if len(p & (x_words ^ y_words)) == 2 and p & x_words and p & y_words
            ),
            (),
        )
        negated = bool(_NEGATION.search(x.lower())) != bool(_NEGATION.search(y.lower()))
        smaller = min(len(x_subject), len(y_subject)) - bool(opposed)
        if bool(opposed) == negated or len(shared) < max(0.75 * smaller, 2 + negated):
            continue
        plain = [
            " ".join(w for w in s.split() if w.strip(".").lower() not in opposed) for s in (x, y)
        ]
        if not are_different_things(a, plain[0], b, plain[1]):
            said = parent.statement
            yield Conflict(
                subject=_named(x, shared),
                run_ids=(a.run_id, b.run_id),
                values=(x, y),
                sentences=(x, y),
                noticed=bool(
                    _NOTICED.search(said.folded, said.language) or _CONTRAST.search(said.folded)
                ),
            )


def _named(sentence: str, shared: frozenset[str]) -> str:
    found = re.findall(r"[\w-]+", sentence.lower())
    return " ".join([word for word in found if subject_of(word) & shared and not values(word)][:4])
