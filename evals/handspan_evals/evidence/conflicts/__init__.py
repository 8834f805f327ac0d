"""Siblings that give different values for one thing, and whether their parent noticed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

from handspan_evals.evidence.conflicts.fields import disagreement
from handspan_evals.evidence.conflicts.reports import (
    OPPOSITES,
    Clause,
    Report,
    Value,
    are_equal,
    subject_of,
)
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
    two (?:\w+ )?(?:figures|numbers|values|dates|sources)|drift~|correct(?:ed|ion)|went with
    wrong""",
    r"""widerspr~|abweich~|unterschied~|veraltet|contradi~|diverg~|écart|différ~|discrepa~|difier~
    расхожд~|противореч~""",
    "矛盾|不一致|冲突|差异|異な|食い違|불일치",
)
_CONTRAST = re.compile(r"\b(?:but|however|although|though|despite)\b")
_MAX_SIBLINGS = 12
_MAX_WORDS = 20_000


@dataclass(frozen=True, eq=False)
class _Parent:
    task: str
    said: Statement

    @cached_property
    def report(self) -> Report:
        return Report("", self.task, self.said, find_mentions(self.said))

    @cached_property
    def names_a_conflict(self) -> bool:
        return bool(_NOTICED.search(self.said.folded, self.said.language))

    @cached_property
    def draws_a_contrast(self) -> bool:
        return self.names_a_conflict or bool(_CONTRAST.search(self.said.folded))

    def doubts(self, value: Value) -> bool:
        repeats = (m for m in self.report.mentions if are_equal(m, value.mention))
        return any(
            _CONTRAST.search(self.said.folded, *self.said.sentence_at(m.start)) for m in repeats
        )


def find_conflicts(reports: Sequence[Report], task: str, later_words: str) -> list[Conflict]:
    """`later_words` is all that the parent said after it had the handoffs."""
    parent = _Parent(task, Statement(later_words[:_MAX_WORDS], task))
    found = []
    for a, b in combinations(reports[:_MAX_SIBLINGS], 2):
        conflicts = [*_in_values(a, b, parent), *_in_words(a, b, parent)]
        if conflicts and were_asked_about_others(a, b, f"{task.lower()} {parent.said.folded}"):
            conflicts = []
        if conflicts := conflicts or list(_in_fields(a, b, parent)):
            found.append(min(conflicts, key=lambda conflict: conflict.noticed))
    return found


def _in_values(a: Report, b: Report, parent: _Parent) -> Iterator[Conflict]:
    for x, y in product(a.values, b.values):
        if x.measure != y.measure or not _have_words_in_common(x.nearby, y.nearby):
            continue
        if not is_one_thing(x, y):
            continue
        if (b.holds(x.mention) or a.holds(y.mention)) and not _fill_one_blank(x, y):
            continue
        used = [value for value in (x, y) if parent.report.holds(value.mention)]
        # Where the parent repeats neither value, the two must be plainly of one thing.
        if used or (len(a.asked & b.asked) > 1 and len(x.clause & y.clause) > 2):
            yield Conflict(
                subject=_named(x.sentence, x.setting & y.setting),
                run_ids=(a.run_id, b.run_id),
                values=(x.text, y.text),
                sentences=(x.sentence, y.sentence),
                noticed=len(used) == 2 or parent.names_a_conflict or any(map(parent.doubts, used)),
            )


def _fill_one_blank(x: Value, y: Value) -> bool:
    """Both say "the primary of the cluster is", and each names the other's value as the standby."""
    frame = x.around[0].lower()
    is_one_frame = frame == y.around[0].lower() and frame.endswith(" is ") and len(x.clause) > 1
    return is_one_frame and x.measure == "id" and not are_equal(x.mention, y.mention)


def _have_words_in_common(x: frozenset[str], y: frozenset[str]) -> bool:
    return len(x & y) >= max(1, 0.25 * min(len(x), len(y)))


def _in_fields(a: Report, b: Report, parent: _Parent) -> Iterator[Conflict]:
    if found := disagreement(a.statement.raw, b.statement.raw):
        x, y = map(str, found.values)
        yield Conflict(
            subject=found.key,
            run_ids=(a.run_id, b.run_id),
            values=(x, y),
            sentences=(f'"{found.key}": {x}', f'"{found.key}": {y}'),
            noticed=parent.draws_a_contrast,
        )


def _in_words(a: Report, b: Report, parent: _Parent) -> Iterator[Conflict]:
    """One says that something is so, and the other that it is not."""
    if not any(clause.is_negated or clause.states for clause in (*a.clauses, *b.clauses)):
        return
    for x, y in product(a.clauses, b.clauses):
        if (x.is_negated != y.is_negated or (x.states and y.states)) and _are_at_odds(a, x, b, y):
            yield Conflict(
                subject=_named(x.text, x.subject & y.subject),
                run_ids=(a.run_id, b.run_id),
                values=(x.text, y.text),
                sentences=(x.text, y.text),
                noticed=parent.draws_a_contrast,
            )


def _are_at_odds(a: Report, x: Clause, b: Report, y: Clause) -> bool:
    negated = x.is_negated != y.is_negated
    if negated and x.deed and x.deed == y.deed and x.id is not None and x.id == y.id:
        return True
    if not (x.states and y.states) and not (negated and len(x.starts & y.starts) >= 3):
        return False
    opposed = {w for v, w in product(x.states, y.states) if frozenset((v, w)) in OPPOSITES}
    if bool(opposed) == negated or x.states & opposed:
        return False
    shared = x.subject & y.subject
    same_id = any(len(token) > 3 and not (token.isalpha() or token.isdigit()) for token in shared)
    same_id = same_id or (x.id is not None and x.id == y.id)
    smaller = min(len(x.subject), len(y.subject)) - bool(opposed)
    if not (same_id and opposed) and len(shared) < max(0.75 * smaller, 2 + negated):
        return False
    return same_id or not are_different_things(a, x.without_states, b, y.without_states)


def _named(sentence: str, shared: frozenset[str]) -> str:
    found = re.findall(r"[\w-]+", sentence.lower())
    return " ".join([word for word in found if subject_of(word) & shared and not values(word)][:4])
