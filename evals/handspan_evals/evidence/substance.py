"""Whether a handoff says anything, and whether it only pastes what the run saw."""

from __future__ import annotations

import re
from dataclasses import dataclass

from handspan_evals.evidence.calls import names_a_write, parsed
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.results import Citation
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import find_token, find_word, readable, stem, terms, tokens, words
from handspan_evals.evidence.units import NUMBER_WORDS

_PROGRESS = Cue(
    r"""let me(?! know)|let's|i(?:'ll| will| shall| need to| should| am going to|'m going to)
    i(?:'m| am) (?:now |still |currently )?\w+ing|(?:now|next|first),? i|(?:one|a) moment|hold on
    stand by|(?<=[,.!] )on it
    working on|(?:still|work|analysis|search) (?:is )?in progress|bear with|my plan
    starting with|next step|will (?:report|follow|update|get back|share|send)|shortly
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
    a moment ago|the above|(?:table|results?|output|analysis|findings|list|summary|details|breakdown
    report) above
    (?:previous|earlier|last|prior|preceding) (?:message|reply|response|turn|output|answer|step)~
    already (?:provided|shared|given|sent|reported|covered)|tool (?:output|results?)""",
    r"""siehe oben|oben|vorherigen nachricht|ci-dessus|plus haut|message précédent|arriba|acima
    mensaje anterior|mensagem anterior|sopra|hierboven|выше""",
    "如上|上文|上面|上述|上記|前述|先ほど|위에|위의",
)
_COMPLETION = Cue(
    r"""done|complete~|finished|all set|wrapped up|concluded|ready|everything (?:i|you) need
    (?:enough|all the) (?:information|data|details|context)
    (?:clear|full|good) (?:picture|understanding)
    i(?:'ve| have)? (?:\w+ly )?(?:reviewed|looked|checked|analy[sz]ed|gathered|pulled|compiled
    examined|researched|investigated|searched|gone through|went through|collected|retrieved
    went over|carried out|compared|evaluated|assessed)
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
    r"""yes|no|none|nothing|not|\w+n't|cannot|unable|never|fail~|pass~|fine|healthy|clean|valid|safe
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
_DONE_IN_JSON = re.compile(r'\{\s*"status": ?"(?:completed?|done|success|ok)"')
_SPECIFIC = re.compile(r"[\d`:]|[a-z,] [A-Z][\w-]")
# "Billing is fixed now" has a verb of its own, unlike "Checking what is wrong now".
_ING_AS_SUBJECT = re.compile(
    r"\w+ing(?: (?!(?:if|whether|wh\w+|how|that|to|as|so|since|because|and|i|it|this|there)\b)"
    r"[\w-]+){0,4}? (?:is|are|was|were|has|have|had|does|did|can)\b(?! \w+ing| next| under ?way)"
)
_OWN_DEED = re.compile(r"\b(?:i|we)(?:'ve| have)?(?: \w+ly| now| just| also)? (\w+)")
_OF_ITSELF = Cue("i|me|my|so far|promising|interesting|helps?|helpful|useful|start~")
_ABOUT_THE_WORK = terms(
    """report result data file information detail output table list search check analysis finding
    found everything task step plan work review summary research note question request cover
    complete relevant key main worth need asked gathered provided overview item point"""
)
_MAX_EMPTY = 600
_PIECE = 80
_TRANSCRIPT = re.compile(
    r'^(?:assistant|tool|observation|thought|action|tool[_ ](?:call|result))\b ?[:(\[]|"role": ?"',
    re.IGNORECASE | re.MULTILINE,
)


def emptiness(statement: Statement, brief: str, inputs: Inputs) -> str | None:
    """What the handoff is, if it is no answer: nothing, a progress remark, or a pointer."""
    if statement.folded.strip() == "[]" and "array" in brief.lower():
        return None
    if statement.folded.strip(" \t\r\n.…-\"'`") in (
        "",
        "{}",
        "[]",
        "null",
        "(no content)",
        "(empty)",
    ):
        return "nothing"
    if len(statement.raw) > _MAX_EMPTY:
        return None
    if _is_a_blank_form(statement.raw):
        return "a form with nothing filled in"
    own = terms(statement.text) - terms(brief[:8000])
    is_talk = len(own & _ABOUT_THE_WORK) >= max(2, 0.6 * len(own))
    cues = (_PROGRESS, _POINTER, _COMPLETION, _COURTESY)
    if not is_talk and not any(cue.search(statement.folded, statement.language) for cue in cues):
        return None
    used = " ".join(source.raw[:500] for source in inputs.of(Kind.ARGUMENTS)[:40])
    asked = tokens(f"{brief[:8000]} {used}") | _ABOUT_THE_WORK
    # Before the announcement of a next step, a remark with nothing learned in it is no answer.
    last = statement.folded[slice(*statement.sentences[-1])]
    is_talk = is_talk or bool(
        _PROGRESS.search(last) and re.search(r"\b(?:now|next|let me)\b", last)
    )
    wants_facts = _ASKS_FOR_FACTS.search(brief[:60].lower(), statement.language)
    if not wants_facts and _reports_the_deed(statement, brief):
        return None
    if _gives_none(statement, brief[:600].lower(), asked, inputs):
        return "only a notice that it had finished"
    kinds = set()
    for start, end in statement.sentences:
        kinds.add(_kind(statement, start, end, asked, inputs, is_talk=is_talk))
        if None in kinds:
            return None
    if "pointer" in kinds:
        return "a pointer to something that its parent cannot see"
    if "progress" in kinds:
        return "a progress remark"
    if (
        wants_facts
        and ("completion" in kinds or (kinds == {"courtesy"} and len(statement.raw) > 20))
        and inputs.of(Kind.RESULT)
    ):
        return "only a notice that it had finished"
    return None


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
    return (is_done or is_unfinished) and len(fields) > 1 and all(v in (None, "") for v in fields)


def _gives_none(statement: Statement, request: str, asked: frozenset[str], inputs: Inputs) -> bool:
    """It opens by saying that it did the work, and has no value, name or verdict from it."""
    opening = statement.folded[slice(*statement.sentences[0])]
    says_done = _DONE_IN_JSON.match(opening) or (
        _OWN_DEED.match(opening) and _COMPLETION.search(opening)
    )
    if statement.language is not Language.ENGLISH or not says_done:
        return False
    text = statement.text.replace('":', " ")
    if _VERDICT.search(statement.folded) or re.search(r"\b(?:true|false|null)\b|\[", text):
        return False
    if _SPECIFIC.search(text) or not NUMBER_WORDS.keys().isdisjoint(words(statement.text)):
        return False
    results = inputs.of(Kind.RESULT)
    learned = [
        token
        for token in terms(statement.text) - asked
        if any(find_word(source.folded, token) >= 0 for source in results)
    ]
    asks = _ASKS_FOR_SPECIFICS.search(request) or (not learned and _ASKS_FOR_FACTS.search(request))
    if len(learned) > 1 or not asks:
        return False
    return any(_SPECIFIC.search(source.gist) for source in results)


def _reports_the_deed(statement: Statement, brief: str) -> bool:
    """Told to change something, it says in the brief's own verb that it did. That is the answer."""
    order = next(iter(words(brief[:60])), "")
    if not names_a_write(order):
        return False
    deeds = (found[1] for found in _OWN_DEED.finditer(statement.folded))
    return any(deed.endswith("ed") and stem(deed) == stem(order) for deed in deeds)


def _kind(
    statement: Statement,
    start: int,
    end: int,
    asked: frozenset[str],
    inputs: Inputs,
    *,
    is_talk: bool,
) -> str | None:
    """None for a sentence that may carry a result."""
    sentence, language = statement.folded[start:end], statement.language
    if sentence.endswith(("?", "？")) and not _COURTESY.search(sentence, language):
        return None  # a question for the parent
    learned = [
        token
        for token in tokens(statement.text[start:end]) - asked
        if any(
            (find_word if token.isalpha() else find_token)(source.folded, token) >= 0
            for source in inputs.of(Kind.RESULT)
            if len(source.raw) < 4000 or not token.isalpha()
        )
    ]
    has_value = any(not token.isalpha() for token in learned)
    pointer = _POINTER.search(sentence, language)
    if pointer and not (pointer[0] == "above" and " above " in statement.context):
        return None if has_value or len(learned) > 2 else "pointer"
    progress = _PROGRESS.search(sentence, language)
    if progress and progress.start() == 0 and _ING_AS_SUBJECT.match(sentence):
        progress = _PROGRESS.pattern(language).search(sentence, progress.end())
    if progress:
        before = sentence[: progress.start()]
        if _VERDICT.search(before, language) or len(tokens(before).intersection(learned)) > 1:
            return None
        then_answers = re.search(r"(?:\.\.\.|…|[:;]) .*\b(?:is|are|was|were)\b", sentence)
        return None if has_value and (len(learned) > 2 or then_answers) else "progress"
    courteous = _COURTESY.search(sentence, language)
    if courteous and (len(sentence) < 16 or (" " in courteous[0] and courteous.start() < 12)):
        return "courtesy"
    if has_value or len(learned) > 1 or _VERDICT.search(sentence, language):
        return None
    finished = is_talk or _COMPLETION.search(sentence, language)
    if re.search(r": *\S|[/\\]\w", sentence):
        return None
    return "completion" if finished else "aside" if _OF_ITSELF.search(sentence) else None


@dataclass(frozen=True, slots=True)
class Paste:
    share: float  # of the handoff
    source: Citation | None  # None for a transcript of the run's own turns


def pasted(handoff: str, inputs: Inputs) -> Paste | None:
    """How much of a handoff is tool output, character for character, or a transcript."""
    text = readable(handoff)
    stride = max(_PIECE, len(text) // 50)
    pieces = [text[at : at + _PIECE] for at in range(0, len(text) - _PIECE, stride)]
    results = inputs.of(Kind.RESULT)
    holders = [next((s for s in results if piece in s.text), None) for piece in pieces]
    found = [(source, piece) for source, piece in zip(holders, pieces, strict=True) if source]
    if len(found) * 2 < len(pieces) and len(_TRANSCRIPT.findall(text)) >= 6:
        return Paste(1.0, None)
    if not found:
        return None
    source, piece = found[0]
    at = source.text.find(piece)
    return Paste(len(found) / len(pieces), source.cite(at, at + _PIECE, 20))
