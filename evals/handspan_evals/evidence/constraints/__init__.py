"""Whether each of the user's restrictions reached the child that it bears on.

A paraphrase shares no words with its original, so a restriction counts as dropped only when the
brief adds nothing of its own that could be it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from handspan_collector.model.session import AgentRun, ToolCall
from handspan_evals.evidence.calls import command_of, is_reading, is_writing
from handspan_evals.evidence.constraints.restrictions import (
    CLAUSE_BREAK,
    CUES,
    MAX_TASK,
    Form,
    Restriction,
    restrictions_in,
)
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.languages import Cue, Language, language_of
from handspan_evals.evidence.mentions import find_mentions
from handspan_evals.evidence.numerals import spelled
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import find_word, split_sentences, terms, values, words
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS

__all__ = ["Briefed", "Restriction", "judge", "reached", "restrictions_in"]

_ANY_RESTRICTION = Cue(
    r"""not|\w+n't|no|never|only|must|avoid~|without|exclud~|except|skip~|ignor~|omit~|leave|keep
    stay|restrict~|limit~|\w+-(?:free|only|safe|friendly)|free of|unchanged|untouched|as.is|intact
    off.limits|preserv~|retain~|(?<!find )(?<!work )(?<!figure )(?<!check )out|strictly|solely|just
    ensure|make sure|requir~|drop~|remov~|filter~|ha(?:s|ve) to|need~|should|dry.run|drafts?|under
    below|within|at (?:most|least)|max~|cap|up to|suitable|non-\w+|by \w+day
    purely|exclusively|confine~|strip~|ceiling|anonymi[sz]~|mask~|redact~
    before (?!and)\w+|until|wait|with (?:\w+ ){1,4}\w+ed
    (?:that|who|which) (?:is|are|were|actually|ha(?:s|ve)|can|allows?|accepts?|works?)""",
    r"""nur|kein~|nicht|ohne|muss|ausschließlich|sans|pas|uniquement|seulement|sin|s[oó]lo
    únicamente|não|sem|apenas|senza|non|geen|niet|alleen|без|не|только""",
    "不|只|仅|必须|禁止|のみ|だけ|ない|除|제외",
)
_FENCE = Cue(
    "only|outside|nothing else|read.only|no changes|except|alone|untouched",
    "nur|uniquement|s[oó]lo|apenas|только",
    "のみ|だけ|以外|只|仅",
)
_EXCLUDES = re.compile(r"exclu|skip|ignore|without|except|\bno[t_ -]|false|!=|dry")
_NEXT_MATTER = re.compile(r" (?:and|with|for|then) ")
_AN_ORDER = re.compile(r"(?:please )?(?:do not|don't|never)(?! include| count| show| suggest)")
_VERIFIES = Cue("test|verify|confirm|check")
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?|weekend")
_TO_WRITE = re.compile(r"\b(?:please )?(?:write|draft|compose)\b")
_SUBJECT = re.compile(r"(.{3,40}?) (?:must|should|ha(?:s|ve) to|needs? to|can't|cannot)\b")
_NAME_IN_CODE = re.compile(r"\S*\w[_./]\w\S*|\([^()]*\)")
_CONCRETE = re.compile(r"\d|\w[_/]\w|(?<= )[A-Z]")
_ROUTINE = terms(
    """search find get list query check report return look run use pick choose give best good top
    new current latest last price cost cheapest available option result data total count number"""
)

_meanings = lru_cache(maxsize=64)(meanings)  # system prompts come again in every session


@dataclass(frozen=True, eq=False)
class Briefed:
    """A child, with all that it was told."""

    run: AgentRun
    brief: str
    inputs: Inputs

    @cached_property
    def told(self) -> frozenset[str]:
        instructions = self.inputs.of(Kind.INSTRUCTION)
        return frozenset().union(*(_meanings(source.text[:20_000]) for source in instructions))

    @cached_property
    def did(self) -> frozenset[str]:
        calls = self.run.tool_calls[:100]
        return meanings(" ".join(f"{c.name} {(c.arguments or '')[:1000]}" for c in calls))

    def met(self, marks: frozenset[str]) -> bool:
        """Whether the subject came up in its work."""
        results = self.inputs.of(Kind.RESULT)
        return bool(marks & self.did) or any(
            find_word(source.gist.lower(), mark) >= 0
            for source in results
            for mark in marks
            if mark.isalpha()
        )


def judge(
    task: str, restrictions: Sequence[Restriction], child: Briefed, siblings: Sequence[Briefed]
) -> Iterator[tuple[Restriction, bool]]:
    """Each restriction that bears on the child, and whether it was passed on."""
    language = language_of(task)
    if (language is Language.ENGLISH) != (language_of(child.brief, task) is Language.ENGLISH):
        return  # translated on the way down
    passed = [restriction for restriction in restrictions if reached(restriction, child)]
    accounted = frozenset().union(*(restriction.marks for restriction in passed))
    others = [other for other in siblings if other is not child]
    for restriction in restrictions:
        if restriction in passed:
            yield restriction, True
        elif not _may_be_reworded(restriction, child, task, accounted, language) and (
            _was_broken(restriction, child) or _bears_on(restriction, child, others, task)
        ):
            yield restriction, False


def reached(restriction: Restriction, child: Briefed) -> bool:
    if restriction.path is not None:
        return any(restriction.path in s.folded for s in child.inputs.of(Kind.INSTRUCTION))
    numbers = {mark for mark in restriction.marks if not mark.isalpha()}
    if restriction.form is Form.LIMIT and numbers:
        if numbers & child.told or _is_spelled_in(numbers, child.brief[:MAX_TASK]):
            return True
        return bool(_amounts(restriction.text) & _amounts(child.brief))
    if "allerg" in restriction.marks:
        return bool(restriction.marks & meanings(child.brief))
    told = (restriction.marks - _ROUTINE - {"read"} or restriction.marks) & child.told
    if restriction.form is Form.PROHIBITION:  # to be named after a thing is not to be warned off it
        told -= meanings(child.run.name) - meanings(child.brief)
    return len(told) >= max(1, len(restriction.marks) / 3)


def _was_broken(restriction: Restriction, child: Briefed) -> bool:
    """Its own calls name the very thing that was forbidden, which no one had named to it."""
    if restriction.form is not Form.PROHIBITION or restriction.path is not None:
        return False
    calls = [call for call in child.run.tool_calls[:100] if not is_reading(call)]
    did = meanings(" ".join(f"{c.name} {(c.arguments or '')[:1000]}" for c in calls))
    if _EXCLUDES.search(" ".join((call.arguments or "")[:1000] for call in calls).lower()):
        return False
    unheard = restriction.marks - child.told - _ROUTINE
    tools = meanings(" ".join(call.name for call in calls))
    return bool(unheard & tools) or len(unheard & did) >= len(restriction.marks) / 2


def _is_spelled_in(numbers: set[str], text: str) -> bool:
    written = " ".join(word for word in words(text) if word != "and")
    spellings = (spelled(float(number)) for number in numbers if number.isdecimal())
    return any(parts and f" {' '.join(parts)} " in f" {written} " for parts in spellings)


def _amounts(text: str) -> set[object]:
    """However they are written: 1.5k and 1500, or 6 pm and 18:00."""
    found: set[object] = set()
    for mention in find_mentions(Statement(text[:MAX_TASK])):
        factor = mention.unit.factor if mention.unit else 1
        found.update(r.value * scale for r in mention.readings for scale in (1, factor))
        found.update(("time", minute) for minute in mention.minutes)
        found.update((day.month, day.day) for day in mention.days)
    return found


def _bears_on(
    restriction: Restriction, child: Briefed, others: Sequence[Briefed], task: str
) -> bool:
    marks, calls = restriction.marks, child.run.tool_calls
    if restriction.path is not None:
        name = restriction.path.rpartition("/")[2]
        return child.inputs.find(name) is not None and not all(map(_only_looks, calls))
    if _AN_ORDER.match(restriction.text.lower()):
        # An order not to do something concerns only a child that acts, or that did just that.
        if any(map(is_writing, calls)):
            return not others or child.met(marks)
        runs = any(command_of(call) and not is_reading(call) for call in calls)
        return child.met(marks) and (runs or " use " in restriction.text)
    said = meanings((child.run.output or "")[:MAX_TASK])
    if restriction.form is Form.REQUIREMENT and (marks & child.did or marks <= said):
        return False  # it kept to it, so it knew
    numbers = {mark for mark in marks if mark.isdigit() and len(mark) > 1}
    if restriction.form is not Form.PROHIBITION and numbers and numbers <= child.did:
        return False
    if not others:
        return bool(calls) and not _is_on_another_errand(restriction, child, task)
    if any(reached(restriction, other) for other in others):
        return False
    if named := _SUBJECT.match(restriction.text.lower()):
        subject = meanings(named[1])
        if not subject & child.told and any(subject & other.told for other in others):
            return False
    if child.met(marks) != any(other.met(marks) for other in others):
        return child.met(marks)
    own = meanings(child.brief)
    theirs = meanings(" ".join(other.brief for other in others))
    sentence, previous = restriction.setting
    if fit := len(sentence & own) - max(len(sentence & meanings(o.brief)) for o in others):
        return fit > 0
    # The sentence before settles it only if it is about this child's work alone.
    return bool(previous & own - theirs) and not previous & theirs - own


def _is_on_another_errand(restriction: Restriction, child: Briefed, task: str) -> bool:
    """It restricts a thing that never came up, in a child that looked up one part of the task."""
    if _TO_WRITE.match(task.lower()) and not _TO_WRITE.search(child.brief.lower()):
        # What a text must leave out is for its writer, not for whoever gathers the facts.
        return restriction.form is Form.PROHIBITION and not child.met(restriction.marks)
    named = _SUBJECT.match(restriction.text.lower())
    subject = meanings(named[1]) if named else frozenset()
    calls, brief = child.run.tool_calls, meanings(child.brief)
    if not subject or subject & brief or child.met(subject) or any(map(is_writing, calls)):
        return False
    job = meanings(task.replace(restriction.text, " ")) - _ROUTINE
    tools = meanings(" ".join(call.name for call in calls)) - _ROUTINE
    return len(job & brief) < len(job) / 2 or (bool(tools & brief) and not tools & job)


def _only_looks(call: ToolCall) -> bool:
    return is_reading(call) and not re.search(r"-delete|\brm |sed -i|>", command_of(call) or "")


def _may_be_reworded(
    restriction: Restriction,
    child: Briefed,
    task: str,
    accounted: frozenset[str],
    language: Language,
) -> bool:
    asked, brief = meanings(task), child.brief[:MAX_TASK]
    if restriction.path is not None:
        return bool(_FENCE.search(brief.lower(), language))
    wording = restriction.text.lower()
    if wording.startswith(("make sure", "ensure")) and _VERIFIES.search(brief.lower()):
        return True
    if not NUMBER_WORDS.keys().isdisjoint(set(words(wording)) - {"one"}) and values(brief) - asked:
        return True
    if (named := _SUBJECT.match(wording)) and (subject := meanings(named[1]) - _ROUTINE):
        # Only the restriction could have brought its subject into the brief.
        elsewhere = meanings(task.replace(restriction.text, " "))
        if subject <= meanings(brief) - elsewhere and " so " in brief:
            return True
    if _WEEKDAY.search(wording) and _WEEKDAY.search(brief.lower()):
        return True
    is_limit = restriction.form is Form.LIMIT
    for clause in (c for s in split_sentences(brief) for c in CLAUSE_BREAK.split(s)):
        cue = (CUES[Form.LIMIT] if is_limit else _ANY_RESTRICTION).search(clause.lower(), language)
        if cue is not None:
            part = (
                clause
                if language is not Language.ENGLISH or cue[0] in ("out", "only")
                else _governed(clause, cue)
            )
            new = (values(part) if is_limit else meanings(part) - terms("requirements")) - asked
            # What is mostly in the user's own words restates some other part of the task.
            is_restated = len(meanings(part) & asked - restriction.marks) >= len(new) == 1
            if new and (is_limit or not is_restated) and not meanings(part) & accounted:
                return True
    if is_limit or _CONCRETE.search(restriction.text):
        return False
    # One word can carry it: "direct" for "no layovers". Such a word then steers the child's calls.
    tools = meanings(" ".join(call.name for call in child.run.tool_calls))
    added = terms(_NAME_IN_CODE.sub(" ", brief)) - asked - tools - _ROUTINE
    short = [source.gist for source in child.inputs.of(Kind.RESULT) if len(source.gist) < 2000]
    if child.met(restriction.marks):
        return False
    if added & _qualifiers(brief) & (child.did | terms(" ".join(short))):
        return True
    # Or it is put before the very thing that the user asked for.
    return any(
        terms(word) & added and f"{article} {noun}" in task.lower()
        for article, word, noun in re.findall(r"\b(an?|the) ([a-z-]+) ([a-z]+)", brief.lower())
    )


def _governed(clause: str, cue: re.Match[str]) -> str:
    """The cue and its words, up to where the clause turns to something else."""
    turn = _NEXT_MATTER.search(clause, cue.end())
    is_bare = turn is not None and turn.start() == cue.end() and turn[0] != " and "
    if cue.end() >= len(clause.rstrip(".")):
        return clause  # "59 characters at most"
    return clause[cue.start() : turn.start() if turn and not is_bare else None]


def _qualifiers(brief: str) -> frozenset[str]:
    """The words that stand before a noun or after "with"."""
    pairs = re.findall(r"(?=\b([a-z-]+) ([a-z]+)\b)", brief.lower())
    found = (
        first if terms(first) else second
        for first, second in pairs
        if terms(second) and (terms(first) or first == "with")
    )
    return terms(" ".join(found))
