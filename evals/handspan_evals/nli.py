"""The optional local entailment model, for claims that are wrong in words and not in numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from handspan_collector.display import plain
from handspan_collector.errors import HandspanError

_MAX_TOKENS = 384
_BATCH = 8


@dataclass(frozen=True, slots=True)
class Judgement:
    """Probabilities; the rest is neutral."""

    entailed: float
    contradicted: float


class Entailment:
    """A cross-encoder trained on natural language inference, run on the CPU."""

    def __init__(self, tokenizer: Any, model: Any, labels: tuple[int, int]) -> None:
        self._tokenizer = tokenizer
        self._model = model
        self._entailed, self._contradicted = labels

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Judgement]:
        """For each (premise, hypothesis)."""
        import torch

        by_length = sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        judged = {}
        for at in range(0, len(by_length), _BATCH):
            batch = by_length[at : at + _BATCH]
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
