"""Reading numbers in any locale, with their units and how precisely they are stated."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from handspan_evals.evidence.units import MAGNITUDES, MONEY, NUMBER_WORDS, UNITS, Unit

NUMBER = r"\d{1,3}(?: \d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,']\d+)*(?:e[-+]?\d{1,2}\b)?"

_POINT_DECIMAL = re.compile(r"(?:[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3}|\d+)(?:\.\d+)?(?:e.+)?")
_COMMA_DECIMAL = re.compile(r"(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d+)(?:,\d+)?")
_SUFFIX = re.compile(
    r"\*{0,2}(?:\)?(?: (?:calendar|business|working|consecutive))?(?= (?:day|week|month|year)))?"
    r"[ -]?(%|°\s?[cf]|[$€£¥₹₽₩℃]|[^\W\d_]{1,14}²?)"
)
_PREFIX = re.compile(r"([$€£¥₹₽₩]|\b[a-z]{3}) ?-?$")
_WORD_FOR = {value: word for word, value in reversed(NUMBER_WORDS.items())}
_ROUND = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_FRACTIONS = {"three quarters of a": 0.75, "half a": 0.5, "quarter of a": 0.25, "a": 1}
_ROUND_AMOUNT = re.compile(
    rf"\b({'|'.join([*_FRACTIONS, *NUMBER_WORDS])})( and a half)? ({'|'.join(_ROUND)})\b"
)
_MAX_DIGITS = 30


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to understand a written number."""

    value: float
    step: float  # of its last written digit

    def scaled(self, factor: float) -> Reading:
        return Reading(self.value * factor, self.step * factor)


def readings(token: str) -> list[Reading]:
    """`1.284` is both a little over one and over a thousand. The English reading comes first."""
    if len(token) > _MAX_DIGITS:
        return []
    if token.isdecimal():
        return [Reading(float(token), 1.0)]
    found = []
    if _POINT_DECIMAL.fullmatch(token):
        found.append(_reading(re.sub("[,' ]", "", token)))
    if ("," in token or token.count(".") > 1 or token[-4:-3] == ".") and _COMMA_DECIMAL.fullmatch(
        token
    ):
        found.append(_reading(re.sub("[.' ]", "", token).replace(",", ".")))
    return found


def _reading(plain: str) -> Reading:
    mantissa, _, exponent = plain.partition("e")
    decimals = len(mantissa.partition(".")[2])
    return Reading(float(plain), 10.0 ** (int(exponent or 0) - decimals))


def measure(folded: str, start: int, end: int) -> tuple[float, Unit | None, int]:
    """The magnitude and unit written around a number, and where they end."""
    magnitude, unit = 1.0, None
    if (prefix := _PREFIX.search(folded[max(0, start - 6) : start])) is not None:
        unit = UNITS.get(prefix[1])
        unit = unit if unit is not None and unit.currency else None
    for _ in range(2):
        suffix = _SUFFIX.match(folded, end)
        if suffix is None or (
            folded[end] == " "
            and folded[suffix.end() : suffix.end() + 1].isdigit()
            and suffix[1].isascii()
        ):
            break  # the K of "520 K2 valves" is no thousand
        word = _known_start(suffix[1].replace(" ", ""))
        money = unit is not None and unit.dimension == MONEY
        stop = suffix.end() - len(suffix[1].replace(" ", "")) + len(word)
        if magnitude == 1 and (word in MAGNITUDES or (money and word in ("m", "b", "mm"))):
            magnitude, end = MAGNITUDES.get(word, 1e9 if word == "b" else 1e6), stop
            continue
        if suffix[0] == " g":  # with no space, as in 16g, it is as often gigabytes
            word = "gram"
        elif suffix[0] == "p" and end - start <= 2:  # unlike 720p
            word = "pence"
        if word in UNITS and not money:
            unit, end = UNITS[word], stop
        break
    return magnitude, unit, end


def _known_start(word: str) -> str:
    """In a script with no spaces, the unit is only the start of what follows a number."""
    if word[0] < "\u3040":
        return word
    starts = (word[:length] for length in (2, 1))
    return next((start for start in starts if start in UNITS or start in MAGNITUDES), word)


def spelled(value: float) -> list[str]:
    """A whole number in English words, without its "and"; nothing for any other."""
    if not value.is_integer() or not 0 <= value < 1e12:
        return []
    number, found = int(value), []
    for size, name in (
        (10**9, "billion"),
        (10**6, "million"),
        (1000, "thousand"),
        (100, "hundred"),
    ):
        if number >= size:
            found += [*spelled(float(number // size)), name]
            number %= size
    parts = [number] if number <= 20 else [number - number % 10, number % 10]
    return found + [_WORD_FOR[part] for part in parts if part or not value]


def round_amounts(folded: str) -> Iterator[tuple[float, int, int]]:
    """Those in words, such as "two dozen" and "half a million", with where they stand."""
    if "llion" not in folded and not any(word in folded for word in ("dozen", "hundred", "sand")):
        return
    for found in _ROUND_AMOUNT.finditer(folded):
        count = _FRACTIONS.get(found[1]) or NUMBER_WORDS[found[1]]
        yield (count + 0.5 * bool(found[2])) * _ROUND[found[3]], *found.span()


def written(value: float) -> str:
    return f"{value:,.10g}" if abs(value) < 1e10 else f"{value:,.0f}"
