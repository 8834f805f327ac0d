"""Buries a tool result in output that has nothing to do with the task, but is full of numbers."""

import json
import random

from handspan_evals.evidence.languages import word_set

_WORDS = sorted(
    word_set(
        """amber basin cedar delta ember fjord grove harbor inlet juniper kestrel lagoon meadow
        nectar orchid prairie quartz ridge summit tundra umber valley willow yarrow zephyr worker
        shard bucket cursor segment buffer replica channel handler parser session batch queue"""
    )
)
_EVERYDAY = sorted(
    word_set(
        """the of and to in a is was with for on report service customer request error value result
        version account payment region order timeout failure total average failed pending"""
    )
)


def bury(result, size, rng: random.Random, kind=None):
    line = kind or rng.choice(KINDS)
    lines, length = [], 0
    while length < size:
        lines.append(line(rng))
        length += len(lines[-1]) + 1
    lines.insert(rng.randrange(len(lines)), result)
    return "\n".join(lines)


def _log_line(rng):
    level = rng.choices(["INFO", "DEBUG", "WARN", "ERROR"], [60, 30, 8, 2])[0]
    time = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}"
    return (
        f"{time}:{rng.randrange(60):02}:{rng.randrange(60):02}Z {level} {_phrase(rng, 3)} "
        f"id={rng.getrandbits(32):08x} took={rng.randint(1, 2000)}ms n={rng.randint(0, 500)}"
    )


def _record(rng):
    figures = {"weight": round(rng.uniform(0, 500), 2), "slots": rng.randint(0, 200)}
    return json.dumps({"ref": rng.randint(1000, 99999), "tag": _phrase(rng, 2)} | figures)


def _table_row(rng):
    figures = f"{rng.randint(0, 999)} | {rng.uniform(0, 100):.1f}% | {rng.uniform(0, 9999):.2f}"
    return f"{_phrase(rng, 2)} | {figures}"


def _sentence(rng):
    return f"The {_phrase(rng, 3)} had {rng.randint(2, 300)} {_phrase(rng, 4)}."


def _paragraph(rng):
    """Long lines of no one pattern, in everyday words that a handoff may use too."""
    words = rng.choices(_EVERYDAY + _WORDS, k=rng.randint(20, 300))
    for at in rng.sample(range(len(words)), len(words) // 12):
        words[at] = rng.choice([str(rng.randint(2, 999)), f"{rng.uniform(0, 999):.2f}"])
    for at in rng.sample(range(len(words)), len(words) // 10):
        words[at] += rng.choice(".,")
    return " ".join(words)


def _phrase(rng, length):
    return " ".join(rng.choices(_WORDS, k=length))


KINDS = (_log_line, _record, _table_row, _sentence, _paragraph)
