"""What the terminal, Markdown and JUnit outputs have in common: what to say, and how much."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from handspan_collector.display import plural
from handspan_collector.model.results import Evidence
from handspan_collector.model.rows import FindingRow
from handspan_evals.gate.verdict import Status, Verdict
from handspan_evals.gate.waivers import describe
from handspan_evals.markup import for_log

QUOTE_CHARS = 200
MESSAGE_CHARS = 500
_QUOTES = 3
_HEADLINES = {
    Status.PASSED: "Gate passed",
    Status.FAILED: "Gate failed",
    Status.UNMEASURED: "Gate could not measure",
}


@dataclass(frozen=True, slots=True)
class Example:
    """A finding that stands for all those with its fingerprint."""

    finding: FindingRow
    times: int

    @property
    def quotes(self) -> list[Evidence]:
        return [Evidence(**quote) for quote in json.loads(self.finding.evidence)[:_QUOTES]]

    @property
    def whereabouts(self) -> str:
        others = f" and {self.times - 1:,} more like it" if self.times > 1 else ""
        return f"session {self.finding.session_id}{others}; fingerprint {self.finding.fingerprint}"

    def lines(self) -> Iterator[str]:
        """In plain text, safe for a log."""
        finding = self.finding
        yield for_log(f"{finding.severity}[{finding.rule}] {finding.message}", MESSAGE_CHARS)
        for quote in self.quotes:
            source = f"{quote.label} → " if quote.label else ""
            yield f"  span {quote.span_id[:8]}  {for_log(source + quote.quote, QUOTE_CHARS)}"
        yield f"  help: {for_log(finding.help)}"
        yield f"  in {for_log(self.whereabouts)}"


def headline(verdict: Verdict) -> str:
    return _HEADLINES[verdict.status]


def tally(verdict: Verdict) -> str:
    statuses = Counter(check.status for check in verdict.checks)
    checks = ", ".join(f"{statuses[status]} {status}" for status in Status if statuses[status])
    sessions = plural(verdict.sessions, "session")
    return f"{sessions}, {plural(verdict.delegations, 'delegation')}; checks: {checks}"


def examples(findings: Sequence[FindingRow], limit: int, shown: set[str]) -> list[Example]:
    """The commonest problems that are not yet among the `shown` fingerprints, which they join."""
    times = Counter(f.fingerprint for f in findings if f.fingerprint not in shown)
    first = {finding.fingerprint: finding for finding in reversed(findings)}
    chosen = times.most_common(limit)
    shown.update(fingerprint for fingerprint, _ in chosen)
    return [Example(first[fingerprint], count) for fingerprint, count in chosen]


def remarks(verdict: Verdict) -> Iterator[str]:
    for waived in verdict.waived:
        until = f" until {waived.waiver.expires}" if waived.waiver.expires else ""
        what = f"{plural(len(waived.findings), 'finding')} of {describe(waived.waiver)}"
        yield f"Waived{until}: {what} ({waived.waiver.reason})."
    yield from verdict.notes
