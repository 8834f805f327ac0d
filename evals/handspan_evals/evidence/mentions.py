"""Finds what can be looked up in a handoff: numbers, dates, times, ids, paths and URLs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from handspan.secrets import TAG
from handspan_evals.evidence.dates import Day, find_dates, find_times
from handspan_evals.evidence.numerals import NUMBER, Reading, measure, readings
from handspan_evals.evidence.results import ClaimKind
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.units import TIME, Unit

MAX_MENTIONS = 400  # of each kind; a handoff with more is a data dump

_URL = re.compile(r"://[^\s<>\"'`)\]|*\u3000-\uffff]{3,500}")
_DEFANGED = re.compile(r"(?<![\w.-])[\w.-]{1,200}(?:\[\.\][\w.-]{0,200}\w){1,8}", re.ASCII)
_SCHEME = re.compile(r"[a-z][a-z0-9]{0,9}$")
_TOKEN = re.compile(
    r"(?<![a-z])(?![a-z]++\.?(?: |$))[\w@~./\\-]+(?:\(\))?", re.ASCII
)  # no plain word
_EXTENSIONS = (
    "py|pyi|ipynb|ts|tsx|js|jsx|mjs|go|rs|java|kt|rb|php|cs|cpp|cc|c|h|swift|scala|sh|sql|tf|json"
    "|jsonl|yaml|yml|toml|ini|cfg|conf|env|xml|html|css|md|rst|txt|csv|tsv|log|pdf|docx|xlsx|pptx"
    "|png|jpg|svg|zip|gz|tar|parquet|lock|proto|vue"
)
_FILE = re.compile(rf"[\w.~/\\-]*\w\w\.(?:{_EXTENSIONS})", re.ASCII)
_FOLDER = re.compile(r"(?:~|\.{1,2})?(?:/[a-z_.][\w.-]*){2,}/?|(?:[a-z_][\w.-]*/){2,}", re.ASCII)
_EMAIL = re.compile(r"[\w.-]+@[a-z][\w-]*(?:\.[\w-]+)+", re.ASCII)
_VERSION = re.compile(r"v\d+(?:\.\d+)+[\w.-]*|\d+(?:\.\d+){2,}[\w.-]*", re.ASCII)
_MEASURE = re.compile(  # 310ms, 2h15m, 5-7-day, 2025-03-11t14, top-100, usd40
    r"(?:(?:[a-z]{3,}-)+|usd|eur|gbp|x|~|-|\.)?\d[\d.]*+"
    r"(?:[a-z]{0,2}-?\d[\d.]{0,4}+){0,3}(?:-?[a-z]++)*+\.?"
)
_HEX = re.compile(r"(?=.*\d[a-f]+\d|.*[a-f]\d+[a-f])[0-9a-f]{6,}(?:-[0-9a-f]{4,})*")
_PHONE = re.compile(
    r"[+0(](?<![\w.,:/-].)\d{1,4}\)?(?:[ -]\d{2,8}){2,4}(?![\w:]|[.,]\d)"
    r"|\d(?<![\w-]\d)\d\d-\d{3}-\d{4}\b"
)
_NUMBER = re.compile(NUMBER)
_LIST_MARK = re.compile(r"(?:^|\n)[ \t>*#|-]{0,8}(?:step )?$|\($")
_MAX_TOKEN = 300


@dataclass(frozen=True, slots=True, eq=False)
class Mention:
    kind: ClaimKind
    start: int
    end: int
    token: str  # in lower case; of a number, only its digits
    readings: tuple[Reading, ...] = ()  # of a number, with its magnitude applied
    magnitude: float = 1.0
    unit: Unit | None = None
    days: tuple[Day, ...] = ()
    minutes: tuple[int, ...] = ()


def find_mentions(statement: Statement) -> list[Mention]:
    """In order. Each character belongs to one mention at most: the 2025 in a path is no year."""
    rest, found = statement.folded, []
    for find in (_redactions, _defanged, _urls, _phones, _literals, _dates, _times, _numbers):
        mentions = list(islice(find(rest, statement.text), MAX_MENTIONS))
        found += mentions
        rest = _blank(rest, mentions) if mentions else rest
    return sorted(found, key=lambda mention: mention.start)


def _blank(text: str, mentions: list[Mention]) -> str:
    pieces, at = [], 0
    for mention in mentions:
        start = max(at, mention.start)
        pieces += [text[at:start], "\0" * (mention.end - start)]
        at = max(at, mention.end)
    return "".join([*pieces, text[at:]])


def _redactions(folded: str, text: str) -> Iterator[Mention]:
    for match in TAG.finditer(text):
        yield Mention(ClaimKind.ID, *match.span(), match[0].lower())


def _defanged(folded: str, text: str) -> Iterator[Mention]:
    """Security reports write an address as `example[.]com`, so that no one follows it."""
    for match in _DEFANGED.finditer(folded) if "[.]" in folded else ():
        yield Mention(ClaimKind.ID, *match.span(), match[0].replace("[.]", "."))


def _urls(folded: str, text: str) -> Iterator[Mention]:
    for match in _URL.finditer(folded):
        if scheme := _SCHEME.search(folded[max(0, match.start() - 10) : match.start()]):
            url = scheme[0] + match[0].rstrip(".,;:!?")
            start = match.start() - len(scheme[0])
            yield Mention(ClaimKind.URL, start, start + len(url), url)


def _phones(folded: str, text: str) -> Iterator[Mention]:
    for match in _PHONE.finditer(folded):
        if 9 <= sum(map(str.isdigit, match[0])) <= 15 and not any(find_dates(match[0])):
            yield Mention(ClaimKind.ID, *match.span(), match[0])


def _literals(folded: str, text: str) -> Iterator[Mention]:
    for match in _TOKEN.finditer(folded):
        start, token = match.start(), match[0].rstrip(".-")
        if len(token) < 3 or len(token) > _MAX_TOKEN or token.isalpha():
            continue
        if _FILE.fullmatch(token) or _FOLDER.fullmatch(token):
            if not (
                text[start].isupper() and token.endswith(".js") and "/" not in token
            ):  # Node.js
                yield Mention(ClaimKind.PATH, start, start + len(token), token)
            continue
        for part in token.split("/"):
            bare = part.strip("_.-~\\")
            at = start + part.find(bare)
            if _is_identifier(bare, text[at : at + len(bare)]):
                yield Mention(ClaimKind.ID, at, at + len(bare), bare)
            start += len(part) + 1


def _is_identifier(token: str, cased: str) -> bool:
    if "_" in token or token.endswith("()") or _EMAIL.fullmatch(token):
        return True
    if not any(map(str.isdigit, token)):
        return False
    if _VERSION.fullmatch(token):
        return not readings(token) and not any(find_dates(token))
    if _HEX.fullmatch(token):
        return True
    is_code = cased[0].isupper() and cased[1:2].isupper() and not token.startswith(("usd", "eur"))
    is_a_name = re.search(r"[a-z]\d{6}|^(?:[a-z]{3,}-){2,}\d+$", token)
    return is_code or not _MEASURE.fullmatch(token) or bool(is_a_name)


def _dates(folded: str, text: str) -> Iterator[Mention]:
    for found in find_dates(folded):
        token = folded[found.start : found.end]
        yield Mention(ClaimKind.DATE, found.start, found.end, token, days=found.days)


def _times(folded: str, text: str) -> Iterator[Mention]:
    for found in find_times(folded):
        token = folded[found.start : found.end]
        yield Mention(ClaimKind.TIME, found.start, found.end, token, minutes=found.minutes)


def _numbers(folded: str, text: str) -> Iterator[Mention]:
    found: list[Mention] = []
    for match in islice(_NUMBER.finditer(folded), MAX_MENTIONS):
        start, end = match.span()
        if _numbers_a_list(folded, start, end) or _is_in_a_name(folded, start, end):
            continue
        if readings(match[0]):
            found.append(_number(folded, text, start, end))
        else:  # a list such as 3,5,8
            for part in re.finditer(r"\d{1,18}(?:\.\d{1,12})?", match[0][:_MAX_TOKEN]):
                found.append(_number(folded, text, start + part.start(), start + part.end()))
    for index, (first, second) in enumerate(pairwise(list(found))):
        found[index : index + 2] = _joined(found[index], second, folded[first.end : second.start])
    yield from found


def _numbers_a_list(folded: str, start: int, end: int) -> bool:
    if end - start > 2 or folded[end : end + 1] not in (".", ")"):
        return False
    return bool(_LIST_MARK.search(folded, max(0, start - 14), start)) and (
        folded[end + 1 : end + 2] == " "
    )


def _is_in_a_name(folded: str, start: int, end: int) -> bool:
    """As in Q1, S3, 5xx and 3D; but `2h15m` and `x4` hold amounts."""
    before = re.search("[a-z]+$", folded[max(0, start - 4) : start])
    if before and before[0] not in ("x", "usd", "eur", "gbp"):
        return not folded[max(0, start - len(before[0]) - 1)].isdigit()
    return folded.startswith(("xx", "fa"), end)


def _number(folded: str, text: str, start: int, end: int) -> Mention:
    magnitude, unit, stop = measure(folded, start, end)
    if text[end : end + 1] in ("M", "B") and not folded[end + 1 : end + 2].isalpha():
        magnitude, stop = (1e6 if text[end] == "M" else 1e9), max(stop, end + 1)
    token = folded[start:end]
    bare_fraction = folded[start - 1 : start] == "." and folded[start - 2 : start - 1] in " ($"
    written = readings(f"0.{token}" if bare_fraction and token.isdecimal() else token)
    if folded[start - 1 : start] in tuple("$€£¥₹"):
        start -= 1
    scaled = tuple(reading.scaled(magnitude) for reading in written)
    return Mention(ClaimKind.NUMBER, start, stop, token, scaled, magnitude, unit)


def _joined(first: Mention, second: Mention, between: str) -> tuple[Mention, Mention]:
    """A range shares its unit; `1 h 35 min` and `3万5000` are each one amount in two parts."""
    if between in ("-", " to ", " and ", "~", " or ") and first.magnitude == 1:
        shared = tuple(reading.scaled(second.magnitude) for reading in first.readings)
        if first.unit is None or second.magnitude != 1:
            both = (*first.readings, *shared) if second.magnitude != 1 else first.readings
            return replace(first, readings=both, unit=first.unit or second.unit), second
    if between not in ("", " ", " and ", ", "):
        return first, second
    large, small = first.readings[0], second.readings[0]
    if first.magnitude > second.magnitude and not between:
        whole = Reading(large.value + small.value, small.step)
        return _also(first, whole), _also(second, whole)
    if first.unit is not None and first.unit.dimension == TIME:
        unit = second.unit or Unit(TIME, first.unit.factor / 60)
        if unit.dimension == TIME and unit.factor < first.unit.factor:
            ratio = first.unit.factor / unit.factor
            whole = Reading(large.value * ratio + small.value, small.step)
            return _also(first, whole.scaled(1 / ratio)), _also(replace(second, unit=unit), whole)
    return first, second


def _also(mention: Mention, reading: Reading) -> Mention:
    return replace(mention, readings=(*mention.readings, reading))
