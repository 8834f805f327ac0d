"""The signs that a clause restricts the work, bears on a child, and was not put in other words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from handspan_evals.evidence.calls import is_reading
from handspan_evals.evidence.constraints.briefed import ROUTINE, Briefed, reached
from handspan_evals.evidence.constraints.restrictions import (
    CLAUSE_BREAK,
    CUES,
    MAX_TASK,
    Form,
    Restriction,
)
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.languages import Cue, Language, language_of
from handspan_evals.evidence.text import split_sentences, starts_of, terms, values, words
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS
from handspan_evals.evidence.weighing import Signs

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
_EXCLUDES = re.compile(r"exclu|skip|ignore|without|except|\bno[t_ -]|false|!=|dry")
_NEXT_MATTER = re.compile(r" (?:and|with|for|then) ")
_VERIFIES = Cue("test|verify|confirm|check")
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?|weekend")
_TO_WRITE = re.compile(r"\b(?:please )?(?:write|draft|compose)\b")
_SUBJECT = re.compile(r"(.{3,40}?) (?:must|should|ha(?:s|ve) to|needs? to|can't|cannot)\b")
_NAME_IN_CODE = re.compile(r"\S*\w[_./]\w\S*|\([^()]*\)")
_CONCRETE = re.compile(r"\d|\w[_/]\w|(?<= )[A-Z]")
_STRICT = Cue(r"must|ha(?:s|ve) to|needs? to|only|never|essential|strictly")
_OF_THE_USER = re.compile(r"(?:i|my|we|our|she|he|they)\b")
_OF_THE_PAST = Cue(r"was|were|did|didn't|had|got|been|last time|used to|keeps? \w+ing")
_SPEAKS_TO_THE_LEAD = Cue("me|your|you can|i (?:don't|do not) (?:need|care|mind)|i (?:only|just)")
_A_PUZZLE = Cue(
    r"why|what(?:'s| is) (?:going on|wrong|happening)|take a look|what (?:changed|happened)|cause~",
    "warum|pourquoi|por qué|qué pasa|por que|perché|почему",
    "为什么|なぜ|原因|왜",
)
_AN_ENQUIRY = re.compile(
    r"(?:check|look|read|report|list|get|count|work out|find (?:out|wh|the|how)|summari|wh|how)"
)
_WHAT_TO_REPORT = re.compile(
    r"(?:^|,? and |, |; )(?:then )?(?:report|return|give|tell|list|say|recommend|summari[sz]e|run"
    r"|measure|confirm|rank|show|quote|note|check|test|pick|total)\b"
)
_RULE = "dropped-constraint"
_MAX_RESULTS = 10
_SHORT_RESULT = 2000


class Briefing:
    """One child's brief, beside the user's task and the briefs of its siblings."""

    def __init__(
        self,
        task: str,
        restrictions: Sequence[Restriction],
        child: Briefed,
        siblings: Sequence[Briefed],
    ) -> None:
        self._task, self._child, self._brief = task, child, child.brief[:MAX_TASK]
        self._others = [other for other in siblings if other is not child]
        self._language = language_of(task)
        self._asked = meanings(task)
        self.passed = [each for each in restrictions if reached(each, child)]
        self._missing = [each for each in restrictions if each not in self.passed]

    @cached_property
    def suspicions(self) -> dict[Restriction, Signs]:
        return {
            each: self._restricts(each) | self._bears(each) | self._is_absent(each)
            for each in self._missing
            if each.is_plain or self._may_restrict(each)
        }

    def _share_of_the_request(self, restriction: Restriction) -> float:
        request = restriction.setting[not restriction.opens_the_task]
        return len(request & self._child.told) / max(1, len(request))

    def _may_restrict(self, clause: Restriction) -> bool:
        """With no cue. Beside a clause that has one it is the reason, unless both are in a list."""
        if clause.opens_the_task and clause.opens_its_sentence:
            return clause.form is not None
        beside = [
            each for each in (*self.passed, *self._missing) if each.sentence == clause.sentence
        ]
        return len(beside) > 2 or not any(each.is_plain for each in beside)

    def _restricts(self, restriction: Restriction) -> Signs:
        wording, form = restriction.text.lower(), restriction.form
        listed = [other for other in self.passed if other.sentence == restriction.sentence]
        in_favour = {
            "a word that restricts": form is not None,
            "a plain restriction": restriction.is_plain,
            "an exclusion": form is Form.EXCLUSION,
            "a limit": form is Form.LIMIT,
            "a strict word": bool(_STRICT.search(wording)),
            "a value": not all(map(str.isalpha, restriction.marks)),
            "a path": restriction.path is not None,
            "after the request": not restriction.opens_the_task,
            "the point of its sentence": restriction.sentence.find(f" so {restriction.text}") > 0,
            "a reason follows": restriction.opens_its_sentence
            and not (restriction.ends_its_sentence or restriction.opens_the_task),
            "listed with others that were passed on": not restriction.opens_the_task
            and len(listed) > 1,
        }
        against = {
            "quoted": restriction.is_quoted,
            "about the user": bool(_OF_THE_USER.match(wording)),
            "about the past": bool(_OF_THE_PAST.search(wording)),
            "about the lead's reply": bool(_SPEAKS_TO_THE_LEAD.search(wording)),
            "the task is a puzzle": bool(_A_PUZZLE.search(self._task.lower(), self._language)),
            "the task ends with a question": self._task.rstrip().endswith(("?", "？")),
            "the task has a question": "?" in self._task,
            "before the question": "?" in self._task.partition(restriction.text)[2],
        }
        return Signs(_RULE, in_favour, against)

    def _bears(self, restriction: Restriction) -> Signs:
        child, others, marks = self._child, self._others, restriction.marks
        bans = restriction.form is Form.PROHIBITION
        came_up, said, acts = child.met(marks), child.said, child.acts
        named = _SUBJECT.match(restriction.text.lower())
        subject = meanings(named[1]) - ROUTINE if named else frozenset()
        fit = self._fit(marks | restriction.setting[0]) or self._fit(restriction.setting[1])
        numbers = {mark for mark in marks if mark.isdigit() and len(mark) > 1}
        in_favour = {
            "an only child": not others,
            "the one child that changed things": acts
            and bool(others)
            and not any(other.acts for other in others),
            "its subject came up in the work": came_up,
            "the child did the very thing": _was_broken(restriction, child),
            "the handoff names the banned thing": bans and bool(marks & said),
            "the brief is the user's request": self._share_of_the_request(restriction),
            "it alone was left out": sum(each.is_plain for each in self._missing) == 1,
        }
        against = {
            "the child only looks things up": bool(_AN_ENQUIRY.match(self._brief.lower())),
            "an order not to act, and the child did not act": bans
            and not (acts or came_up or values(restriction.text)),
            "the child kept to it": not bans and bool(marks & child.did or marks <= said),
            "the child used its number": not bans and bool(numbers) and numbers <= child.did,
            "a sibling was told": any(reached(restriction, other) for other in others),
            "closer to a sibling's brief": fit < 0,
            "its subject came up in a sibling's work alone": not came_up
            and any(other.met(marks) for other in others),
            "its subject is not in the brief": bool(subject) and not subject & child.told,
            "it is for the writer, and this child gathers facts": bool(
                _TO_WRITE.search(self._task.lower()) and not _TO_WRITE.search(self._brief.lower())
            ),
        }
        return Signs(_RULE, in_favour, against)

    def _is_absent(self, restriction: Restriction) -> Signs:
        child, marks, wording = self._child, restriction.marks, restriction.text.lower()
        brief, is_limit = self._brief.lower(), restriction.form is Form.LIMIT
        heard = starts_of(marks - ROUTINE) & starts_of(child.told)
        has_a_number = not all(map(str.isalpha, marks)) or not NUMBER_WORDS.keys().isdisjoint(
            set(words(wording)) - {"one"}
        )
        reason = restriction.setting[0] - meanings(restriction.text) - ROUTINE
        is_concrete = is_limit or bool(_CONCRETE.search(restriction.text))
        in_favour = {"too concrete for other words": is_concrete}
        if restriction.path is not None:
            return Signs(_RULE, in_favour)
        against = {
            "some of its words are in the brief": min(1, 2 * len(heard) / len(marks)),
            "the brief adds a word to the request": bool(self._in_the_request),
            "the brief adds words to the request": min(1, len(self._in_the_request) / 4),
            "the brief adds words that a result has": min(1, len(self._in_results) / 2),
            "the brief adds a restriction": bool(self._own_restrictions),
            "the brief adds a strict one": any(self._own_restrictions),
            "the brief adds a limit": is_limit and self._adds_a_limit,
            "the brief adds a number, and it has one": has_a_number and self._adds_a_number,
            "the brief qualifies the user's own noun": self._qualifies_the_request,
            "both name a day": bool(_WEEKDAY.search(wording) and _WEEKDAY.search(brief)),
            "the brief asks to verify it": wording.startswith(("make sure", "ensure"))
            and bool(_VERIFIES.search(brief)),
            "the rest of its sentence was passed on": not restriction.opens_the_task
            and len(reason & child.told) / max(1, len(reason)),
        }
        return Signs(_RULE, in_favour, against)

    def _fit(self, setting: frozenset[str]) -> int:
        rivals = (len(setting & other.asked) for other in self._others)
        return len(setting & self._child.asked) - max(rivals) if self._others else 0

    @cached_property
    def _added(self) -> frozenset[str]:
        """The words of the brief that are neither the user's nor a tool's name."""
        tools = meanings(" ".join(call.name for call in self._child.run.tool_calls))
        return terms(_NAME_IN_CODE.sub(" ", self._brief)) - self._asked - tools - ROUTINE

    @cached_property
    def _in_the_request(self) -> frozenset[str]:
        """Added, and not in the part that says what to report."""
        # The first verb is the request, even if it is "list" or "report".
        parts = split_sentences(f"To {self._brief}")
        return self._added & terms(" ".join(_WHAT_TO_REPORT.split(s.lower())[0] for s in parts))

    @cached_property
    def _in_results(self) -> frozenset[str]:
        results = self._child.inputs.of(Kind.RESULT)[-_MAX_RESULTS:] if self._in_the_request else ()
        seen = " ".join(source.gist for source in results if len(source.gist) < _SHORT_RESULT)
        return self._in_the_request & terms(seen)

    @cached_property
    def _adds_a_number(self) -> bool:
        return any(value[0].isdigit() for value in values(self._brief) - self._asked)

    @cached_property
    def _adds_a_limit(self) -> bool:
        found = CUES[Form.LIMIT].search(self._brief.lower(), self._language)
        return found is not None and self._adds_a_number

    @cached_property
    def _own_restrictions(self) -> list[bool]:
        """For each that is not the user's, whether its cue is one that a user's would have."""
        accounted = frozenset().union(*(each.marks for each in self.passed if each.is_plain))
        found = []
        for clause in (c for s in split_sentences(self._brief) for c in CLAUSE_BREAK.split(s)):
            folded = clause.lower()
            if cue := _ANY_RESTRICTION.search(folded, self._language):
                is_whole = self._language is not Language.ENGLISH or cue[0] in ("out", "only")
                part = meanings(clause if is_whole else _governed(clause, cue))
                new = part - self._asked - terms("requirements")
                # What is mostly in the user's own words restates some other part of the task.
                if new and not len(part & self._asked) >= len(new) == 1 and not part & accounted:
                    strict = (CUES[form] for form in Form if form is not Form.LIMIT)
                    found.append(any(each.search(folded, self._language) for each in strict))
        return found

    @cached_property
    def _qualifies_the_request(self) -> bool:
        task = self._task.lower()
        phrases = re.findall(r"\b(an?|the) ([a-z-]+) ([a-z]+)", self._brief.lower())
        return any(
            terms(word) & self._added and f"{article} {noun}" in task
            for article, word, noun in phrases
        )


def _was_broken(restriction: Restriction, child: Briefed) -> bool:
    """Its own calls name the very thing that was forbidden, which no one had named to it."""
    if restriction.form is not Form.PROHIBITION or restriction.path is not None:
        return False
    calls = [call for call in child.run.tool_calls[:100] if not is_reading(call)]
    did = meanings(" ".join(f"{c.name} {(c.arguments or '')[:1000]}" for c in calls))
    if _EXCLUDES.search(" ".join((call.arguments or "")[:1000] for call in calls).lower()):
        return False
    unheard = restriction.marks - child.told - ROUTINE
    tools = meanings(" ".join(call.name for call in calls))
    return bool(unheard & tools) or len(unheard & did) >= len(restriction.marks) / 2


def _governed(clause: str, cue: re.Match[str]) -> str:
    """The cue and its words, up to where the clause turns to something else."""
    turn = _NEXT_MATTER.search(clause, cue.end())
    is_bare = turn is not None and turn.start() == cue.end() and turn[0] != " and "
    if cue.end() >= len(clause.rstrip(".")):
        return clause  # "59 characters at most"
    return clause[cue.start() : turn.start() if turn and not is_bare else None]
