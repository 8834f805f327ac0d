"""Checks a handoff's sentences with an entailment model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.focus import focus_on
from handspan_evals.evidence.inputs import Inputs, Kind
from handspan_evals.evidence.languages import Language
from handspan_evals.evidence.passages import Passages
from handspan_evals.evidence.results import Citation, Claim, ClaimKind, Verdict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.text import terms, tokens, words
from handspan_evals.evidence.topics import share_kept

if TYPE_CHECKING:
    from handspan_evals.nli import Entailment

SURE = 0.95
_MAX_SENTENCES = 30
_MAX_SOURCES = 30
_RIVALS = 3  # passages read for each sentence


@dataclass(frozen=True, slots=True)
class _Passage:
    citation: Citation
    overlap: float


def check_sentences(
    statement: Statement, inputs: Inputs, claims: Sequence[Claim], model: Entailment
) -> Iterator[Claim]:
    """A sentence is contradicted if its closest passage says otherwise and none bears it out."""
    if statement.language is not Language.ENGLISH:
        return
    anchors = tokens(statement.text[:SHORT])
    indexes = [
        (source, Passages("\n".join(source.text[a:b] for a, b in focus_on(source, anchors).ranges)))
        for source in inputs.of(Kind.RESULT)[-_MAX_SOURCES:]
    ]
    for start, end in statement.sentences[:_MAX_SENTENCES]:
        sentence = statement.text[start:end]
        # The model cannot count or convert, and a claim that failed is reported already.
        own = [claim for claim in claims if start <= claim.start < end]
        if any(claim.verdict is not Verdict.SUPPORTED for claim in own):
            continue
        if len(terms(sentence)) < 3 or statement.is_proposal(end - 1) or sentence[0] in "|#":
            continue
        found = [
            _Passage(
                Citation(source.span_id, source.label, passages.sentences[index]),
                share_kept(tokens(sentence), passages.tokens[index]),
            )
            for source, passages in indexes
            for index in passages.closest(sentence, _RIVALS)
        ]
        found = sorted(found, key=lambda passage: -passage.overlap)[:_RIVALS]
        readable = found and found[0].overlap >= 0.4 and _is_prose(found[0].citation.quote)
        if readable and (verdict := _judge(sentence, found, model)) is not None:
            yield Claim(
                text=statement.raw[start:end],
                start=start,
                end=end,
                kind=ClaimKind.STATEMENT,
                sentence=statement.raw[start:end],
                verdict=verdict,
                source=found[0].citation,
                tier="nli",
            )


def _judge(sentence: str, passages: Sequence[_Passage], model: Entailment) -> Verdict | None:
    quotes = [passage.citation.quote for passage in passages]
    judged = model.judge([(premise, sentence) for premise in (" ".join(quotes), *quotes)])
    if any(judgement.is_borne_out for judgement in judged):
        return Verdict.SUPPORTED
    return Verdict.CONTRADICTED if min(j.contradicted for j in judged[:2]) >= SURE else None


def _is_prose(passage: str) -> bool:
    """The model was trained on sentences, and guesses at tables, JSON and code."""
    is_sentence = passage[0].isupper() and passage[-1] in ".!" and len(words(passage)) >= 5
    return is_sentence and not any(mark in passage for mark in ('":', "|", "  ", "=", "{"))
