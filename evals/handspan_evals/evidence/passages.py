"""Picks the few sentences of a source that a sentence of a summary most likely rests on."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from math import log

from handspan_evals.evidence.text import split_sentences, tokens

_MAX_SENTENCE = 600


class Passages:
    def __init__(self, text: str) -> None:
        self.sentences = [
            sentence[at : at + _MAX_SENTENCE]
            for sentence in split_sentences(text)
            for at in range(0, len(sentence), _MAX_SENTENCE)
        ]
        self.tokens = [tokens(sentence) for sentence in self.sentences]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(token for sentence in self.tokens for token in sentence)

    def weight(self, token: str) -> float:
        return log(1 + len(self.sentences) / max(1, self.counts[token]))

    def closest(self, sentence: str, limit: int) -> list[int]:
        """Best first. Each further one is chosen mostly for what the earlier ones lack."""
        wanted = {token: self.weight(token) for token in tokens(sentence) if token in self.counts}
        shared = {
            i: held for i, own in enumerate(self.tokens) if (held := sorted(wanted.keys() & own))
        }
        chosen: list[int] = []
        while shared and len(chosen) < limit:
            chosen.append(
                max(shared, key=lambda index: sum(map(wanted.__getitem__, shared[index])))
            )
            for token in shared.pop(chosen[-1]):
                wanted[token] *= 0.3
        return chosen

    def premise(self, sentence: str, limit: int) -> str:
        return " ".join(self.sentences[index] for index in sorted(self.closest(sentence, limit)))
