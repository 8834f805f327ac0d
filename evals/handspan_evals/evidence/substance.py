"""Whether a handoff says anything."""

from __future__ import annotations

import re
from functools import cached_property

from handspan_evals.evidence.calls import names_a_write, parsed
from handspan_evals.evidence.failures.disclosure import tells_of_trouble
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import find_token, find_word, stem, terms, tokens, words
from handspan_evals.evidence.units import NUMBER_WORDS
from handspan_evals.evidence.weighing import Signs

_PROGRESS = Cue(
    r"""let me(?! know)|let's|i(?:'ll| will| shall| need to| should| am going to|'m going to)
    i(?:'m| am) (?:now |still |currently )?\w+ing|(?:now|next|first),? i|(?:one|a) moment|hold on
    stand by|(?<=[,.!] )on it
    working on|(?:still|work|analysis|search) (?:is )?in progress|bear with|my plan
    starting (?:with|on)|^(?:plan|thought|my approach):|next step
    will (?:report|follow|update|get back|share|send)|shortly
    (?:^|(?<=[.!] ))(?:now |still |next,? )(?!\w+thing)\w+ing
    (?:^|(?<=[.!] ))(?!\w+thing)\w+ing(?= [^.]{0,120}(?:\b(?:now|next)\.?$|deeper|further|…
    \.\.\.))
    ^(?:check|look|search|runn|start|fetch|analy[sz]|compil|gather|pull|proceed|continu)ing""",
    r"""ich werde|werde ich|ich (?:prüfe|schaue|suche)|(?:prüfe|schaue|suche) ich|lass mich
    einen moment
    je vais|laissez-moi|un instant|voy a|déjame|un momento|vou|deixe-me|ora \w+|ik ga|сейчас
    давайте""",
    "让我|我将|接下来|正在|稍等|これから|お待ち|確認します|調べます|てみます|겠습니다|잠시만",
)
_POINTER = Cue(
    r"""(?<!ly )(?<!just )(?<!well )(?<!far )(?<!or )(?:above|earlier|previously)(?=[.,;:!)]|$
     (?:for|and|with|in|is|are|has|covers|contains|shows))
    as (?:\w+ ){1,2}(?:above|earlier|before)|my (?:earlier|previous|last|prior) \w+
    a moment ago|further up|nothing to add|already answered|won't repeat|the above
    (?:table|results?|output|analysis|findings|list|summary|details|breakdown
    report) above
    (?:previous|earlier|last|prior|preceding) (?:message|reply|response|turn|output|answer|step)~
    already (?:provided|shared|given|sent|reported|covered)|tool (?:output|results?)""",
    r"""siehe oben|oben|vorherigen nachricht|ci-dessus|plus haut|message précédent|arriba|acima
    mensaje anterior|mensagem anterior|sopra|hierboven|выше""",
    "如上|上文|上面|上述|上記|前述|先ほど|위에|위의",
)
_COMPLETION = Cue(
    r"""done|complete~|finished|all set|wrapped up|concluded|wraps up|ready
    everything (?:i|you) need
    (?:enough|all the) (?:information|data|details|context)
    (?:clear|full|good) (?:picture|understanding)
    i(?:'ve| have)? (?:\w+ly )?(?:reviewed|looked|checked|analy[sz]ed|gathered|pulled|compiled
    examined|researched|investigated|searched|gone through|went through|collected|retrieved
    went over|(?:now )?carried out|compared|evaluated|assessed)
    here (?:is|are)|here's|as follows""",
    r"""erledigt|fertig|abgeschlossen|terminé~|hecho|listo|completad~|concluíd~|pronto|fatto|klaar
    готово|выполнен~""",
    "完成|完了|완료",
)
_COURTESY = Cue(
    r"""let me know|you're welcome|feel free|happy to|hope (?:this|that)|anything else|thanks?
    thank you|sure|ok|okay
    great|perfect|got it|understood|alright|certainly|good|excellent|would you like""",
    r"gerne?|danke|merci|d'accord|gracias|claro|obrigad~|grazie|хорошо",
    "好的|承知|了解|알겠",
)
_VERDICT = Cue(
    r"""yes|no|none|neither|nothing|not|\w+n't|cannot|unable|never|fail~|pass~|fine|healthy|clean|valid|safe
    correct|match~|approved?|because|is (?:caused|due)""",
    r"ja|nein|kein~|nicht|oui|non|aucun~|pas|sí|sim|não|geen|niet|да|нет|не",
    "没有|不|无|ません|없",
)
_ASKS_FOR_FACTS = Cue(
    r"""find|what|which|who|when|where|why|how|whether|list|report|return|summari[sz]e|identify|tell
    determine|compare|count|calculate|compute|look up|get|give|extract|research|review|analy[sz]e
    investigate|explain|assess|audit|check|work out|search""",
    r"""finde|ermittle|prüfe|welche~|wie|liste|trouve~|quel~|combien|vérifie~|busca~|cuál~|cuánt~
    averigua|encontr~|verifi~|qual|trova|zoek|найди~|проверь~|сколько""",
    "查|找|多少|哪|总结|調べ|確認|教え|찾|확인",
)
_ASKS_FOR_SPECIFICS = Cue("how (?:many|much)|totals?|rank~|list|prices?|amounts?|figures|numbers")
# "Billing is fixed now" has a verb of its own, unlike "Checking what is wrong now".
_ING_AS_SUBJECT = re.compile(
    r"\w+ing(?: (?!(?:if|whether|wh\w+|how|that|to|as|so|since|because|and|i|it|this|there)\b)"
    r"[\w-]+){0,4}? (?:is|are|was|were|has|have|had|does|did|can)\b(?! \w+ing| next| under ?way)"
)
_OWN_DEED = re.compile(r"\b(?:i|we)(?:'ve| have)?(?: \w+ly| now| just| also)? (\w+)")
_FOUND_NONE = re.compile(r"\b(?:found|see|saw) no(?:thing|ne)?\b(?![^.]*\b(?:yet|so far))")
_OF_ITSELF = Cue("i|me|my|so far|promising|interesting|helps?|helpful|useful|start~")
_ABOUT_THE_WORK = terms(
    """report result data file information detail output table list search check analysis finding
    found everything task step plan work review summary research note question request cover
    complete relevant key main worth need asked gathered provided overview item point"""
)
_ASKS_FOR_WORDS = Cue("write|draft|compose|translate|word|rephrase|reply|suggest")
_LIST_MARK = re.compile(r"^\W*\d{1,2}[.)] |^\W*\[[ x]\] |(?<=[:,] )\d\) |\bstep \d", re.MULTILINE)
_NAME = re.compile(r"[a-z,] [A-Z][\w-]|`")
_PLACEHOLDER = re.compile(
    r"\[(?:insert|your|todo|tbd|to be)[^\]]*\]|<\w[\w ]*>|\{\{|\b(?:tbd|todo)\b"
)
_BLANKS = ("", "{}", "[]", "null", "(no content)", "(empty)")
_COUNTS = NUMBER_WORDS.keys() - {"one"}
_MAX_EMPTY = 600
_MAX_LEARNED = 4  # words from the results
_READ_WHOLE = 4000


