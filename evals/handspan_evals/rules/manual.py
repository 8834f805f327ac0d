"""The rules' own text, as `handspan explain` prints it and as docs/rules.md holds it.

`python -m handspan_evals.rules.manual > docs/rules.md` writes the page again.
"""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, get_args

from handspan_collector.errors import HandspanError
from handspan_evals.rules.api import Family, Rule
from handspan_evals.settings import Settings
from handspan_evals.settings.names import suggest

_INTRODUCTION = """\
# Rules

<!-- Written by `python -m handspan_evals.rules.manual > docs/rules.md`. Edit the docstrings. -->

`handspan explain RULE` prints the same text. [Settings](settings.md#rules) switch a rule off, or
change its severity and options. [Scores](scores.md) says how findings bear on scores.

| Severity | Means | In the gate |
|---|---|---|
| error | The trace proves it | Fails by default |
| warning | It rests on reading text | By `fail_on`, a score, a rate or a baseline |
| note | Advice | Only if named |
"""


@dataclass(frozen=True)
class Entry:
    """A rule as the settings leave it."""

    name: str
    family: str
    severity: str
    enabled: bool
    summary: str
    paragraphs: tuple[str, ...]
    help: str
    part: str | None
    options: dict[str, Any]


def entries(settings: Settings) -> list[Entry]:
    """By family, then by name."""
    rules = sorted(settings.catalog.rules.values(), key=_place)
    return [_entry(rule, settings.rules.get(rule.name, {})) for rule in rules]


def entry_named(name: str, settings: Settings) -> Entry:
    rules = settings.catalog.rules
    if name not in rules:
        raise HandspanError(f"unknown rule {name!r}; {suggest(name, rules)}")
    return _entry(rules[name], settings.rules.get(name, {}))


def body(entry: Entry) -> Iterator[str]:
    """The paragraphs of Markdown that follow a rule's heading."""
    yield entry.summary
    yield from entry.paragraphs
    if entry.part:
        yield f"A finding holds the *{entry.part}* part of the handoff score to 0.5 or less."
    if entry.help:
        yield f"What to do: {entry.help}."
    if entry.options:
        values = ", ".join(f"{k} = {json.dumps(v, default=str)}" for k, v in entry.options.items())
        yield f"```toml\n[rules]\n{entry.name} = {{ {values} }}\n```"


def markdown(rules: Iterable[Entry]) -> str:
    blocks = [_INTRODUCTION.strip()]
    for family, members in groupby(rules, key=lambda entry: entry.family):
        listed = list(members)
        rows = (f"| [{e.name}](#{e.name}) | {e.severity} | {e.summary} |" for e in listed)
        table = "\n".join(("| Rule | Severity | Finds |", "|---|---|---|", *rows))
        blocks += [f"## {family.capitalize()}", table]
        for entry in listed:
            blocks += [f"### {entry.name}", *map(_wrap, body(entry))]
    return "\n\n".join(blocks) + "\n"


def _place(rule: Rule) -> tuple[int, str]:
    return get_args(Family).index(rule.family), rule.name


def _entry(rule: Rule, table: dict[str, Any]) -> Entry:
    return Entry(
        name=rule.name,
        family=rule.family,
        severity=table.get("severity", rule.severity.value),
        enabled=table.get("enabled", True),
        summary=rule.summary,
        paragraphs=tuple(rule.text.split("\n\n")[1:]),
        help=rule.help,
        part=rule.part,
        options={name: table.get(name, default) for name, default in rule.options.items()},
    )


def _wrap(paragraph: str) -> str:
    if paragraph.startswith(("```", "- ", "|", " ")):
        return paragraph
    return textwrap.fill(" ".join(paragraph.split()), 100, break_on_hyphens=False)


if __name__ == "__main__":
    print(markdown(entry for entry in entries(Settings()) if entry.family != "custom"), end="")
