"""The optional local entailment model, for claims that are wrong in words and not in numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError

_MAX_TOKENS = 384
_BATCH = 8
_PADDING = 1.25  # the longest text of a batch over its shortest: padding costs as much as text
_REMEMBERED = 5000  # pairs

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Judgement:
    """Probabilities; the rest is neutral."""

    entailed: float
    contradicted: float

    @property
    def is_borne_out(self) -> bool:
        return self.entailed >= 0.5


class Entailment:
    """A cross-encoder trained on natural language inference, run on the CPU."""

    def __init__(self, tokenizer: Any, model: Any, labels: tuple[int, int]) -> None:
        self._tokenizer = tokenizer
        self._model = model
        self._entailed, self._contradicted = labels
        self._judged: dict[Pair, Judgement] = {}

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement]:
        """For each (premise, hypothesis). A session that is scored again asks the same ones."""
        import torch

        if len(self._judged) > _REMEMBERED:
            self._judged = {}
        judged = self._judged
        for batch in _batches({pair for pair in pairs if pair not in judged}):
            premises, hypotheses = map(list, zip(*batch, strict=True))
            inputs = self._tokenizer(
                premises,
                hypotheses,
                truncation=True,
                max_length=_MAX_TOKENS,
                padding=True,
                return_tensors="pt",
            )
            with torch.inference_mode():
                rows = self._model(**inputs).logits.softmax(-1).tolist()
            for pair, row in zip(batch, rows, strict=True):
                judged[pair] = Judgement(row[self._entailed], row[self._contradicted])
        return [judged[pair] for pair in pairs]


def _batches(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    batch: list[Pair] = []
    limit = 0.0
    for length, pair in sorted((len(pair[0]) + len(pair[1]), pair) for pair in pairs):
        if batch and (len(batch) == _BATCH or length > limit):
            yield batch
            batch = []
        if not batch:
            limit = length * _PADDING
        batch.append(pair)
    if batch:
        yield batch


def load(name_or_folder: str) -> Entailment:
    """A model from a folder, or by name from the Hugging Face hub. It is loaded once a process."""
    loaded = _load(name_or_folder)
    if isinstance(loaded, str):
        raise HandspanError(loaded)
    return loaded


@lru_cache(maxsize=2)
def _load(name: str) -> Entailment | str:
    """A failure is kept too, so that each rule of each session does not wait for the hub."""
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        return "the entailment model needs the nli extra: install Handspan with [nli]"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = _from_pretrained(transformers.AutoTokenizer, name)
        classifier = transformers.AutoModelForSequenceClassification
        model = _from_pretrained(classifier, name, use_safetensors=True)
    except (OSError, ValueError) as error:
        return f"cannot load the entailment model {name!r}: {plain(str(error), 160)}"
    labels = {str(label).lower()[:6]: int(index) for index, label in model.config.id2label.items()}
    if not {"entail", "contra"} <= labels.keys():
        return f"{name!r} is no entailment model: it lacks the labels entailment and contradiction"
    return Entailment(tokenizer, model.eval(), (labels["entail"], labels["contra"]))


def _from_pretrained(loader: Any, name: str, **options: bool) -> Any:
    """The hub is asked only for a model that is not on this machine. No code of its is run."""
    try:
        return loader.from_pretrained(
            name, local_files_only=True, trust_remote_code=False, **options
        )
    except (OSError, ValueError):
        return loader.from_pretrained(name, trust_remote_code=False, **options)
