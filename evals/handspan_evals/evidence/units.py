"""Units of measure, and the words that multiply a number."""

from __future__ import annotations

from dataclasses import dataclass

SHARE, MONEY, TIME, DATA, TEMPERATURE = "share", "money", "time", "data", "temperature"
DAY = 86_400


@dataclass(frozen=True, slots=True)
class Unit:
    dimension: str
    factor: float  # of the dimension's base unit
    currency: str = ""


def _units(dimension: str, names_by_factor: dict[float, str]) -> dict[str, Unit]:
    return {
        name: Unit(dimension, factor)
        for factor, names in names_by_factor.items()
        for name in names.split()
    }


_CURRENCIES = {
    "usd": "$ usd dollar dollars dólares 美元 ドル",
    "eur": "€ eur euro euros 欧元",
    "gbp": "£ gbp",
    "yen": "¥ jpy yen 円 cny rmb 元 yuan",
    "inr": "₹ inr rupees",
    "rub": "₽ rub руб рублей",
    "krw": "₩ krw 원",
    **{code: code for code in ("chf", "cad", "aud", "sgd", "sek", "nok", "dkk", "brl", "mxn")},
}

# `m`, `in` and `t` are left out: each has several meanings.
UNITS: dict[str, Unit] = {
    **{n: Unit(MONEY, 1, code) for code, names in _CURRENCIES.items() for n in names.split()},
    **_units(MONEY, {0.01: "cent cents pence"}),
    **_units(SHARE, {0.01: "% percent pct pp percentage prozent", 1e-4: "bps bp", 1: "ratio"}),
    **_units(
        TIME,
        {
            1e-9: "ns nanoseconds",
            1e-6: "µs μs microseconds",
            1e-3: "ms msec millis millisecond milliseconds мс 毫秒",
            1: "s sec secs second seconds sekunden secondes segundos secondi секунд 秒 초",
            60: "min mins minute minutes minuten minutos minuti мин минут 分钟 分 분",
            3600: "h hr hrs hour hours std stunden heures horas ore uur часа часов 小时 時間 시간",
            DAY: "d day days night nights tag tage tagen jours días dias giorni dagen дней 天 日",
            7 * DAY: "week weeks wk wochen semaines semanas settimane недель 周 週間",
            30.4375 * DAY: "month months mo monate monaten mois meses mesi месяцев 个月 か月 ヶ月",
            365.25 * DAY: "year years yr yrs jahre jahren ans años anos anni лет 年",
        },
    ),
    **_units(
        DATA,
        {
            1: "byte bytes",
            1e3: "kb kilobytes",
            1e6: "mb megabytes",
            1e9: "gb gigabytes",
            1e12: "tb terabytes",
            1e15: "pb",
            2**10: "kib ki",
            2**20: "mib",
            2**30: "gib gi",
            2**40: "tib ti",
            1e6 / 8: "mbit mbps",
            1e9 / 8: "gbit gbps",
        },
    ),
    **_units(
        "length",
        {
            1e-3: "mm",
            1e-2: "cm",
            1: "meter meters metre metres",
            1e3: "km kilometers kilometres kph",
            0.0254: "inch inches",
            0.3048: "ft feet foot",
            0.9144: "yd yards",
            1609.344: "mile miles mph",
            1852: "knots kt nmi",
        },
    ),
    **_units(
        "mass",
        {
            1e-6: "mcg µg μg",
            1e-3: "mg",
            1: "gram grams",
            1e3: "kg kilograms kilos",
            1e6: "tonne tonnes",
            28.3495: "oz ounces",
            453.592: "lb lbs",
        },
    ),
    **_units("volume", {1e-3: "ml", 1: "liter liters litre litres", 3.78541: "gal gallons"}),
    **_units("energy", {1: "wh", 1e3: "kwh", 1e6: "mwh", 1e9: "gwh"}),
    **_units("power", {1: "watts", 1e3: "kw", 1e6: "mw", 745.7: "hp"}),
    **_units("pressure", {1e3: "kpa", 1e6: "mpa", 1e5: "bar", 6894.76: "psi"}),
    **_units("area", {1: "m² sqm", 0.092903: "sqft sq", 1e4: "ha hectares", 4046.86: "acres"}),
    **_units(TEMPERATURE, {1: "°c celsius ℃", 5 / 9: "°f fahrenheit"}),
}

# Symbols that may be these units or something else: they can bear a number out, never refute it.
AMBIGUOUS_UNITS: dict[str, tuple[Unit, ...]] = {
    "m": (UNITS["metre"], UNITS["minute"]),
    "mi": (UNITS["mile"],),
    "in": (UNITS["inch"],),
    "g": (UNITS["gram"],),
    "t": (UNITS["tonne"],),
    "l": (UNITS["litre"],),
    "cl": (Unit("volume", 0.01),),
    "dl": (Unit("volume", 0.1),),
    "w": (UNITS["watts"], UNITS["week"]),
    "y": (UNITS["year"],),
    "b": (UNITS["byte"],),
    "pa": (Unit("pressure", 1),),
    "c": (UNITS["celsius"],),
    "f": (UNITS["fahrenheit"],),
}
# In lower case, milli and mega look alike.
SI_PREFIXES: dict[str, tuple[float, ...]] = {
    **dict.fromkeys("uµμ", (1e-6,)),
    "m": (1e-3, 1e6),
    "k": (1e3,),
    "g": (1e9,),
}

MAGNITUDES: dict[str, float] = {
    name: factor
    for factor, names in {
        1e3: "k thousand tsd mil mille тыс 千",
        1e4: "万 萬 만",
        1e5: "lakh",
        1e6: "mn million millions mio millionen millones milhões milioni miljoen млн 百万",
        1e7: "crore",
        1e8: "億 亿 억",
        1e9: "bn billion mrd milliarden milliards млрд",
        1e12: "trillion 兆",
    }.items()
    for name in names.split()
}

NUMBER_WORDS: dict[str, int] = {
    word: value
    for words, start, step in (
        ("zero one two three four five six seven eight nine ten eleven twelve thirteen", 0, 1),
        ("fourteen fifteen sixteen seventeen eighteen nineteen", 14, 1),
        ("twenty thirty forty fifty sixty seventy eighty ninety hundred", 20, 10),
    )
    for value, word in zip(range(start, 101, step), words.split(), strict=False)
} | {"dozen": 12}

_FACTORS: dict[str, set[float]] = {}
for _unit in UNITS.values():
    _FACTORS.setdefault(_unit.dimension, set()).add(_unit.factor)
_FACTORS[DATA] |= {1 / 8}
_FACTORS[MONEY] |= {1e3, 1e6}  # statements "in thousands"


def conversions(value: float, unit: Unit) -> list[tuple[float, float, float]]:
    """The value in each other unit of its kind: (value, scale of its error, the unit's factor)."""
    if unit.dimension == TEMPERATURE:
        if unit.factor == 1:
            return [(value * 1.8 + 32, 1.8, 5 / 9), (value + 273.15, 1, 0)]
        return [((value - 32) / 1.8, 1 / 1.8, 1)]
    factors = {unit.factor, *([_binary(unit.factor)] if unit.dimension == DATA else [])}
    return [
        (value * own / other, own / other, other)
        for own in sorted(factors)
        for other in sorted(_FACTORS[unit.dimension])
        if other != own
    ]


def _binary(factor: float) -> float:
    """People write GB for GiB."""
    return {1e3: 2**10, 1e6: 2**20, 1e9: 2**30, 1e12: 2**40}.get(factor, factor)
