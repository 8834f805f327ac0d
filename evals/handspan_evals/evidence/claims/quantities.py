"""Checks the numbers of a handoff: stated, rounded, converted, counted or worked out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.claims.arithmetic import (
    Amount,
    Interval,
    Sought,
    Workings,
)
from handspan_evals.evidence.claims.checking import UNSUPPORTED, Case, Ruling, supported, unchecked
from handspan_evals.evidence.claims.credit import Wording, asks_to_calculate
from handspan_evals.evidence.claims.excuses import (
    SMALL_COUNT,
    amid_arithmetic,
    excuse,
    is_a_slip,
)
from handspan_evals.evidence.claims.figures import Figure
from handspan_evals.evidence.claims.moments import durations
from handspan_evals.evidence.claims.restatements import restated
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.numerals import Reading, measure, round_amounts, spelled
from handspan_evals.evidence.results import Citation, Verdict
from handspan_evals.evidence.text import find_token
from handspan_evals.evidence.units import MONEY, NUMBER_WORDS, SHARE, TIME, UNITS, Unit, conversions

_ROUGHLY = Cue(
    r"about|around|roughly|approx~|nearly|almost|some|circa|close to|just (?:over|under)|order of",
    r"""etwa|rund|ca|ungefähr|knapp|gut|fast|environ|près de|presque|unos|unas|cerca de|casi|quase
    aproximad~|alrededor|ongeveer|около|примерно|почти""",
    "约|約|大约|およそ|近|약",
)
_PERIODS = {
    "hour": (60, 24),
    "day": (24, 7, 30, 365),
    "dai": (24, 7, 30, 365),
    "week": (7, 52),
    "month": (12, 30),
    "quarter": (3, 4),
    "year": (12, 52, 365),
    "annual": (12, 52, 365),
    "half": (2,),
    "halv": (2,),
    "doubl": (2,),
    "exponential": (2,),
    "twice": (2,),
    "both": (2,),
}
_PERIOD = re.compile(rf"\b({'|'.join(_PERIODS)})")
_COUNTED = re.compile(rf"\b(both|{'|'.join(NUMBER_WORDS)}) (?:night|day|week|month|year)s")
_FACTOR_WORDS = {" half": 0.5, "double": 2, "twice": 2, "triple": 3}
_MULTIPLES = (" and a half", " times", " month", " week")  # each after a number in words
_AGE = Cue("aged?|old|born|birth~", "alt|alter|âgée?|edad|idade|età", "岁|歳|세")
_CODE = re.compile(r"\d+(?:-\d+){2,}")
_A_WORKING = 3  # numbers; one step that was not found takes the later ones with it
_MAX_OPEN = 80
_MAX_DERIVATIONS = 12  # that fail; a handoff with more is plainly not grounded


@dataclass(frozen=True, slots=True)
class _Target:
    low: float
    high: float
    factor: float | None = None  # of the unit in which a source would state it, if not the claim's


class QuantityCheck:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._language = case.statement.language
        self._intervals: dict[tuple[Mention, Reading], Interval] = {}
        self._rough = {m for m in case.mentions if m.readings and self._is_rough(m)}

    def check(self, mentions: Sequence[Mention]) -> dict[Mention, Ruling]:
        """Numbers that hold, and those only supposed, are operands for the rest."""
        rulings = {mention: self._stated(mention) for mention in mentions}
        open_ = [mention for mention, ruling in rulings.items() if ruling is None]
        done = {mention: ruling for mention, ruling in rulings.items() if ruling is not None}
        known = [
            m
            for m in mentions
            if m in done or m.token == "100" or self._case.statement.is_proposal(m.start)
        ]
        failed: list[Mention] = []
        worked_out = -1  # where the last number that was derived stands
        for mention in open_:
            if len(failed) >= _MAX_DERIVATIONS or mention not in open_[:_MAX_OPEN]:
                done[mention] = unchecked("too many numbers to work out")
            elif ruling := self._derived(mention, known) or self._excused(mention, known):
                done[mention] = ruling
                known.append(mention)
                is_a_gloss = self._case.statement.folded.endswith("(", 0, mention.start)
                if ruling.verdict is Verdict.DERIVED or is_a_gloss:
                    worked_out = mention.start
            else:
                failed.append(mention)
        # A total may come before its parts, and a share before both.
        for mention in failed * 2:
            if mention in done or mention.start >= worked_out:
                continue
            if ruling := self._derived(mention, known):
                done[mention] = ruling
                known.append(mention)
                worked_out = len(self._case.statement.raw)
        derived = [mention for mention, ruling in done.items() if ruling.verdict is Verdict.DERIVED]
        failed = [mention for mention in failed if mention not in done]
        if len(failed) >= _A_WORKING and asks_to_calculate(self._case.statement.context[:500]):
            return done | dict.fromkeys(failed, unchecked("a step of the calculation asked for"))
        for mention in failed:
            done[mention] = amid_arithmetic(self._case, mention, derived) or UNSUPPORTED
        return done

    def _excused(self, mention: Mention, known: Sequence[Mention]) -> Ruling | None:
        if ruling := excuse(self._case, mention):
            return ruling
        intervals = [self._interval(mention, reading) for reading in self._readings(mention)]
        return restated(self._case, mention, intervals, known)

    def _stated(self, mention: Mention) -> Ruling | None:
        if ruling := self._verbatim(mention):
            return ruling
        doubtful = None
        for target in self._targets(mention):
            for figure in self._case.figures.between(target.low, target.high)[:200]:
                ruling = self._weigh(mention, figure, target)
                if ruling is not None and ruling.verdict is Verdict.SUPPORTED:
                    return ruling
                doubtful = doubtful or ruling
        return doubtful or self._spelled_out(mention) or self._in_another_unit(mention)

    def _verbatim(self, mention: Mention) -> Ruling | None:
        """Five digits or more do not occur by chance, wherever they stand."""
        token = mention.token
        if mention.magnitude == 1 and sum(map(str.isdigit, token.strip("0.,"))) >= 5:
            for source in self._case.inputs.evidence:
                if (at := find_token(source.folded, token)) >= 0:
                    return supported(source.cite(at, at + len(token)))
        return self._as_part_of_a_code(mention)

    def _as_part_of_a_code(self, mention: Mention) -> Ruling | None:
        """The 14 of "2023-14-06", where an input has the whole."""
        folded = self._case.statement.folded
        if not (folded.endswith("-", 0, mention.start) or folded.startswith("-", mention.end)):
            return None
        for code in _CODE.finditer(folded, max(0, mention.start - 20), mention.end + 20):
            if code.start() <= mention.start < code.end():
                source = self._case.inputs.find(code[0])
                return supported(source) if source else None
        return None

    def _weigh(self, mention: Mention, figure: Figure, target: _Target) -> Ruling | None:
        """Whether a figure of the right size is the same thing, or a coincidence."""
        unit, other = mention.unit, figure.unit
        if unit is not None and other is not None:
            wanted = unit.factor if target.factor is None else target.factor
            same_size = abs(other.factor / wanted - 1) < 0.11 if wanted else False
            if unit.dimension != other.dimension and MONEY not in (unit.dimension, other.dimension):
                return None
            if unit.dimension == other.dimension and not same_size:
                return None
            if SHARE in (unit.dimension, other.dimension) and unit.dimension != other.dimension:
                return None
        chance = self._case.figures.chance(target.low, target.high)
        agree = unit is not None and other is not None
        if target.factor is not None and not agree:
            # With no unit to go by, a conversion is one of many guesses.
            telling = figure.value >= 10 or not figure.value.is_integer()
            if not (
                figure.in_focus and telling and (chance < 0.1 or figure.source.odd_lines)
            ) and not self._agrees(mention, figure):
                return None
            return supported(figure.cite())
        if chance < 0.02 or len(figure.source.folded) <= SHORT or self._agrees(mention, figure):
            return supported(figure.cite())
        plain = bool(figure.source.odd_lines) or self._in_table(figure)
        if figure.in_focus and (agree or unit is None or chance < 0.5 or plain):
            return supported(figure.cite())
        if self._language is not Language.ENGLISH or not self._case.neighbours(mention):
            return unchecked("it may occur there by chance", figure.cite())
        return None

    def _agrees(self, mention: Mention, figure: Figure) -> bool:
        return self._case.agrees(mention, figure.source, figure.start)

    @staticmethod
    def _in_table(figure: Figure) -> bool:
        """A bare cell takes its meaning from a header that may be far away."""
        before = figure.source.folded[max(0, figure.start - 2) : figure.start]
        return before in ("  ", "| ", ", ") or before[-1:] in ",|\t["

    def _targets(self, mention: Mention) -> Iterator[_Target]:
        for reading in self._readings(mention):
            low, high = self._interval(mention, reading)
            yield _Target(low, high)
            if mention.magnitude != 1:  # a table in thousands, or "4.2m" as written
                for scale in {mention.magnitude, 1e3} - {1}:
                    yield _Target(low / scale, high / scale)
            if mention.unit is not None:
                yield from _converted(low, high, mention.unit)
            elif self._case.statement.folded[mention.end : mention.end + 1] in ("m", "g", "t"):
                for scale in (1e-3, 60, 1e3, 1e6, 2**20, 1e9, 2**30, 1e12):
                    yield _Target(low * scale, high * scale)
            elif self._case.statement.folded.startswith((" core", " cpu", " vcpu"), mention.end):
                yield _Target(low * 1e3, high * 1e3)  # given in thousandths, as 500m
        yield from self._with_magnitude(mention)

    def _with_magnitude(self, mention: Mention) -> Iterator[_Target]:
        """The source may write 1.2M for the handoff's 1,200,000."""
        low, high = self._interval(mention, mention.readings[0])
        for scale in (1e3, 1e4, 1e6, 1e8, 1e9) if low >= 1e3 else ():
            for figure in self._case.figures.between(low / scale, high / scale)[:20]:
                folded = figure.source.folded
                letter = {1e6: "m", 1e9: "b"}.get(scale) == folded[figure.end : figure.end + 1]
                if letter or measure(folded, figure.start, figure.end)[0] == scale:
                    yield _Target(low / scale, high / scale)

    def _readings(self, mention: Mention) -> Sequence[Reading]:
        first = mention.readings[0]
        if self._language is Language.ENGLISH and re.fullmatch(r"\d+[,.]\d{3}", mention.token):
            return [r for r in mention.readings if not 999 < _ratio(r.value, first.value) < 1001]
        return mention.readings

    def _interval(self, mention: Mention, reading: Reading) -> Interval:
        """The true values that could honestly be written so."""
        if (key := (mention, reading)) not in self._intervals:
            self._intervals[key] = self._honest_range(mention, reading)
        return self._intervals[key]

    def _honest_range(self, mention: Mention, reading: Reading) -> Interval:
        value, step = reading.value, reading.step
        rough, grain = mention in self._rough, step
        while value and step >= 1 and value % (grain * 10) == 0:
            grain *= 10
        reach = max(step / 2, min(grain / 2, value * (0.15 if rough else 0.025)))
        if rough:
            reach = max(reach, value * 0.03)
        slack = reach * 1e-6
        return value - reach - slack, value + reach + slack

    def _is_rough(self, mention: Mention) -> bool:
        folded = self._case.statement.folded
        before = folded[max(0, mention.start - 18) : mention.start]
        if before.endswith(("~", "≈", "~ ", "≈ ")) or folded.startswith("+", mention.end):
            return True
        return bool(_ROUGHLY.search(before, self._language))

    def _spelled_out(self, mention: Mention) -> Ruling | None:
        spelling = spelled(mention.readings[0].value)
        for source in self._case.inputs.evidence if spelling else ():
            if all(word in source.folded for word in spelling):
                pattern = r"[ ,-]{1,2}(?:and )?".join(spelling).replace("one[", "(?:one|a)[")
                if found := re.search(rf"\b{pattern}\b", source.folded):
                    return supported(source.cite(*found.span()))
        value = mention.readings[0].value
        return next((supported(at) for amount, at in self._in_large_words if amount == value), None)

    @cached_property
    def _in_large_words(self) -> list[tuple[float, Citation]]:
        return [
            (amount, source.cite(start, end))
            for source in self._case.inputs.evidence
            if len(source.folded) <= SHORT
            for amount, start, end in round_amounts(source.folded)
        ]

    def _in_another_unit(self, mention: Mention) -> Ruling | None:
        """The very number, with the wrong unit: 540 seconds reported as 540 minutes."""
        value, unit = mention.readings[0].value, mention.unit
        if self._case.statement.folded.startswith(("/", " per "), mention.end):
            return None  # a rate, which the input may name by either of its units
        for figure in self._case.figures.between(value, value)[:20] if unit and value > 12 else ():
            other = figure.unit
            is_factor = figure.source.folded.startswith((" *", "*"), figure.end)
            if (
                figure.in_focus
                and unit
                and other
                and other.dimension == unit.dimension
                and not is_factor
            ):
                return Ruling(Verdict.CONTRADICTED, figure.cite(), "the input has another unit")
        return None

    def _derived(self, mention: Mention, known: Sequence[Mention]) -> Ruling | None:
        unit = mention.unit
        if unit is None and mention.readings[0].value <= SMALL_COUNT and mention.token.isdecimal():
            return None
        stated, wording = self._operands(mention, known), Wording(self._case.statement, mention)
        doubtful, loosest = None, wording.loosest(len(self._case.figures.data))
        for reading in self._readings(mention):
            low, high = self._interval(mention, reading)
            span = unit or (UNITS["years"] if high < 120 and self._speaks_of_age else None)
            if span and span.dimension == TIME and (how := durations(self._case, low, high, span)):
                return Ruling(Verdict.DERIVED, note=how)
            converted = [(t.low, t.high) for t in _converted(low, high, unit)]
            if mention.magnitude != 1:  # its operands may have the same word for it
                converted.append((low / mention.magnitude, high / mention.magnitude))
            sought = Sought((low, high), unit, converted, stated)
            for found in self._workings.derivations(sought, loosest):
                verdict = wording.credit(found)
                if verdict is Verdict.DERIVED:
                    return Ruling(verdict, note=found.how)
                if verdict is not None:
                    doubtful = doubtful or unchecked(f"it could be {found.how}, though by chance")
        return None if doubtful and is_a_slip(self._case, mention) else doubtful

    def _operands(self, mention: Mention, known: Sequence[Mention]) -> list[Amount]:
        others = (other for other in known if other is not mention)
        amounts = []
        for other in sorted(others, key=lambda other: abs(other.start - mention.start))[:14]:
            in_table = other in self._in_tables
            for reading in self._readings(other):
                amounts.append(Amount(reading.value, other.unit))
                if in_table and other.unit is None and mention.unit is not None:
                    amounts.append(Amount(reading.value, mention.unit))
        sentence = self._case.sentence(mention)
        in_words = [NUMBER_WORDS.get(word) for word in re.findall("[a-z]+", sentence)]
        in_words += self._counts_in_words
        periods = [n for word in _PERIOD.findall(sentence) for n in _PERIODS[word]]
        if mention.unit is not None and mention.unit.dimension == SHARE:
            periods = periods[:1]  # two of them would make a share out of nothing
        units = [mention.unit, *(amount.unit for amount in (*amounts, *self._given))]
        if {TIME, SHARE} <= {unit.dimension for unit in units if unit} and self._has_short_spans:
            amounts += [Amount(days, UNITS["days"]) for days in (1, 7, 30, 31, 365)]  # for uptime
        return [
            *amounts,
            *self._given,
            *self._in_words,
            *(Amount(n) for n in (*in_words, *periods) if n),
        ]

    @cached_property
    def _counts_in_words(self) -> list[int]:
        """A short handoff says "four days" or "both months" once, and then prices them."""
        found = _COUNTED.findall(self._case.statement.folded[:SHORT])
        counts = sorted({NUMBER_WORDS.get(word, 2) for word in found} - {1})
        return counts if len(counts) <= 2 else []

    @cached_property
    def _in_tables(self) -> frozenset[Mention]:
        statement = self._case.statement
        starts = ((m, statement.sentence_at(m.start)[0]) for m in self._case.mentions)
        return frozenset(m for m, start in starts if statement.folded[start] == "|")

    @cached_property
    def _in_words(self) -> list[Amount]:
        """The few factors that short inputs spell out, as in "two and a half months' rent"."""
        text = " ".join(s.folded for s in self._case.inputs.evidence if len(s.folded) <= SHORT)
        found: set[float] = {factor for word, factor in _FACTOR_WORDS.items() if word in text}
        for multiple in _MULTIPLES:
            for before in text.split(multiple)[:-1]:
                if count := NUMBER_WORDS.get(before[-12:].rpartition(" ")[2]):
                    found.add(count + 0.5 * multiple.endswith("half"))
        return [Amount(factor) for factor in sorted(found - {0, 1})] if len(found) <= 4 else []

    @cached_property
    def _speaks_of_age(self) -> bool:
        statement = self._case.statement
        return bool(
            _AGE.search(f"{statement.context[:500].lower()} {statement.folded}", self._language)
        )

    @cached_property
    def _has_short_spans(self) -> bool:
        units = (figure.unit for figure in self._case.figures.data[:100])
        return any(unit and unit.dimension == TIME and unit.factor <= 3600 for unit in units)

    @cached_property
    def _given(self) -> list[Amount]:
        """The few numbers of the brief."""
        figures = [f for f in self._case.figures.all if f.source.label in ("brief", "task")]
        amounts = [Amount(f.value, f.unit) for f in figures if not 1900 <= f.value <= 2100]
        return amounts if len(amounts) <= 8 else []

    @cached_property
    def _workings(self) -> Workings:
        return Workings(self._case.figures)


def _converted(low: float, high: float, unit: Unit | None) -> Iterator[_Target]:
    middle, reach = (low + high) / 2, (high - low) / 2
    for value, scale, factor in conversions(middle, unit) if unit else ():
        yield _Target(abs(value) - reach * scale, abs(value) + reach * scale, factor)


def _ratio(a: float, b: float) -> float:
    return max(a, b) / min(a, b) if min(a, b) > 0 else 1.0
