"""The user's restrictions, and whether each reached the child that it bears on.

A paraphrase shares no words with its original, so a restriction counts as dropped only when the
brief has no restriction of its own that could be it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from handspan_collector.model.session import AgentRun
from handspan_evals.evidence.failures.signs import is_writing
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.languages import Cue, Language, language_of
from handspan_evals.evidence.text import find_word, readable, split_sentences, terms, values
from handspan_evals.evidence.topics import meanings

_PROHIBITION = Cue(
    r"""do not|don't|never|must(?: not|n't)|should(?: not|n't)|(?:can't|cannot) (?:be|have|eat|do|use|take|go|exceed)
    avoid|without|no(?! (?:idea|one|longer|rush|hurry|need|problem|more|later|earlier|less))|nothing
    hands off|stay (?:out|away|off)""",
    r"keine?[nmrs]?|nicht|ohne|niemals|sans|pas de|ne \w+ pas|jamais|sin|nunca|não|sem|senza|geen|zonder|без|не",
    "不要|不得|禁止|不能|ないで|なし|하지 마",
)
_EXCLUSION = Cue(
    r"exclud~|leave (?:\w+ ){0,3}out|leaving out|except|skip|ignor~|omit~|other than|filter out|not (?:counting|including)|allerg~",
    r"außer|ausgenommen|sauf|hors|exclu~|excepto|exceto|tranne|behalve|кроме|исключ~",
    "除了|排除|除く|除外|以外|제외",
)
_LIMIT = Cue(
    r"""under|below|at (?:most|least)|(?:no|not) (?:more|later|earlier|less) than|max(?:imum)?|minimum
    budget|up to|within|cap(?:ped)?|less than|limit|tops|before|by|deadline|or (?:less|under|newer|later)""",
    r"höchstens|maximal|unter|spätestens|moins de|au plus|máximo|menos de|massimo|максимум|не более|до",
    "以内|以下|不超过|最多|预算|まで|予算|이하|이내",
)
_REQUIREMENT = Cue(
    r"""only|must|ha(?:s|ve) to|needs? to (?:be|have|stay|work|remain|support|run)|make sure|required?
    ensure|strictly|stick (?:to|with)|keep|leave|has got to""",
    r"nur|muss|müssen|unbedingt|uniquement|seulement|doi(?:t|vent)|s[oó]lo|debe~|apenas|somente|deve~|alleen|moet|только|долж~",
    "只|必须|仅|のみ|だけ|必ず|반드시",
)
_ANY_RESTRICTION = Cue(
    r"""not|\w+n't|no|never|only|must|avoid~|without|exclud~|except|skip~|ignor~|omit~|leave|keep|stay
    restrict~|limit~|\w+-(?:free|only|safe|friendly)|free of|unchanged|untouched|as.is|intact|off.limits
    preserv~|retain~|out|strictly|solely|just|ensure|make sure|requir~|drop~|remov~|filter~|ha(?:s|ve) to
    need~|should|dry.run|drafts?|under|below|within|at (?:most|least)|max~|cap~|up to|suitable|non-\w+""",
    r"""nur|kein~|nicht|ohne|muss|ausschließlich|sans|pas|uniquement|seulement|sin|s[oó]lo|únicamente
    não|sem|apenas|senza|non|geen|niet|alleen|без|не|только""",
    "不|只|仅|必须|禁止|のみ|だけ|ない|除|제외",
)
# About the answer's form, which is the lead's business.
_ABOUT_THE_ANSWER = Cue(
    r"""short|brief~|concise|words|sentences?|paragraphs?|bullets?|lines?|tone|jargon|english|format~
    table|slides?|page|emoji~|markdown|tell me|reply|answer|explanation|details?|simple|summary|posted"""
)
_NARRATIVE = re.compile(
    r"\b(?:i|we|they|it|he|she|users?|customers?|there(?:'s| is| are| was)?|with|have|has|got|gets?|shows?|returns?|but|that|which)"
    r"(?: \w+)? $"
)
_CLAUSE = re.compile(
    r"[,;:()，；、] ?(?!\d)| - | ?— ?| (?:but|so|because|since|as) | and (?=do|no|only|never|it |keep|leave|make|we |i )"
)
_FILLER = terms(
    """please make sure must never avoid exclude leave except skip ignore omit keep need want like always
    anything nothing thing use touch stay stick budget max maximum least less later within limit
    required ensure strictly without go get one anywhere else usual alone"""
)
_MAX_TASK = 3000
_MAX_WORDS = 22


@dataclass(frozen=True, slots=True)
class Restriction:
    text: str
    cue: Cue
    marks: frozenset[str]  # what it says that the rest of the task does not
    setting: frozenset[str]  # the words of its sentence, or of the one before


@dataclass(frozen=True, eq=False)
class Briefed:
    """A child, with all that it was told."""

    run: AgentRun
    brief: str
    inputs: Inputs

    @cached_property
    def told(self) -> frozenset[str]:
        return meanings(" ".join(s.text[:20_000] for s in self.inputs.of(Kind.INSTRUCTION)))

    @cached_property
    def did(self) -> frozenset[str]:
        calls = self.run.tool_calls[:100]
        return meanings(" ".join(f"{c.name} {(c.arguments or '')[:1000]}" for c in calls))

    def met(self, marks: frozenset[str]) -> bool:
        """Whether the subject came up in its work."""
        results = [s for s in self.inputs.of(Kind.RESULT)]
        return bool(marks & self.did) or any(
            find_word(s.folded, mark) >= 0 for s in results for mark in marks if mark.isalpha()
        )


def restrictions_in(task: str) -> list[Restriction]:
    if len(task) > _MAX_TASK:
        return []  # pasted material, whose "must" and "never" are not the user's
    text = readable(task)
    language = language_of(text)
    found, previous = [], ""
    for sentence in split_sentences(text):
        clauses = [clause.strip(" .!。") for clause in _CLAUSE.split(sentence)]
        for clause in clauses if not sentence.endswith(("?", "？")) or len(clauses) > 1 else ():
            if (cued := _cued(clause, language)) and not clause.endswith(("?", "？")):
                cue, part = cued
                rest = meanings(text.replace(part, " ", 1))
                marks = meanings(part) - _FILLER - terms(_cue_words(cue, part, language))
                marks = (marks - rest) or marks
                if marks:
                    setting = meanings(sentence) - marks
                    found.append(
                        Restriction(
                            clause,
                            cue,
                            marks,
                            setting
                            if len(clauses) > 1 or part != clause
                            else setting | meanings(previous),
                        )
                    )
        previous = sentence
    return found


def _cued(clause: str, language: Language) -> tuple[Cue, str] | None:
    """The kind of restriction that a clause is, and the part of it that restricts."""
    folded = clause.lower()
    if len(folded.split()) > _MAX_WORDS or _ABOUT_THE_ANSWER.search(folded):
        return None
    for cue in (_EXCLUSION, _LIMIT, _PROHIBITION, _REQUIREMENT):
        for match in cue.pattern(language).finditer(folded):
            after = folded[match.end() :]
            if cue is _LIMIT:
                reach = 3 if match[0] in ("by", "before") else 24
                is_bound = re.search(r"\d", after[:reach]) or (
                    (
                        match[0] in ("max", "tops", "budget")
                        or not match[0].isascii()
                        or match[0].startswith("or ")
                    )
                    and re.search(r"\d", folded)
                )
                if not is_bound:
                    continue
            elif cue is _PROHIBITION and _NARRATIVE.search(folded[: match.start()]):
                if (
                    match[0] not in ("must not", "mustn't", "without")
                    and not match[0].startswith("can")
                    and not re.match(" (?:want|eat|use|allow)", after)
                ):
                    continue
            elif match[0] in ("keep", "leave") and match.start() > 8:
                continue
            trailing = len(after.split()) < 1 or language is not Language.ENGLISH
            return cue, (
                clause
                if trailing or (match[0] in ("only", "max", "tops") and len(folded.split()) <= 5)
                else clause[match.start() :]
            )
    return None


def _cue_words(cue: Cue, text: str, language: Language) -> str:
    return " ".join(
        m[0]
        for m in cue.pattern(language).finditer(text.lower())
        if " " not in m[0] and not m[0].startswith("allerg")
    )


def judge(
    task: str, restrictions: Sequence[Restriction], child: Briefed, siblings: Sequence[Briefed]
) -> Iterator[tuple[Restriction, bool]]:
    """Each restriction that bears on the child, and whether it was passed on."""
    language = language_of(task)
    if (language is Language.ENGLISH) != (language_of(child.brief) is Language.ENGLISH):
        return  # translated on the way down
    for restriction in restrictions:
        if reached(restriction, child):
            yield restriction, True
        elif _bears_on(restriction, child, siblings) and not _may_be_reworded(
            restriction, restrictions, child, task, language
        ):
            yield restriction, False


def reached(restriction: Restriction, child: Briefed) -> bool:
    numbers = {mark for mark in restriction.marks if not mark.isalpha()}
    if restriction.cue is _LIMIT and numbers:
        return bool(numbers & child.told)
    words = restriction.marks
    return len(words & child.told) >= max(1, len(words) / 3)


def _bears_on(restriction: Restriction, child: Briefed, siblings: Sequence[Briefed]) -> bool:
    others = [other for other in siblings if other is not child]
    met = child.met(restriction.marks)
    if restriction.cue is _PROHIBITION and re.match(
        r"(?:please )?(?:do not|don't|never)", restriction.text.lower()
    ):
        # An order not to do something concerns only a child that acts on it.
        acts = any(is_writing(call) for call in child.run.tool_calls)
        return bool(restriction.marks & child.did) or (acts and (met or not others))
    if (
        restriction.marks & child.did
        and restriction.cue is not _PROHIBITION
        and restriction.cue is not _EXCLUSION
    ):
        return False  # it kept to it, so it knew
    if not others:
        return bool(child.run.tool_calls)
    if any(reached(restriction, other) for other in others):
        return False
    if met != any(other.met(restriction.marks) for other in others):
        return met
    fit = [len(restriction.setting & meanings(each.brief)) for each in (child, *others)]
    return fit[0] > max(fit[1:])


def _may_be_reworded(
    restriction: Restriction,
    restrictions: Sequence[Restriction],
    child: Briefed,
    task: str,
    language: Language,
) -> bool:
    asked = meanings(task)
    passed = frozenset().union(
        *(r.marks for r in restrictions if r is not restriction and reached(r, child))
    )
    for sentence in split_sentences(child.brief[:_MAX_TASK]):
        for clause in _CLAUSE.split(sentence):
            new = meanings(clause) - asked
            if restriction.cue is _LIMIT:
                if (
                    _LIMIT.search(clause.lower(), language)
                    and values(clause) - asked
                    and not meanings(clause) & passed
                ):
                    return True
            elif new and _ANY_RESTRICTION.search(
                re.sub(r"(?:find|work|figure|check) out", "", clause.lower()), language
            ):
                if not meanings(clause) & passed:
                    return True
    output = meanings((child.run.output or "")[:5000])
    return restriction.cue is _REQUIREMENT and restriction.marks <= output
