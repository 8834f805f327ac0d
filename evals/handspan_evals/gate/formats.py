"""The verdict as JSON, JUnit XML and Markdown."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import msgspec

from handspan_collector import display
from handspan_collector.model.rows import FindingRow
from handspan_evals.gate.outline import (
    MESSAGE_CHARS,
    QUOTE_CHARS,
    Example,
    examples,
    headline,
    remarks,
    tally,
)
from handspan_evals.gate.verdict import Check, Status, Verdict
from handspan_evals.markup import for_log, for_markdown, markdown_table

_MARKS = {Status.PASSED: "✅", Status.FAILED: "❌", Status.UNMEASURED: "⚠️"}
# A comment on GitHub holds 65,536 characters.
_MARKDOWN_CHECKS = 40
_MARKDOWN_EXAMPLES = 10
_FINDING_KEYS = (
    *("id", "fingerprint", "rule", "severity", "agent", "agent_id", "span_id", "message", "help"),
    *("session_id", "trace_id"),
)


def to_json(verdict: Verdict) -> str:
    document = {
        "status": verdict.status,
        "exit_status": verdict.exit_status,
        "sessions": verdict.sessions,
        "delegations": verdict.delegations,
        "scores": {
            name: {"mean": mean.value, "scored": mean.scored, "unscored": mean.unscored}
            for name, mean in verdict.scores.items()
        },
        "checks": [_check_json(check) for check in verdict.checks],
        "waived": [
            msgspec.to_builtins(waived.waiver) | {"findings": [f.id for f in waived.findings]}
            for waived in verdict.waived
        ],
        "notes": verdict.notes,
    }
    # CI runners act on `##[…]` anywhere in a line. The escape reads back as the same text.
    return json.dumps(document, indent=2, allow_nan=False).replace("##", "\\u0023\\u0023")


def _check_json(check: Check) -> dict[str, Any]:
    keys = ("name", "kind", "subject", "agent", "status", "message", "value", "limit", "traces")
    fields = {key: getattr(check, key) for key in keys}
    return fields | {"findings": [_finding_json(finding) for finding in check.findings]}


def _finding_json(finding: FindingRow) -> dict[str, Any]:
    fields = {key: getattr(finding, key) for key in _FINDING_KEYS}
    return fields | {"evidence": json.loads(finding.evidence)}


def to_junit(verdict: Verdict) -> str:
    """A test case for each check. One that could not be measured is an error, never a skip."""
    statuses = [check.status for check in verdict.checks]
    counts = {
        "name": "handspan gate",
        "tests": str(len(statuses)),
        "failures": str(statuses.count(Status.FAILED)),
        "errors": str(statuses.count(Status.UNMEASURED)),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, skipped="0")
    for check in verdict.checks:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"handspan.{check.kind}", name=for_log(check.name)
        )
        if check.status is not Status.PASSED:
            message = for_log(check.message, MESSAGE_CHARS)
            tag = "failure" if check.status is Status.FAILED else "error"
            details = (line for e in examples(check.findings, 10, set()) for line in e.lines())
            ElementTree.SubElement(case, tag, message=message).text = "\n".join([message, *details])
    if notes := [for_log(remark) for remark in remarks(verdict)]:
        ElementTree.SubElement(suite, "system-out").text = "\n".join(notes)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def to_markdown(verdict: Verdict) -> str:
    checks = sorted(verdict.checks, key=lambda check: check.status is Status.PASSED)
    rows = [
        [_MARKS[c.status], for_markdown(c.name, 100), for_markdown(c.message, MESSAGE_CHARS)]
        for c in checks[:_MARKDOWN_CHECKS]
    ]
    lines = [f"## {_MARKS[verdict.status]} Handspan: {headline(verdict).lower()}", ""]
    lines += [f"{tally(verdict)}.", "", *markdown_table(["", "Check", "Result"], rows, 3)]
    if len(checks) > len(rows):
        lines += ["", f"{len(checks) - len(rows):,} more checks are in the JSON and JUnit outputs."]
    if verdict.scores:
        scores = [
            [for_markdown(name, 60), display.score(m.value), f"{m.scored:,}", f"{m.unscored:,}"]
            for name, m in verdict.scores.items()
        ]
        lines += ["", *markdown_table(["Score", "Mean", "Scored", "Unscored"], scores)]
    shown: set[str] = set()
    found = [example for check in checks for example in examples(check.findings, 3, shown)]
    if found:
        lines += ["", "### Evidence", ""]
        lines += [line for example in found[:_MARKDOWN_EXAMPLES] for line in _bullets(example)]
    if notes := [f"- {for_markdown(remark, MESSAGE_CHARS)}" for remark in remarks(verdict)]:
        lines += ["", "### Notes", "", *notes]
    return "\n".join(lines) + "\n"


def _bullets(example: Example) -> Iterator[str]:
    finding = example.finding
    yield f"- **{for_markdown(finding.rule)}**: {for_markdown(finding.message, MESSAGE_CHARS)}"
    for quote in example.quotes:
        source = for_markdown(quote.label or f"span {quote.span_id[:8]}", 60)
        yield f"  - {source}: “{for_markdown(quote.quote, QUOTE_CHARS)}”"
    yield f"  - Help: {for_markdown(finding.help, MESSAGE_CHARS)}"
    yield f"  - In {for_markdown(example.whereabouts, QUOTE_CHARS)}"
