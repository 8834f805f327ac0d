"""Splits a tool result into records, and finds the lists of like records among them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from handspan_evals.evidence.focus import Focus
from handspan_evals.evidence.inputs import Source
from handspan_evals.evidence.topics import meanings

_BRACE = re.compile(r"[{}]")
_FIRST_KEY = re.compile(r"\{\s*[\"']?(\w+)")
_LINE = re.compile(r"[^\n]+")
_CELL_BREAK = re.compile(r" *\| *|\t| {2,}")
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s")
_LOCATION = re.compile(r"[\w./-]{1,200}:\d+[:-]")
_CODE_FIRST = re.compile(r"[A-Za-z]{1,8}-?\d")
_NAME_AND_FIGURE = re.compile(r"[^\W\d][^\s:=]{0,60} [$€£]?\d[\d,.]{0,20}[a-z%]{0,3}")
_LEAD = re.compile(r"\W{0,4}([^\W\d]+|\d)")
_MAX_RECORD = 700


@dataclass(frozen=True, eq=False)
class Record:
    """A line, or a JSON object in an array."""

    start: int
    end: int
    text: str
    shape: str  # equal for the records of one list

    @cached_property
    def meanings(self) -> frozenset[str]:
        return meanings(self.text)


def records_in(source: Source, focus: Focus) -> list[Record]:
    found: list[Record] = []
    for start, end in focus.ranges:
        objects = list(_objects(source.text, start, end)) if "{" in source.text else []
        found += objects
        for line in _LINE.finditer(source.text, start, end):
            if len(line[0]) <= _MAX_RECORD and not any(
                line.start() < o.end and o.start < line.end() for o in objects
            ):
                found.append(Record(*line.span(), line[0], shape_of(line[0])))
    return [record for record in found if record.text.strip() and len(record.text) <= _MAX_RECORD]


def lists_of(records: Iterable[Record]) -> list[list[Record]]:
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        groups[record.shape].append(record)
    return [records for shape, records in groups.items() if shape and len(records) > 1]


def figures_in(text: str) -> list[float]:
    """Without ids and the row's number; a date is one figure."""
    text = re.sub(r"(?<=\d)[-,](?=\d\d)", "", text)
    return [float(number) for number in re.findall(r"(?<![\w#-])(?<!^)\d{1,12}(?:\.\d+)?", text)]


def is_header(line: str, below: str) -> bool:
    """Whether a line names the columns of a table with figures."""
    has_columns = _CELL_BREAK.search(line.strip()) or ("," in line and ", " not in line)
    is_plain = not any(map(str.isdigit, line)) and line.lstrip()[:1] not in "{[-*"
    return bool(has_columns) and is_plain and any(map(str.isdigit, below))


def _objects(text: str, start: int, end: int) -> Iterator[Record]:
    """The outermost objects that have a like sibling."""
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    opened: list[int] = []
    for brace in _BRACE.finditer(text, start, end):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened and (key := _FIRST_KEY.match(text, at := opened.pop())):
            shape = f"object {len(opened)} {key[1]}"
            groups[shape].append(Record(at, brace.end(), text[at : brace.end()], shape))
    listed = [record for records in groups.values() if len(records) > 1 for record in records]
    covered = -1
    for record in sorted(listed, key=lambda record: record.start):
        if record.start >= covered and len(record.text) <= _MAX_RECORD:
            covered = record.end
            yield record


def shape_of(line: str) -> str:
    if len(line) > _MAX_RECORD or not any(map(str.isalnum, line)):
        return ""
    if _LOCATION.match(line):
        return "location"
    if _BULLET.match(line):
        return "bullet"
    if "|" in line or "\t" in line:
        return f"cells {len(_CELL_BREAK.findall(line.strip(' |')))}"
    if "  " in line.strip():
        return "columns"
    for mark in ";,":
        if line.count(mark) >= 2 and f"{mark} " not in line:
            return f"fields {line.count(mark)}"
    if _NAME_AND_FIGURE.fullmatch(line):
        return "pair"
    lead = _LEAD.match(line)
    if _CODE_FIRST.match(line):
        return "coded"
    return "" if lead is None else f"lead {'0' if lead[1].isdigit() else lead[1].lower()}"
