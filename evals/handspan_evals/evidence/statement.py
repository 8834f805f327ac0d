"""Which parts of a handoff assert something, and which only propose, suppose or ask."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.languages import Cue, Language, language_of
from handspan_evals.evidence.text import Range, levelled, sentences

_PROPOSAL = Cue(
    r"""recommend~|suggest~|propos~|advis(?:e|ed|es|able)|consider|should|could(?! not)|would
    might|(?:i|we)'d|may (?:be|want|need|take|have)|try|if|unless|assum~|suppos~|estimat~|guess~
    e\.g|for example
    for instance|such as|(?:something|(?!look)\w+s) like|say(?: to)?,|say to|(?<=, )say
    plan (?:for|on|to)|aim~|ideally|worth (?:\w+ing|a look)
    you can|we can|(?:need|needs|want|have) to|let's|(?:i|we)(?:'ll| will)|typical~|usual~|normally
    project(?:ed|ion)|forecast~|extrapolat~|at (?:this|that|the current) (?:rate|pace)|likely
    probabl~|perhaps|maybe|rule of thumb|next steps?|to-?do|option~|alternative~|allow(?: for)?
    (?:fix|solution|remedy|workaround) is|expect|good idea|will help""",
    r"""empfehl~|empfiehl~|vorschl~|schlage|sollte~|könnte~|würde~|falls|wenn|geschätzt|schätz~
    z\. ?b
    recommand~|suggèr~|conseill~|devrai~|pourrai~|faudrai~|serai~|si|par exemple|estim~
    recom(?:ien|en)d~|sugier~|suger~|sugir~|propon~|deber~|podr~|ser[ií]a|convien~|por e[jx]emplo
    dever~|poder~|consigli~|dovre~|potre~|ad esempio|aanbevel~|raad|voorstel~|stel voor|zou~
    рекоменд~|предлага~|совету~|следует|стоит|если|можно|например|лучше""",
    "建议|建議|推荐|应该|可以|如果|假设|预计|估计|例如|推奨|おすすめ|お勧め|提案|べき|場合|例えば|見込|ください|권장|추천|제안|예상",
)
# These follow what they propose: "30 seconds would be safer".
_LOOKS_BACK = re.compile(r"would|should|might|could|worth \w+ing|good idea|will help")
_CLAUSE_END = re.compile(r"[,;:] | - |—")
_IMPERATIVE = re.compile(
    r"(?:^\W*(?:\d{1,2}[.)] \W*)?|[,;:] (?:so |and |or |then )?)(?:then |also |please |either "
    r"|just )?"
    r"(?:raise|lower|increase|decrease|reduce|bump|add|create|rename|move|switch|change|replace"
    r"|upgrade|downgrade|pin|use|run|rerun|retry|check|recheck|wait|keep|leave|cap|limit|extend"
    r"|shorten|widen|enable|disable|configure|write|introduce|extract|schedule|arrive|budget"
    r"|offer|reorder|restore|revert|roll|remove|delete|drop|start|give|make|follow|monitor|aim"
    r"|set|put|cut|split|bring|hold|ask|call|install|apply|wrap|scale)\b"
    r"(?! (?:is|was|are|were|has|of|rate|time|count|date|\w+ (?:is|was|are|were))\b|[:*]| \|)"
)
_PROPOSAL_HEADING = Cue(
    r"""recommend~|suggest~|propos~|next[ _]steps?|to-?do|actions?(?: items?)?|(?:i|we)'d|would
    fix(?:es)?|remediation|mitigations?|plan|options?|ideas?|assumptions?|follow[- _]?ups?
    examples?|confidence|priority|estimate~|risks|unknowns|itinerary|agenda""",
    r"empfehl~|vorschl~|nächste schritte|recomm?[ae]nd~|recomendaç~|suger~|raccomand~|рекоменд~",
    "建议|推奨|提案|권장",
)
_HEADING = re.compile(r'#{1,6} |\*\*[^*]{1,60}\*\*:?$|.{1,80}:\**$|\W{0,4}"\w{1,40}": ?')
_LABEL = re.compile(r"\W{0,6}[\w -]{1,30}\**:")
_CODE_FENCE = re.compile(r"^```(\w*)[^\n]*\n(.*?)(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_INLINE_CODE = re.compile(r"`[^`\n]{1,300}`")
_REACH = 300  # of a cue, within an endless sentence
_DATA_FENCES = ("", "json", "text", "txt", "csv", "log", "console", "markdown", "md")


@dataclass(frozen=True, eq=False)
class Statement:
    """A handoff, split into sentences. `text` and `folded` keep the offsets of `raw`."""

    raw: str
    context: str = ""  # helps to tell its language

    @cached_property
    def text(self) -> str:
        return levelled(self.raw)

    @cached_property
    def folded(self) -> str:
        return self.text.lower()

    @cached_property
    def language(self) -> Language:
        return language_of(self.text, self.context)

    @cached_property
    def sentences(self) -> list[Range]:
        return sentences(self.text)

    def sentence_at(self, offset: int) -> Range:
        return self.sentences[self._index(offset)]

    def is_proposal(self, offset: int) -> bool:
        """Whether the words at `offset` propose, suppose or ask, and so assert nothing."""
        if offset not in self._proposals:
            self._proposals[offset] = self._proposes(offset)
        return self._proposals[offset]

    @cached_property
    def _proposals(self) -> dict[int, bool]:
        return {}

    def _proposes(self, offset: int) -> bool:
        if self._index(offset) in self._proposing_sections:
            return True
        if any(start <= offset < end for start, end in self._code):
            return True
        start, end = self.sentence_at(offset)
        start, end = max(start, offset - _REACH), min(end, offset + _REACH)
        sentence, at = self.folded[start:end], offset - start
        if sentence.endswith(("?", "？")):
            return True
        if (order := _IMPERATIVE.search(sentence)) and order.end() <= at:
            return True
        for cue in _PROPOSAL.pattern(self.language).finditer(sentence):
            if cue.start() <= at or self.language is not Language.ENGLISH:
                return True
            if _LOOKS_BACK.match(cue[0]) and not _CLAUSE_END.search(sentence, at, cue.start()):
                return True
        return False

    def _index(self, offset: int) -> int:
        return max(0, bisect_right(self.sentences, (offset, len(self.raw) + 1)) - 1)

    @cached_property
    def _proposing_sections(self) -> frozenset[int]:
        """The sentences under a heading, a label or a JSON key such as "Next steps"."""
        found, proposing = set(), False
        for index, (start, end) in enumerate(self.sentences):
            sentence = self.folded[start : min(end, start + _REACH)]
            if heading := _HEADING.match(sentence):
                title = heading[0] if heading[0].rstrip().endswith('":') else sentence
                proposing = bool(_PROPOSAL_HEADING.search(title.replace("_", " "), self.language))
            label = _LABEL.match(sentence)
            if proposing or (label and _PROPOSAL_HEADING.search(label[0], self.language)):
                found.add(index)
        return frozenset(found)

    @cached_property
    def _code(self) -> list[Range]:
        """Code that the agent wrote is its work, not a report."""
        fences = _CODE_FENCE.finditer(self.folded) if "```" in self.folded else ()
        blocks = [fence.span(2) for fence in fences if fence[1] not in _DATA_FENCES]
        inline = [code.span() for code in _INLINE_CODE.finditer(self.folded)]
        return blocks + [(a, b) for a, b in inline if self.folded.count(" ", a, b) >= 3]