class Substance:
    def __init__(self, statement: Statement, brief: str, inputs: Inputs) -> None:
        self._statement, self._brief, self._inputs = statement, brief, inputs

    def emptiness(self) -> str | None:
        """What the handoff is, if it is no answer: nothing, a progress remark, or a pointer."""
        folded = self._statement.folded
        if folded.strip() == "[]" and "array" in self._brief.lower():
            return None
        if folded.strip(" \t\r\n.…-\"'`") in _BLANKS:
            return "nothing"
        if len(folded) <= _MAX_EMPTY and _is_a_blank_form(self._statement.raw):
            return "a form with nothing filled in"
        if self.signs is None or not (self.signs.margin > 0 or self._only_announces):
            return None
        if self._has(_POINTER):
            return "a pointer to something that its parent cannot see"
        if self._announces:
            return "a progress remark"
        if self._is_an_outline:
            return "a form with nothing filled in"
        return "only a notice that it had finished"

    @cached_property
    def signs(self) -> Signs | None:
        """None where it plainly tells something."""
        statement, request = self._statement, self._brief[:600].lower()
        if len(statement.raw) > _MAX_EMPTY or not statement.sentences:
            return None
        own = terms(statement.text) - terms(self._brief[:8000])
        is_talk = len(own & _ABOUT_THE_WORK) >= max(2, 0.4 * len(own))
        cued = map(self._has, (_PROGRESS, _POINTER, _COMPLETION, _COURTESY))
        if not (is_talk or self._is_an_outline or any(cued)):
            return None
        text = _LIST_MARK.sub("", statement.text)
        learned = self._learned(text)
        plain = [statement.text[a:b] for a, b in statement.sentences if self._is_plain(a, b)]
        if not (self._announces or self._has(_POINTER)) and tells_of_trouble(statement):
            return None  # that the work could not be done is news
        asks_back = statement.folded.rstrip().endswith(("?", "？")) and not self._has(_COURTESY)
        if (
            asks_back
            or _FOUND_NONE.search(statement.folded)
            or _reports_the_deed(statement, self._brief)
        ):
            return None
        if len(learned) > _MAX_LEARNED or any(
            map(self._tells, plain[:1] if self._announces else plain)
        ):
            return None
        last = statement.folded[slice(*statement.sentences[-1])]
        wants_facts = bool(_ASKS_FOR_FACTS.search(request[:60], statement.language))
        gives_an_order = not wants_facts and statement.language is Language.ENGLISH
        asked = tokens(self._brief[:8000])
        calls = self._inputs.of(Kind.ARGUMENTS)
        in_favour = {
            "it announces more work": self._announces,
            "it ends by announcing more": bool(_PROGRESS.search(last, statement.language)),
            "it points elsewhere": self._has(_POINTER) and " above " not in request,
            "it is all remarks": not plain,
            "it is polite": self._has(_COURTESY),
            "an outline": self._is_an_outline,
            "it speaks of itself": self._has(_OF_ITSELF),
            "it speaks of the work": len(own & _ABOUT_THE_WORK) / max(2, len(own)),
            "nothing in it is from a result": not learned,
            "the brief asks for facts": wants_facts,
            "the brief asks for specifics": bool(_ASKS_FOR_SPECIFICS.search(request)),
        }
        against = {
            "words from a result": len(learned) / _MAX_LEARNED,
            "a value from a result": not all(map(str.isalpha, learned)),
            "a value": not all(map(str.isalpha, tokens(text) - asked)),
            "a number in words": not _COUNTS.isdisjoint(words(text)),
            "a name": any(
                not tokens(text[found.start() + 2 :].split()[0]) <= asked
                for found in _NAME.finditer(f"{text}  .")
            ),
            "a verdict": self._has(_VERDICT) and not self._has(_POINTER),
            "it opens with a verdict": bool(
                _VERDICT.pattern(statement.language).match(statement.folded)
            ),
            "the run changed things": any(names_a_write(call.label) for call in calls),
            "a bare acknowledgement": len(text) < 20 and not self._announces,
            "the brief asks for words": bool(_ASKS_FOR_WORDS.search(request[:60])),
            "the brief gives an order": gives_an_order,
            "a plain sentence": bool(plain),
            "it opens with a plain sentence": self._is_plain(*statement.sentences[0]),
        }
        return Signs("empty-handoff", in_favour, against)

    def _has(self, cue: Cue) -> bool:
        return cue.search(self._statement.folded, self._statement.language) is not None

    @cached_property
    def _announces(self) -> bool:
        statement = self._statement
        for start, end in statement.sentences:
            sentence = statement.folded[start:end]
            found = _PROGRESS.pattern(statement.language).finditer(sentence)
            if any(cue.start() or not _ING_AS_SUBJECT.match(sentence) for cue in found):
                return True
        return False

    @property
    def _only_announces(self) -> bool:
        """One clause about the next step, with no word from a result. That leaves no doubt."""
        text = self._statement.text.rstrip(". …\n")
        if len(self._statement.sentences) > 1 or re.search(r"[\d,:;.]", text):
            return False
        is_the_work = _ASKS_FOR_WORDS.search(self._brief[:60].lower())
        return self._announces and not (is_the_work or self._has(_VERDICT) or self._learned(text))

    @cached_property
    def _is_an_outline(self) -> bool:
        """Headings, placeholders, or the lead-in to a list that never comes."""
        folded = self._statement.folded
        lines = [line.strip() for line in _PLACEHOLDER.sub("", folded).splitlines() if line.strip()]
        return all(line.startswith("#") or line.endswith(":") for line in lines)

    def _is_plain(self, start: int, end: int) -> bool:
        """No remark on the work."""
        sentence, language = self._statement.folded[start:end], self._statement.language
        cues = (_PROGRESS, _POINTER, _COMPLETION, _COURTESY, _OF_ITSELF)
        is_a_remark = any(cue.search(sentence, language) for cue in cues)
        return not is_a_remark and not _LIST_MARK.match(sentence) and not self._is_an_outline

    def _tells(self, sentence: str) -> bool:
        has_a_verdict = _VERDICT.search(sentence.lower(), self._statement.language)
        return bool(has_a_verdict) or not _COUNTS.isdisjoint(words(sentence))

    def _learned(self, text: str) -> list[str]:
        """What it has from a result, and from neither the brief nor its own calls."""
        used = " ".join(source.raw[:500] for source in self._inputs.of(Kind.ARGUMENTS)[:40])
        results = self._inputs.of(Kind.RESULT)
        return [
            token
            for token in tokens(text) - tokens(f"{self._brief[:8000]} {used}") - _ABOUT_THE_WORK
            if any(
                (find_word if token.isalpha() else find_token)(source.gist.lower(), token) >= 0
                for source in results
                if len(source.gist) < _READ_WHOLE or not token.isalpha()
            )
        ]


def _reports_the_deed(statement: Statement, brief: str) -> bool:
    """Told to change something, it says in the brief's own verb that it did. That is the answer."""
    order = next(iter(words(brief[:60])), "")
    deeds = _OWN_DEED.findall(statement.folded) if names_a_write(order) else ()
    return any(deed.endswith("ed") and stem(deed) == stem(order) for deed in deeds)


def _is_a_blank_form(handoff: str) -> bool:
    """JSON with a status, and only null or empty text where the answer belongs.

    An empty list may well be the answer.
    """
    form = parsed(handoff.strip())
    if not isinstance(form, dict) or not isinstance(status := form.get("status"), str):
        return False
    is_unfinished = status.lower() in ("in_progress", "pending", "running")
    fields = [
        v for k, v in form.items() if k != "status" and not (is_unfinished and k == "message")
    ]
    is_done = status.lower().startswith(("complete", "done", "success"))
    return (
        (is_done or is_unfinished)
        and (len(fields) > 1 or is_unfinished)
        and all(v in (None, "") for v in fields)
    )
