"""What a child was told, and whether a restriction is in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

from handspan_collector.model.session import AgentRun
from handspan_evals.evidence.calls import is_writing
from handspan_evals.evidence.constraints.restrictions import MAX_TASK, Form, Restriction
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.mentions import find_mentions
from handspan_evals.evidence.numerals import spelled
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import find_word, terms, words
from handspan_evals.evidence.topics import meanings

ROUTINE = terms(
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

    @cached_property
    def asked(self) -> frozenset[str]:
        return meanings(self.brief[:MAX_TASK])

    @cached_property
    def said(self) -> frozenset[str]:
        return meanings((self.run.output or "")[:MAX_TASK])

    @cached_property
    def acts(self) -> bool:
        return any(map(is_writing, self.run.tool_calls))

    def met(self, marks: frozenset[str]) -> bool:
        """Whether the subject came up in its work."""
        named = filter(str.isalpha, marks)
        return any(find_word(self._seen, word) >= 0 for word in named) or bool(marks & self.did)

    @cached_property
    def _seen(self) -> str:
        return "\n".join(source.gist for source in self.inputs.of(Kind.RESULT)).lower()


def reached(restriction: Restriction, child: Briefed) -> bool:
    if restriction.path is not None:
        return any(restriction.path in s.folded for s in child.inputs.of(Kind.INSTRUCTION))
    numbers = {mark for mark in restriction.marks if not mark.isalpha()}
    if restriction.form is Form.LIMIT and numbers:
        if numbers & child.told or _is_spelled_in(numbers, child.brief[:MAX_TASK]):
            return True
        return bool(_amounts(restriction.text) & _amounts(child.brief))
    told = (restriction.marks - ROUTINE - {"read"} or restriction.marks) & child.told
    if restriction.form is Form.PROHIBITION:  # to be named after a thing is not to be warned off it
        told -= meanings(child.run.name) - meanings(child.brief)
    return len(told) >= max(1, len(restriction.marks) / 2)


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
