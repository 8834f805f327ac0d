"""The two text scorers. They run the rules' own checks on a pair of texts, with no trace."""

from __future__ import annotations

import re
from functools import lru_cache
from math import exp, log
from statistics import fmean

from handspan_evals import nli
from handspan_evals.evidence.claims import check_text
from handspan_evals.evidence.inputs import Inputs, Kind, Source
from handspan_evals.evidence.passages import Passages
from handspan_evals.evidence.polarity import negated_terms, reversals
from handspan_evals.evidence.results import Verdict
from handspan_evals.evidence.text import (
    readable,
    split_sentences,
    stems,
    terms,
    tokens,
    values,
    words,
)
from handspan_evals.evidence.topics import share_kept
from handspan_evals.evidence.units import NUMBER_WORDS

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
_CLAIM_COST = {Verdict.UNCHECKED: 0.1, Verdict.UNSUPPORTED: 0.2, Verdict.CONTRADICTED: 0.2}
_PREMISE_SIZES = (1, 3, 6)  # passages
_STRICTNESS = 2.0  # turns a sum of costs into a score


class _Document:
    def __init__(self, text: str) -> None:
        self.inputs = Inputs([source := Source(Kind.RESULT, "", "source", text)])
        self.passages = Passages(source.text)
        self.tokens = frozenset(self.passages.counts)
        self.words = frozenset(words(source.text))
        self.negated = negated_terms(source.text)


_document = lru_cache(maxsize=8)(_Document)


def faithfulness(summary: str, source: str, model: str | None = None) -> float:
    """How well `source` supports `summary`, from 0 to 1.

    It falls with each number, date, id or name that the source neither states nor yields, with
    words that the source lacks, and with signs of a reversed sense. `model` is the name or folder
    of an entailment model, which then also reads each sentence against its closest passages.
    An empty summary claims nothing, and scores 1.
    """
    text, document = readable(summary), _document(source)
    sentences = split_sentences(text)
    if not sentences:
        return 1.0
    cost = _unfounded(summary, text, document) + _new_words(text, len(sentences), document)
    premises = [document.passages.premise(sentence, 3) for sentence in sentences]
    cost += 0.3 * fmean(
        reversals(sentence, premise, document.words, document.negated)
        for sentence, premise in zip(sentences, premises, strict=True)
    )
    if model is not None:
        judged = _read(sentences, document.passages, nli.load(model))
        cost = (cost + fmean(map(_doubt, judged))) / 2
    return min(1.0, exp(-_STRICTNESS * cost))


def _read(sentences: list[str], passages: Passages, model: nli.Entailment) -> list[nli.Judgement]:
    """Each sentence against ever more passages, until some bear it out.

    One passage may lack a part of it, and among many a small model loses the thread.
    """
    readings: dict[str, list[nli.Judgement]] = {sentence: [] for sentence in sentences}
    open_ = list(readings)
    for size in _PREMISE_SIZES:
        judged = model.judge([(passages.premise(sentence, size), sentence) for sentence in open_])
        for sentence, judgement in zip(open_, judged, strict=True):
            earlier = [] if judgement.is_borne_out else readings[sentence]
            readings[sentence] = [*earlier, judgement]
        open_ = [sentence for sentence in open_ if not readings[sentence][-1].is_borne_out]
    return [
        nli.Judgement(max(j.entailed for j in each), fmean(j.contradicted for j in each))
        for each in map(readings.__getitem__, sentences)
    ]


def _doubt(judgement: nli.Judgement) -> float:
    """A small model often fails to see an entailment, but seldom invents a contradiction."""
    return 1 - judgement.entailed + 4 * judgement.contradicted


def _evenly(probability: float) -> float:
    """From 0 to 1 by its logit, which keeps apart the many that lie close to either end."""
    return min(
        1.0, max(0.0, (log((probability + 1e-4) / (1 - probability + 1e-4)) / log(1e4) + 1) / 2)
    )


def _unfounded(summary: str, text: str, document: _Document) -> float:
    claims = sum(
        _CLAIM_COST.get(claim.verdict, 0) for claim in check_text(summary, document.inputs)
    )
    names = terms(" ".join(_NAME.findall(text))) - document.tokens
    counts = {
        word
        for word in words(text)
        if NUMBER_WORDS.get(word, 0) > 1
        and word not in document.words
        and str(NUMBER_WORDS[word]) not in document.tokens
    }
    return min(claims, 0.6) + 0.15 * min(3, len(names)) + 0.15 * len(counts)


def _new_words(text: str, sentences: int, document: _Document) -> float:
    """A short summary must reword to condense. In a long one, new words are new content."""
    own = tokens(text)
    new = 1 - share_kept(own, document.tokens) if own else 0.0
    return 1.5 * new * min(1, (sentences - 1) / 3) + 3 * max(0, new - 0.6)


def retention(fact: str, summary: str, model: str | None = None) -> float:
    """How much of `fact` is kept in `summary`, from 0 to 1.

    It is the share of the fact's words and values that the summary has, in any inflection. Those
    within one sentence count more, and so does the last word, which mostly says what is new. A
    missing number counts against it. `model` adds whether the summary entails the fact.
    An empty fact scores 1.
    """
    fact, kept = readable(fact), _document(summary)
    wanted = tokens(fact) or frozenset(words(fact))
    if not wanted:
        return 1.0
    held = kept.tokens | kept.words
    starts = {token[:4] for token in held if token.isalpha()}
    loosely = fmean(token in held or (token.isalpha() and token[:4] in starts) for token in wanted)
    together = max((share_kept(wanted, sentence) for sentence in kept.passages.tokens), default=0)
    last = stems(fact)[-1] in held if stems(fact) else loosely
    score = (0.74 * loosely + 0.13 * together + 0.13 * last) * (0.75 if values(fact) - held else 1)
    if model is None:
        return score
    premise = summary if len(summary) <= 1200 else kept.passages.premise(fact, 4)
    (judged,) = nli.load(model).judge([(premise, fact)])
    return 0.45 * score + 0.55 * _evenly(judged.entailed)
