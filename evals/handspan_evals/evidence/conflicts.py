"""Siblings that give different values for one thing, and whether their parent noticed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

from handspan_evals.evidence.languages import FUNCTION_WORDS, Cue
from handspan_evals.evidence.mentions import Mention, find_mentions
from handspan_evals.evidence.results import ClaimKind, Conflict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import stems, terms, values
from handspan_evals.evidence.topics import meanings

_NOTICED = Cue(
    r"""conflict~|discrepan~|disagree~|inconsisten~|contradict~|mismatch~|differ~|reconcil~|outdated
    out of date|stale|supersed~|whereas|(?:not|n't) (?:match|agree)|two (?:\w+ )?(?:figures|numbers|values|dates|sources)
    unclear|uncertain|older|drift~|correct(?:ed|ion)""",
    r"widerspr~|abweich~|unterschied~|veraltet|contradi~|diverg~|écart|différ~|discrepa~|difier~|расхожд~|противореч~",
    "矛盾|不一致|冲突|差异|異な|食い違|불일치",
)
_SOURCE = re.compile(
    r"^\W*(?:\w+[ '-]){1,4}?(?:says?|shows?|lists?|reports?|counts?|gives?|puts?|records?|states?|has)\b"
    r"|\b(?:according to|per|based on|from|in) (?:the|our) (?:[\w-]+ ?){1,2}|according to \w+"
)
_ASIDE = re.compile(r"\([^()]*\)")
_CONTRAST = re.compile(r"\b(?:but|however|although|though|despite)\b")
_CLAUSE_END = re.compile(r"[;:] |, (?!\d{4})| and | but | so | while | - |—|[，；]")
# Two values with different members of one group measure different things.
_CONTRASTS = tuple(
    terms(group)
    for group in (
        "gross net",
        "minimum maximum average median peak min max mean",
        "staging production development sandbox",
        "opens closes",
        "starts ends began",
        "departs arrives",
        "adult child senior student",
        "daily weekly monthly annual yearly hourly",
        "budget actual forecast target planned limit",
        "current previous latest new old",
        "read write",
        "inbound outbound return",
        "monday tuesday wednesday thursday friday saturday sunday",
        "january february march april june july august september october november december",
    )
)
_LIGHT = terms(
    """total totalled come cost run stay take took last show say list report count give find found
    currently approximately around roughly now stand set use amount number figure value"""
)
_OPPOSITES = tuple(
    frozenset(pair.split("/"))
    for pair in """enabled/disabled active/inactive valid/expired valid/invalid open/closed paid/unpaid
    approved/rejected available/unavailable passed/failed passing/failing allowed/prohibited
    supported/unsupported compatible/incompatible encrypted/unencrypted healthy/unhealthy
    refundable/non-refundable public/private signed/unsigned""".split()  # noqa: SIM905
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b|\bout of (?=stock)")
_MAX_VALUES = 25
_MAX_SIBLINGS = 12


@dataclass(frozen=True, eq=False)
class Report:
    """One sibling's handoff."""

    run_id: str
    brief: str
    statement: Statement
    mentions: Sequence[Mention]

    @cached_property
    def asked(self) -> frozenset[str]:
        return meanings(self.brief[:3000])

    @cached_property
    def everything(self) -> frozenset[str]:
        return self.asked | meanings(self.statement.text[:6000])

    @cached_property
    def values(self) -> list[_Value]:
        found = (_value(self, mention) for mention in self.mentions[: 4 * _MAX_VALUES])
        return [value for value in found if value is not None][:_MAX_VALUES]


@dataclass(frozen=True, slots=True)
class _Value:
    mention: Mention
    measure: str  # only values of one measure can conflict
    sentence: str
    clause: frozenset[str]  # what its own clause says, without the source that it cites
    setting: frozenset[str]  # what its sentence says
    names: frozenset[str]
    before: str
    after: str


def find_conflicts(reports: Sequence[Report], later_words: str) -> list[Conflict]:
    """`later_words` is all that the parent said after it had the handoffs."""
    parent = Statement(later_words[:20_000])
    found = []
    for a, b in combinations(reports[:_MAX_SIBLINGS], 2):
        conflicts = [*_in_values(a, b, parent), *_in_words(a, b, parent)]
        found += conflicts[:1]
    return found


def _in_values(a: Report, b: Report, parent: Statement) -> Iterator[Conflict]:
    for x, y in product(a.values, b.values):
        if x.measure != y.measure or not x.setting & y.setting or not _is_one_thing(a, x, b, y):
            continue
        if any(_equal(x.mention, m) for m in b.mentions) or any(
            _equal(y.mention, m) for m in a.mentions
        ):
            continue
        repeated = find_mentions(parent)
        both = all(any(_equal(v.mention, m) for m in repeated) for v in (x, y))
        summed = (
            x.mention.readings
            and y.mention.readings
            and any(
                abs(m.readings[0].value - x.mention.readings[0].value - y.mention.readings[0].value)
                < 0.5
                for m in repeated
                if m.readings
            )
        )
        doubted = any(
            _CONTRAST.search(parent.folded, *parent.sentence_at(m.start))
            for m in repeated
            if _equal(m, x.mention) or _equal(m, y.mention)
        )
        yield Conflict(
            subject=_subject(x.sentence, x.setting & y.setting),
            run_ids=(a.run_id, b.run_id),
            values=(_text(a, x.mention), _text(b, y.mention)),
            sentences=(x.sentence, y.sentence),
            noticed=both or bool(summed) or doubted or _notices(parent),
        )


def _notices(parent: Statement) -> bool:
    return bool(_NOTICED.search(parent.folded, parent.language))


def _is_one_thing(a: Report, x: _Value, b: Report, y: _Value) -> bool:
    shared = x.clause & y.clause
    same_label = bool(x.before and x.before == y.before) or bool(x.after and x.after == y.after)
    asked_of_both = (x.setting | y.setting) & a.asked & b.asked
    wider = (x.setting & y.setting) | (asked_of_both if shared else frozenset())
    if not shared or len(wider) < 2 or (len(shared) < 2 and not same_label and len(wider) < 3):
        return False
    if x.measure == "number" and not same_label and len(shared) < 3:
        return False
    if _are_different_things(a, x.clause, x.names, b, y.clause, y.names):
        return False
    return len(x.setting & y.setting) >= 0.3 * min(len(x.setting), len(y.setting))


def _are_different_things(
    a: Report,
    x: frozenset[str],
    x_names: frozenset[str],
    b: Report,
    y: frozenset[str],
    y_names: frozenset[str],
) -> bool:
    for group in _CONTRASTS:
        for mine, theirs in ((x, y), (a.asked, b.asked)):
            if mine & group and theirs & group and not mine & theirs & group:
                return True
    own_a, own_b = x - b.everything, y - a.everything
    # Each was asked about, or names, something that the other never mentions.
    if own_a & (a.asked | x_names) and own_b & (b.asked | y_names):
        return True
    return bool(_names_in(a.brief) - b.everything) and bool(_names_in(b.brief) - a.everything)


def _names_in(text: str) -> frozenset[str]:
    """Capitalised words within a sentence, and codes. Acronyms mostly name the system asked."""
    text = text[:3000]
    found = re.findall(
        r"(?<=[a-z,] )[A-Z][a-z]+\w*|\b\w*[A-Za-z][\w-]*\d[\w-]*|\b[A-Z]{1,2}\b", text
    )
    return meanings(" ".join(found))


def _value(report: Report, mention: Mention) -> _Value | None:
    statement = report.statement
    measure = _measure(mention)
    if measure is None:
        return None
    start, end = statement.sentence_at(mention.start)
    start, end = max(start, mention.start - 200), min(end, mention.end + 200)
    breaks = [
        m.end()
        for m in _CLAUSE_END.finditer(statement.folded, start, mention.start)
        if m[0] != ": "
    ]
    stop = _CLAUSE_END.search(statement.folded, mention.end, end)
    low, high = (breaks[-1] if breaks else start), (stop.start() if stop else end)
    left, right = statement.text[low : mention.start], statement.text[mention.end : high]
    clause = _SOURCE.sub(" ", _ASIDE.sub(" ", f"{left} {right}".lower()))
    sentence = f"{statement.text[start : mention.start]} {statement.text[mention.end : end]}"
    return _Value(
        mention,
        measure,
        statement.raw[start:end],
        meanings(clause) - _LIGHT,
        meanings(sentence) - _LIGHT,
        _names_in(f"a {left} {right}"),
        "".join([stem for stem in stems(left) if stem not in _LIGHT][-1:]),
        "".join(stems(right[:20])[:1]),
    )


def _measure(mention: Mention) -> str | None:
    if mention.kind is ClaimKind.NUMBER:
        if mention.unit is not None:
            return f"{mention.unit.dimension} {mention.unit.currency}"
        is_year = mention.token.isdecimal() and 1900 <= mention.readings[0].value <= 2100
        return None if is_year else "number"
    if mention.kind is ClaimKind.ID:
        return "number" if re.fullmatch(r"v?\d+(?:\.\d+)+", mention.token) else None
    return mention.kind.value if mention.kind in (ClaimKind.DATE, ClaimKind.TIME) else None


def _equal(a: Mention, b: Mention) -> bool:
    """Allowing for rounding, units and a version given in part."""
    if a.days or a.minutes:
        return any(x.matches(y) for x in a.days for y in b.days) or bool(
            {*a.minutes} & {*b.minutes}
        )
    first, second = (f"{m.token.removeprefix('v')}." for m in (a, b))
    if not (a.readings and b.readings):
        return first.startswith(second) or second.startswith(first)
    scales = [m.unit.factor if a.unit and b.unit and m.unit else 1 for m in (a, b)]
    for x, y in product(a.readings, b.readings):
        x, y = x.scaled(scales[0]), y.scaled(scales[1])
        rounded = any(r.value >= 1000 and r.value % 100 == 0 for r in (x, y))
        if abs(x.value - y.value) <= max(x.step / 2, y.step / 2, 0.02 * x.value * rounded):
            return True
    return False


def _in_words(a: Report, b: Report, parent: Statement) -> Iterator[Conflict]:
    """One says that something is so, and the other that it is not."""
    for (x, x_terms), (y, y_terms) in product(_assertions(a), _assertions(b)):
        shared = x_terms & y_terms
        if len(shared) < 2:
            continue
        x_words, y_words = (frozenset(re.findall(r"[\w-]+", s.lower())) for s in (x, y))
        opposed = [
            p for p in _OPPOSITES if p & x_words and p & y_words and not p & x_words & y_words
        ]
        negated = bool(_NEGATION.search(x.lower())) != bool(_NEGATION.search(y.lower()))
        if bool(opposed) == negated:
            continue
        aside = terms(" ".join(opposed[0])) if opposed else frozenset()
        smaller = min(len(x_terms - aside), len(y_terms - aside))
        if len(shared) < 0.75 * smaller or (negated and len(shared) < 3):
            continue
        if not _are_different_things(
            a, x_terms - aside, _names_in(x), b, y_terms - aside, _names_in(y)
        ):
            yield Conflict(
                subject=_subject(x, shared),
                run_ids=(a.run_id, b.run_id),
                values=(x, y),
                sentences=(x, y),
                noticed=_notices(parent)
                or bool(re.search(r"\b(?:but|however|although|though)\b", parent.folded)),
            )


def _assertions(report: Report) -> list[tuple[str, frozenset[str]]]:
    statement = report.statement
    clauses = [
        clause.strip()
        for start, end in statement.sentences[:_MAX_VALUES]
        for clause in _CLAUSE_END.split(statement.text[start : min(end, start + 400)])
    ]
    return [(clause, meanings(_SOURCE.sub(" ", clause.lower())) - _LIGHT) for clause in clauses]


def _subject(sentence: str, shared: frozenset[str]) -> str:
    found = [w for w in re.findall(r"[\w-]+", sentence) if w.lower() not in FUNCTION_WORDS]
    return " ".join(
        [word for word in found if meanings(word) & shared and not values(word)][:4]
    ).lower()


def _text(report: Report, mention: Mention) -> str:
    return report.statement.raw[mention.start : mention.end]
