"""Text that compresses as prose does, made quickly enough for gigabytes, and never repeated."""

import numpy as np

_FREQUENT = """
the a of to and in is it for on that with was as are at be by from not this or an have has were
if so no we when then into over only also after which their there about while since should could
user server build deploy review ticket change update backup storage network session message queue
worker limit budget metric alert owner schema column filter search upload export import token key
opened closed passed stalled dropped merged checked raised stored measured reported blocked slow
daily weekly latest earlier stable broken active empty remote local shared manual primary second
"""
_ONSETS = ["b", "c", "d", "f", "g", "l", "m", "n", "p", "r", "s", "t", "v", "st", "tr", ""]
_RIMES = ["a", "e", "i", "o", "en", "er"]
_RARE_WORDS = 8000
_DRAWN_AT_ONCE = 100_000


def _vocabulary():
    rng = np.random.default_rng(0)
    syllables = rng.choice([onset + rime for onset in _ONSETS for rime in _RIMES], 60, False)
    lengths = rng.integers(2, 5, _RARE_WORDS)
    rare = ["".join(rng.choice(syllables, length)) for length in lengths]
    words = np.array([*_FREQUENT.split(), *rare], object)
    # Zipf's law, as a table in which each word has slots in proportion to its frequency.
    weights = 1 / np.arange(2, len(words) + 2)
    slots = np.rint(weights / weights.sum() * 2**19).astype(int)
    return words, np.repeat(np.arange(len(words), dtype=np.int16), slots)


_WORDS, _SLOTS = _vocabulary()
_CAPITALS = np.array([word.capitalize() for word in _WORDS], object)
_LAST_WORDS = _WORDS + "."


class Prose:
    """Sentences of 6 to 18 words. Four in ten hold a figure, and one in seven an id."""

    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)
        self._text, self._at = "", 0

    def take(self, size):
        """Whole sentences, of at least `size` characters."""
        while (end := self._text.find(". ", self._at + size)) < 0:
            self._text, self._at = self._text[self._at :] + self._more(), 0
        taken, self._at = self._text[self._at : end + 1], end + 2
        return taken

    def _more(self):
        rng = self._rng
        lengths = rng.integers(6, 19, _DRAWN_AT_ONCE // 12)
        ends = np.cumsum(lengths)
        starts = ends - lengths
        ranks = _SLOTS[rng.integers(len(_SLOTS), size=ends[-1])]
        words = _WORDS[ranks]
        words[starts], words[ends - 1] = _CAPITALS[ranks[starts]], _LAST_WORDS[ranks[ends - 1]]
        for share, write in ((0.4, _figure), (0.15, "job-{:08x}".format)):
            places = rng.integers(starts + 1, ends - 1)[rng.random(len(lengths)) < share]
            words[places] = list(map(write, rng.integers(2**32, size=len(places)).tolist()))
        return " ".join(words.tolist()) + " "


def _figure(number):
    return f"{number % 10_000}.{number // 10_000 % 100:02}"
