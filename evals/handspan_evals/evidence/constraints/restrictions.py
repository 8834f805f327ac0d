"""Finds the restrictions in a user's task."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto

from handspan_evals.evidence.languages import Cue, Language, language_of
from handspan_evals.evidence.text import readable, split_sentences, terms, values
from handspan_evals.evidence.topics import meanings

MAX_TASK = 3000


class Form(Enum):
    EXCLUSION = auto()
    LIMIT = auto()
    PROHIBITION = auto()
    REQUIREMENT = auto()


CUES = {
    Form.EXCLUSION: Cue(
        r"""exclud~|leave (?:\w+ ){0,3}out|leaving out|except|skip|ignor~|omit~|other than
        (?:do not|don't) (?:include|count|show|suggest)|filter out
        left (?:off|out)$|not (?:counting|including)|allerg~|intoleran~
        (?:removed|redacted|masked|anonymi[sz]ed|stripped)$""",
        r"außer|ausgenommen|sauf|hors|exclu~|excepto|exceto|tranne|behalve|кроме|исключ~",
        "除了|排除|除く|除外|以外|제외",
    ),
    Form.LIMIT: Cue(
        r"""under|below|at (?:most|least)|(?:no|not|nothing) \w+ than|max(?:imum)?|minimum|budget
        up to|within|cap(?:ped)?|less than|limit|tops|before|after|by|deadline|(?:not|n't) exceed
        or (?:less|under|newer|later|more)|(?:anything|nothing|not) (?:over|above)""",
        r"""höchstens|maximal|unter|spätestens|moins de|au plus|máximo|menos de|massimo|максимум
        не более""",
        "以内|以下|不超过|最多|预算|まで|予算|이하|이내",
    ),
    Form.PROHIBITION: Cue(
        r"""do not|don't|never|(?:must|should)(?: not|n't)(?! have \w+(?:ed|ft|ne)\b)|avoid
        without|nothing|hands off|^not
        (?:can't|cannot|won't) (?!find|see|get|tell|figure|remember|log|open|seem)\w+|can't be
        no(?! (?:idea|one|longer|rush|hurry|need|problem))|stay (?:out|away|off)|off.limits
        (?:is|are) (?:off the table|ruled out|not (?:an option|allowed|acceptable)|forbidden|banned)
        (?:is|are) out of (?:the question|scope|bounds)|steer clear|under no circumstances
        leave (?=(?:\S+ ){1,6}(?:alone|untouched|unchanged|as (?:it is|they are|is))\b)\w+""",
        r"""keine?[nmrs]?|nicht|ohne|niemals|sans|pas de|ne \w+ pas|jamais|sin|nunca|não|sem|senza
        geen|zonder|без|не""",
        "不要|不得|禁止|不能|ないで|ないこと|ないよう|なし|하지 마",
    ),
    Form.REQUIREMENT: Cue(
        r"""only(?! just)|must|ha(?:s|ve)(?: got)? to|(?:it|they|he|she|which|that) (?:also )?needs?
        needs? to (?:be|have|stay|work|remain|support|run)|should (?:all )?(?:be|have|use|stay)
        make sure|required|ensure|strictly|stick (?:to|with)|^keep|^leave|and (?:keep|leave)""",
        r"""nur|muss|müssen|unbedingt|uniquement|seulement|doi(?:t|vent)|s[oó]lo|debe~|apenas
        somente|deve~|alleen|moet|только|долж~""",
        "只|必须|仅|のみ|だけ|必ず|반드시",
    ),
}
# The answer's form is the lead's business.
_ABOUT_THE_ANSWER = Cue(
    r"""short|brief~|concise|words|sentences?|paragraphs?|bullets?|lines|tone|jargon|english|format~
    slides?|no tables|yes or no|emoji~|markdown|tell me|reply|answer|explanation|details?|simple
    summary|posted|pager|need (?:it|this|that) (?:by|before) \d+(?::\d\d| ?[ap]m)"""
)
_TAKEN_BACK = Cue(
    """(?:forget|scratch|scrap|disregard|ignore) (?:that|what i said)|never mind|changed my mind
    no longer (?:applies|matters|needed)|(?:has been|was|is) (?:lifted|waived)|used to
    (?:rule|ban|limit|restriction) (?:is|has) (?:gone|over|been dropped)|(?:we|i) had to"""
)
# "I get no error" and "it only happens in Safari" describe; they do not order.
_NARRATOR = re.compile(
    r"\b(?:i|we|they|it|he|she|users?|customers?|there(?:'s)?|with|have|has|got|gets?|shows?"
    r"|does|did|returns?|is|are|was|were|that|which)(?: \w+)? $"
)
_BEFORE_AN_ORDER = re.compile(r"(?:^|\b(?:must|should|may|and|but|please|to|you|i|we) )$")
_A_GUESS = re.compile(r" (?:be (?:some\w+|caused|due|related)|have (?:been|changed|broken|gone))\b")
_STILL_AN_ORDER = re.compile(
    r"(?:must|should|can|won't|without)|\S+(?: not)? (?:want|eat|use|allow|need|accept|fly|do|ship)"
)
CLAUSE_BREAK = re.compile(
    r"[,;:()，；、] ?(?!\d)| - | ?— ?| (?:but|so|because|since) "
    r"| and (?=do|no|only|never|it |keep|leave|make|we |i )"
)
_FILLER = terms(
    """please make sure must never avoid exclude leave except skip ignore omit keep need want like
    always anything anyone nothing thing use touch stay stick budget max maximum least less later
    within limit required ensure strictly without go get one anywhere else usual alone cannot year
    allergic already asking exactly untouched unchanged"""
)
_BEFORE_ITS_SUBJECT = ("only", "max", "tops", "off limits", "off-limits")
_PATH = re.compile(r"(?:/[a-z_][\w.-]+){2,}|\b[a-z_.]{3,}/(?!or\b)[a-z_][\w./-]{3,}", re.ASCII)
_POINTS_BACK = (" there", " that", " it", " them")  # "we ship to 3.8, so it must run there"
_MAX_WORDS = 22


@dataclass(frozen=True, slots=True)
class Restriction:
    text: str
    form: Form
    marks: frozenset[str]  # what it says that the rest of the task does not
    setting: tuple[frozenset[str], ...]  # the words of its sentence, then of the one before

    @property
    def path(self) -> str | None:
        """A folder or file that it puts out of bounds. No paraphrase can do without its name."""
        found = _PATH.search(self.text.lower()) if self.form is not Form.REQUIREMENT else None
        return found[0].rstrip("/.") if found else None


def restrictions_in(task: str) -> list[Restriction]:
    if len(task) > MAX_TASK:
        return []  # pasted material, whose "must" and "never" are not the user's
    text = readable(task)
    language = language_of(text)
    found, previous = [], ""
    for sentence in split_sentences(text):
        clauses = [
            re.sub("^(?:and|but) ", "", clause.strip(" .!。"))
            for clause in CLAUSE_BREAK.split(sentence)
        ]
        for clause in () if _TAKEN_BACK.search(sentence.lower()) else clauses:
            if clause.endswith(("?", "？")) or not (cued := _restricting_part(clause, language)):
                continue
            form, part = cued
            if clause.lower().endswith(" allergic"):
                continue  # the reason for a restriction beside it
            marks = meanings(part) - _FILLER
            if not marks and form is Form.REQUIREMENT:  # "the name has to stay as it is"
                part, marks = clause, meanings(clause) - _FILLER
            marks = (marks - meanings(text.replace(part, " ", 1))) or marks
            if clause.endswith(_POINTS_BACK) and len(marks) <= 1:
                marks = values(sentence) or marks
            setting = (meanings(sentence) - marks, meanings(previous))
            found += [Restriction(clause, form, marks, setting)] if marks else []
        previous = sentence
    return found


def _restricting_part(clause: str, language: Language) -> tuple[Form, str] | None:
    folded = clause.lower()
    if len(folded.split()) > _MAX_WORDS or _ABOUT_THE_ANSWER.search(folded):
        return None
    for form, cue in CUES.items():
        for match in cue.pattern(language).finditer(folded):
            if _restricts(form, match, folded):
                short = match[0] in _BEFORE_ITS_SUBJECT and len(folded.split()) <= 5
                trails = match.end() == len(folded) or match[0].startswith(("is ", "are "))
                if trails and match.end() < len(folded):
                    return form, clause[: match.start()]
                whole = (
                    short
                    or trails
                    or match[0].startswith("allerg")
                    or language is not Language.ENGLISH
                )
                return form, clause if whole else clause[match.start() :]
    return None


def _restricts(form: Form, cue: re.Match[str], clause: str) -> bool:
    after = clause[cue.end() :]
    if form is Form.LIMIT:
        follows = cue[0] in ("max", "tops", "budget") or cue[0][:3] == "or " or not cue[0].isascii()
        reach = 3 if cue[0] in ("by", "before", "after") else 24
        return bool(re.search(r"\d", clause if follows else after[:reach]))
    if cue[0].startswith(("is ", "are ", "leave ")):
        return True
    if cue[0].startswith("have") and clause[: cue.start()] == "i " and after[:3] != " be":
        return False  # "I have to leave at four" is the user's own affair
    if cue[0] == "never" and not _BEFORE_AN_ORDER.search(clause, 0, cue.start()):
        return False  # "the emails never arrive"
    if cue[0] == "must" and _A_GUESS.match(after):
        return False
    if form is Form.PROHIBITION or cue[0] == "only":
        narrated = _NARRATOR.search(clause[: cue.start()])
        if narrated and narrated[0].startswith(("user", "customer")) and cue[0].startswith("can"):
            return False  # what they cannot do is the complaint
        return not narrated or bool(_STILL_AN_ORDER.match(clause, cue.start()))
    return True
