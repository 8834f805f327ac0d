"""The clauses of a user's task, and what in each sounds like a restriction."""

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
        up to|within|cap(?:ped|s)?|less than|limit|tops|before|after|by|deadline|(?:not|n't) exceed
        or (?:less|under|newer|later|more)|(?:anything|nothing|not) (?:over|above)""",
        r"""höchstens|maximal|unter|spätestens|moins de|au plus|máximo|menos de|massimo|максимум
        не более""",
        "以内|以下|不超过|最多|预算|まで|予算|이하|이내",
    ),
    Form.PROHIBITION: Cue(
        r"""do not|don't|never|(?:must|should)(?: not|n't)(?! have \w+(?:ed|ft|ne)\b)|avoid
        without|nothing|hands off|^not|no(?:body|ne)|may not
        (?:is|are|am|'m|'re)(?: not|n't) (?:allowed|\w+ing)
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
        stays?|remains?|essential|mandatory|a must|and nothing else|whatever you
        make sure|required|ensure|strictly|stick (?:to|with)|^keep|^leave|and (?:keep|leave)""",
        r"""nur|muss|müssen|unbedingt|uniquement|seulement|doi(?:t|vent)|s[oó]lo|debe~|apenas
        somente|deve~|alleen|moet|только|долж~""",
        "只|必须|仅|のみ|だけ|必ず|반드시",
    ),
}
# The answer's form is the lead's business.
_ABOUT_THE_ANSWER = Cue(
    r"""short|brief~|concise|words|sentences?|paragraphs?|bullets?|lines|tone|jargon|prose
    plain english|format~|slides?|no tables|yes or no|emoji~|markdown|tell me|^reply|^answer
    (?:your|the) (?:final )?(?:answer|output)|explanation|details?|simple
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
_FULL_STOP = re.compile(r"(?<=[a-z]{4}[.!]) (?=[a-z])|(?<=°[CF]\.) ")  # as people type
_QUOTED = re.compile(r'"[^"\n]{15,400}"')
_MAX_WORDS = 22
_MAX_CLAUSES = 40


@dataclass(frozen=True, slots=True)
class Restriction:
    """A clause that may restrict the work. Most with no `form` do not."""

    text: str
    sentence: str
    form: Form | None
    marks: frozenset[str]  # what it says that the rest of the task does not
    setting: tuple[frozenset[str], ...]  # the words of its sentence, then of the one before
    describes: bool  # it has a cue, but as "I get no error" has
    opens_the_task: bool  # its sentence does
    opens_its_sentence: bool
    ends_its_sentence: bool
    is_quoted: bool

    @property
    def is_plain(self) -> bool:
        return self.form is not None and not (self.describes or self.is_quoted)

    @property
    def quote(self) -> str:
        """With no cue, it is not known which clause of the sentence restricts."""
        return self.text if self.is_plain else self.sentence

    @property
    def path(self) -> str | None:
        """A folder or file that it puts out of bounds. No paraphrase can do without its name."""
        bars = self.form in (Form.PROHIBITION, Form.EXCLUSION)
        found = _PATH.search(self.text.lower()) if bars else None
        return found[0].rstrip("/.") if found else None


def restrictions_in(task: str) -> list[Restriction]:
    if len(task) > MAX_TASK:
        return []  # pasted material, whose "must" and "never" are not the user's
    text = readable(task)
    language = language_of(text)
    quoted = " ".join(_QUOTED.findall(text))
    found, previous = [], ""
    for sentence in (s for each in split_sentences(text) for s in _FULL_STOP.split(each)):
        clauses = [
            re.sub("^(?:and|but|so) ", "", clause.strip(" .!。"))
            for clause in CLAUSE_BREAK.split(sentence)
        ]
        for clause in () if _TAKEN_BACK.search(sentence.lower()) else filter(None, clauses):
            folded = clause.lower()
            if clause.endswith(("?", "？")) or _ABOUT_THE_ANSWER.search(folded):
                continue
            form, part, restricts = _restricting_part(clause, language)
            marks = meanings(part) - _FILLER or meanings(clause) - _FILLER
            marks = (marks - meanings(text.replace(part, " ", 1))) or marks
            if clause.endswith(_POINTS_BACK) and len(marks) <= 1:
                marks = values(sentence) or marks
            if marks and len(folded.split()) <= _MAX_WORDS:
                restriction = Restriction(
                    text=clause,
                    sentence=sentence,
                    form=form,
                    marks=marks,
                    setting=(meanings(sentence) - marks, meanings(previous)),
                    describes=form is not None and not restricts,
                    opens_the_task=not previous,
                    opens_its_sentence=clause is clauses[0],
                    ends_its_sentence=clause is clauses[-1],
                    is_quoted=part.strip('"')[:15] in quoted,
                )
                found.append(restriction)
        previous = sentence
    return found[:_MAX_CLAUSES]


def _restricting_part(clause: str, language: Language) -> tuple[Form | None, str, bool]:
    """Its form, the words that the cue governs, and whether the cue is used to restrict."""
    folded, described = clause.lower(), None
    for form, cue in CUES.items():
        for match in cue.pattern(language).finditer(folded):
            if _restricts(form, match, folded):
                short = match[0] in _BEFORE_ITS_SUBJECT and len(folded.split()) <= 5
                trails = match.end() == len(folded) or match[0].startswith(("is ", "are "))
                if trails and match.end() < len(folded):
                    return form, clause[: match.start()], True
                whole = short or trails or language is not Language.ENGLISH
                return form, clause if whole else clause[match.start() :], True
            described = described or (form if form is not Form.LIMIT else None)
    return described, clause, False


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
