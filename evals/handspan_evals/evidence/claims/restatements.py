"""A known amount said another way. Tried only on numbers that nothing else accounts for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

from handspan_evals.evidence.claims.arithmetic import Interval
from handspan_evals.evidence.claims.checking import Case, Ruling, unchecked
from handspan_evals.evidence.claims.figures import Figure
from handspan_evals.evidence.languages import FUNCTION_WORDS, Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.numerals import written
from handspan_evals.evidence.results import Verdict
from handspan_evals.evidence.units import (
    AMBIGUOUS_UNITS,
    MONEY,
    SI_PREFIXES,
    TEMPERATURE,
    TIME,
    UNITS,
    Unit,
    conversions,
)

_SYMBOL = re.compile(r" ?([a-zµμω]{1,4})(?!\w)(?! the| an? )")
_CLOCK = re.compile(r"(?<![\d:+-])(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?![\d:])")
_ISO_LENGTH = re.compile(r"pt(\d{1,4})h(\d\d?)m")
# After a date, or at the head of a log line, it tells when and not how long.
_BEFORE_A_MOMENT = re.compile(r"(?:\d[t ]|\bat |\n\W?)$")
_CALENDAR_FACTORS = (4, 7, 12, 24, 30, 52, 60, 365)
_MAX_FIGURES = 40  # among more, one would convert by chance
_MAX_CLOCKS = 12
_MAX_RATES = 4


def restated(
    case: Case, mention: Mention, intervals: Sequence[Interval], known: Sequence[Mention]
) -> Ruling | None:
    """`intervals` hold what the number could honestly stand for; `known` are those that hold."""
    folded = case.statement.folded
    start, end = case.statement.sentence_at(mention.start)
    beside = [other for other in known if start <= other.start < end and other is not mention]
    units = _meanings(mention.unit, _symbol(folded, mention.end))

    def fits(value: float, unit: Unit) -> bool:
        values = (other for own in units for other in _in_unit(value, unit, own))
        return any(low <= other <= high for other in values for low, high in intervals)

    if units:
        for other in beside:
            for unit in _meanings(other.unit, _symbol(folded, other.end)):
                if unit != mention.unit and any(fits(r.value, unit) for r in other.readings):
                    return Ruling(Verdict.DERIVED, note=f"{other.token} in another unit")
        for figure in _few_figures(case):
            # A large bare figure may be in the base unit: 36000000 for 36 MHz.
            is_bare = figure.value >= 10_000 and figure.unit is None
            bases = [Unit(unit.dimension, 1) for unit in units if is_bare and unit.factor >= 1000]
            if any(fits(figure.value, unit) for unit in (*_meanings_of(figure), *bases)):
                note = f"{written(figure.value)} in another unit"
                return Ruling(Verdict.DERIVED, figure.cite(), note)
    if any(unit.dimension == TIME for unit in units) and (ruling := _from_a_clock(case, fits)):
        return ruling
    return _for_another_period(case, mention, beside)


def _symbol(folded: str, end: int) -> str:
    """The short word after a number. In "48 in the", `in` is none."""
    found = _SYMBOL.match(folded, end)
    if found is None or (len(found[1]) > 1 and found[1] in FUNCTION_WORDS - {"in"}):
        return ""
    return found[1]


def _meanings(unit: Unit | None, symbol: str) -> list[Unit]:
    """An unknown symbol is a dimension of its own, so that kV meets V and GHz meets MHz."""
    if unit is not None or not symbol:
        return [unit] if unit else []
    found = [*AMBIGUOUS_UNITS.get(symbol, ()), Unit(f"[{symbol}]", 1)]
    factors = SI_PREFIXES.get(symbol[0], ()) if len(symbol) > 1 else ()
    return found + [Unit(f"[{symbol[1:]}]", factor) for factor in factors]


def _meanings_of(figure: Figure) -> list[Unit]:
    _, joint, ending = figure.label.rpartition("_")
    symbol = ending if joint and len(ending) <= 4 else _symbol(figure.source.folded, figure.end)
    return _meanings(figure.unit or UNITS.get(symbol), symbol)


def _in_unit(value: float, unit: Unit, wanted: Unit) -> Iterator[float]:
    if unit.dimension != wanted.dimension or unit.dimension == MONEY:
        return
    if unit.dimension == TEMPERATURE and unit != wanted:
        yield abs(conversions(value, unit)[0][0])
    elif unit != wanted:
        yield value * unit.factor / wanted.factor


def _few_figures(case: Case) -> list[Figure]:
    near = list(islice((f for f in case.figures.data if f.in_focus), _MAX_FIGURES + 1))
    return near if len(near) <= _MAX_FIGURES else []


def _from_a_clock(case: Case, fits: Callable[[float, Unit], bool]) -> Ruling | None:
    """1:45 may be a length, of hours and minutes or of minutes and seconds. PT1H45M is one."""
    for source in case.inputs.evidence:
        for found in islice(_ISO_LENGTH.finditer(source.folded), _MAX_CLOCKS):
            if fits((int(found[1]) * 60 + int(found[2])) * 60_000, UNITS["ms"]):
                return Ruling(Verdict.DERIVED, source.cite(*found.span()), "in another unit")
    clocks = (
        (source, found)
        for source, focus in case.focus.items()
        if ":" in source.folded
        for start, end in focus.ranges
        for found in _CLOCK.finditer(source.folded, start, end)
        if not _BEFORE_A_MOMENT.search(source.folded[max(0, found.start() - 4) : found.start()])
    )
    for source, found in islice(clocks, _MAX_CLOCKS):
        minutes = int(found[1]) * 60 + int(found[2])
        lengths = [minutes * 60 + int(found[3])] if found[3] else [minutes * 60, minutes]
        if any(fits(seconds * 1000, UNITS["ms"]) for seconds in lengths):
            return unchecked(f"{found[0]} may be a length of time", source.cite(*found.span()))
    return None


def _for_another_period(case: Case, mention: Mention, beside: Sequence[Mention]) -> Ruling | None:
    """A rate by the month given by the year, whatever words name the two periods.

    With no word to go by, the product must be exact, and in English too precise for chance.
    """
    digits = len(re.sub(r"\D", "", mention.token).strip("0"))
    if digits < 3 and case.statement.language is Language.ENGLISH:
        return None
    rates = [r.value for m in beside[:_MAX_RATES] if m.unit == mention.unit for r in m.readings]
    if digits >= 3 and len(figures := _few_figures(case)) <= _MAX_RATES:
        rates += [figure.value for figure in figures if figure.unit in (None, mention.unit)]
    for reading, rate, factor in product(mention.readings, rates, _CALENDAR_FACTORS):
        for sign, value in (("×", rate * factor), ("÷", rate / factor)):
            if rate != 1 and abs(value - reading.value) <= min(reading.step / 2, value / 1000):
                return unchecked(f"it could be {written(rate)} {sign} {factor}, for another period")
    return None
