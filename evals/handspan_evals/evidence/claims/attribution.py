"""Finds a value that is in the inputs, but belongs to another row than the handoff says."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from handspan_evals.evidence.claims.checking import Case, Ruling
from handspan_evals.evidence.inputs import Kind, Source
from handspan_evals.evidence.languages import FUNCTION_WORDS
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.records import Record, lists_of, records_in
from handspan_evals.evidence.results import Verdict
from handspan_evals.evidence.text import values

_LABEL = re.compile(r"[^\W\d_][\w-]*")
_COMPARISON = re.compile(
    r"\b(?:than|vs|versus|compared|against|respectively|from|ahead|behind|after|before|unlike"
    r"|instead|next|others?|rest|except|but|while|which|it|its|to)\b"
)
_CLAUSE = re.compile(r"[;:,] | and | - |—|\(")
_FIGURE = re.compile(r"(?<![^\W\d])\d")
_CODE = re.compile(r"0\d")
_KEY = re.compile(r'"(\w+)":')
_MAX_ROWS = 60
_MAX_ANSWER = 400

_Row = tuple[Source, Record]


def misattributed(case: Case, numbers: Sequence[Mention]) -> Iterator[tuple[Mention, Ruling]]:
    """`numbers` are those that an input states."""
    numbers = [m for m in numbers if len(m.token.strip("0.,")) >= 2 and not _CODE.match(m.token)]
    for source in case.inputs.of(Kind.RESULT) if numbers else ():
        for rows in lists_of(records_in(source, case.focus[source])):
            if len(rows) <= _MAX_ROWS:
                yield from _in_table(case, numbers, [(source, row) for row in rows])
    for answers in _like_answers(case) if numbers else ():
        yield from _in_table(case, numbers, answers)


def _like_answers(case: Case) -> Iterator[list[_Row]]:
    """One tool asked about several things, with one flat object for each, makes a table too."""
    groups: defaultdict[tuple[str, ...], list[_Row]] = defaultdict(list)
    for source in case.inputs.of(Kind.RESULT):
        text = source.text
        if len(text) <= _MAX_ANSWER and text.startswith("{") and text.count("{") == 1:
            row = Record(0, len(text), text, "object")
            groups[source.label, *_KEY.findall(text)].append((source, row))
    return (rows for rows in groups.values() if 1 < len(rows) <= _MAX_ROWS)


def _in_table(
    case: Case, numbers: Sequence[Mention], table: Sequence[_Row]
) -> Iterator[tuple[Mention, Ruling]]:
    table = [
        (source, row) for source, row in table if _FIGURE.search(row.text)
    ]  # without the header
    rows = [row for _, row in table]
    owners = _row_by_label(rows)
    held = [values(row.text) for row in rows]
    wrong: list[tuple[Mention, int, int, bool]] = []
    for mention in numbers:
        value = values(mention.token)
        holders = [index for index, row in enumerate(held) if value <= row]
        if len(holders) != 1 or _is_elsewhere(case, mention, *table[holders[0]]):
            continue
        start, end = case.statement.sentence_at(mention.start)
        folded = case.statement.folded
        before = [m for m in _LABEL.finditer(folded, start, mention.start) if m[0] in owners]
        if not before or owners[before[-1][0]] == holders[0]:
            continue
        clause_end = _CLAUSE.search(folded, mention.end, end)
        after = _LABEL.findall(folded, mention.end, clause_end.start() if clause_end else end)
        between = folded[before[-1].end() : mention.start]
        if any(word in owners for word in after) or _COMPARISON.search(between):
            continue
        named = {owners[word] for word in _LABEL.findall(folded, start, end) if word in owners}
        alone = len(named) == 1 and not _CLAUSE.search(between) and not re.search(r"\d", between)
        wrong.append((mention, owners[before[-1][0]], holders[0], alone))
    pairs = {(said, real) for _, said, real, _ in wrong}
    for mention, said, real, alone in wrong:
        if alone or (real, said) in pairs:
            citation = table[real][0].cite(rows[real].start, rows[real].end, 0)
            yield mention, Ruling(Verdict.CONTRADICTED, citation, "it belongs to another row")


def _row_by_label(rows: Sequence[Record]) -> dict[str, int]:
    """The names that occur in one row only: capitalised words and codes, or a row's first word."""
    found = [_LABEL.findall(row.text) for row in rows]
    counts = Counter(word for row in found for word in {word.lower() for word in row})
    labels = {}
    for index, row in enumerate(found):
        for position, word in enumerate(row):
            is_first = position == 0 and not rows[index].text[:1].isdigit()
            is_name = is_first or word[0].isupper() or not word.isalpha()
            if is_name and counts[word.lower()] == 1 and word.lower() not in FUNCTION_WORDS:
                labels[word.lower()] = index
    return labels


def _is_elsewhere(case: Case, mention: Mention, source: Source, row: Record) -> bool:
    """Whether another figure, rounded or not, could be the one meant."""
    reading = mention.readings[0]
    return any(
        figure.in_focus and not (figure.source is source and row.start <= figure.start < row.end)
        for figure in case.figures.between(
            reading.value - reading.step / 2, reading.value + reading.step / 2
        )
    )
