"""What the `handspan_sessions` fixture gives a test."""

from __future__ import annotations

import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from handspan_collector.errors import HandspanError
from handspan_collector.model.results import Finding, ScoredSession, Severity
from handspan_collector.otlp.json_decoder import JsonDecoder
from handspan_collector.otlp.redaction import Redactor
from handspan_evals.gate import outline
from handspan_evals.gate.decide import decide
from handspan_evals.gate.verdict import Status, Verdict
from handspan_evals.markup import for_log
from handspan_evals.reading import merged, score_batch
from handspan_evals.settings import Settings, load_settings, parse_settings
from handspan_evals.settings.gate import GateSettings
from handspan_evals.settings.names import suggest
from handspan_evals.summary import summarise

if TYPE_CHECKING:
    from handspan_collector.otlp.records import Signal

__all__ = ["CapturedSessions"]

_SEND_SECONDS = 60


class CapturedSessions:
    """Scores what has ended so far, under the nearest `handspan.toml`.

    No assertion passes on nothing: each fails if no agent was recorded, or if a rule crashed.
    """

    def __init__(self, json_lines: Callable[[], bytes]) -> None:
        self._json_lines = json_lines
        self._settings = load_settings(None)
        self._scored: tuple[bytes, list[ScoredSession]] | None = None

    def use_settings(self, toml: str) -> None:
        """Use this text in place of `handspan.toml`."""
        self._settings, self._scored = parse_settings(toml), None

    @property
    def sessions(self) -> list[ScoredSession]:
        """Oldest first."""
        lines = self._json_lines()
        if self._scored is None or self._scored[0] != lines:  # a judge is asked only once
            decoder = JsonDecoder(Redactor(self._settings.redaction))
            batches = [decoder.decode(line, signal).batch for line, signal in _requests(lines)]
            self._scored = lines, score_batch(merged(batches), self._settings)
        return self._scored[1]

    def findings(self, rule: str | None = None, *, agent: str | None = None) -> list[Finding]:
        self._check_rules([rule] if rule else [])
        found = (finding for scored in self.sessions for finding in scored.findings)
        return [f for f in found if rule in (None, f.rule) and agent in (None, f.agent)]

    def assert_passes(
        self,
        *,
        fail_on: Sequence[str] | None = None,
        min: Mapping[str, float] | None = None,
        min_scored: Mapping[str, float] | None = None,
        max_tokens: float | None = None,
        max_cost_usd: float | None = None,
    ) -> None:
        """Gate this test alone. Of the settings for the gate, `fail_on` and waivers hold."""
        __tracebackhide__ = True
        self._check_rules(fail_on or ())
        gate = GateSettings(
            fail_on=self._settings.gate.fail_on if fail_on is None else tuple(fail_on),
            min=dict(min or {}),
            min_scored=dict(min_scored or {}),
            max_tokens=max_tokens,
            max_cost_usd=max_cost_usd,
        )
        summaries = [summarise(scored) for scored in self.sessions]
        settings: Settings = msgspec.structs.replace(self._settings, gate=gate)
        if (verdict := decide(summaries, settings)).status is not Status.PASSED:
            raise AssertionError("\n".join(_explain(verdict)))

    def assert_no_findings(self, *rules: str) -> None:
        """Of these rules; with none named, no error or warning. Waivers hold."""
        __tracebackhide__ = True
        self._check_rules(rules)
        fired = sorted({f.rule for f in self.findings() if f.severity is not Severity.NOTE})
        self.assert_passes(fail_on=rules or fired)

    def assert_finding(self, rule: str, *, agent: str | None = None) -> Finding:
        """Return the first such finding."""
        __tracebackhide__ = True
        if found := self.findings(rule, agent=agent):
            return found[0]
        self.assert_passes(fail_on=())
        others = [for_log(f"{f.severity}[{f.rule}] {f.message}") for f in self.findings()]
        wanted = f"no {rule} finding" + (f" on {agent}" if agent else "")
        raise AssertionError("\n  ".join([f"{wanted}; found:", *(others or ["nothing"])]))

    def _check_rules(self, rules: Sequence[str]) -> None:
        """A mistyped name would find nothing, and pass."""
        for rule in rules:
            if rule not in (known := self._settings.catalog.rules):
                raise HandspanError(f"there is no rule {rule!r}; {suggest(rule, known)}")


def send(json_lines: bytes, url: str) -> None:
    """Post captured records to a collector."""
    for line, signal in _requests(json_lines):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{url}/v1/{signal}", line, headers)
        urllib.request.urlopen(request, timeout=_SEND_SECONDS).close()


def _requests(json_lines: bytes) -> Iterator[tuple[bytes, Signal]]:
    for line in json_lines.splitlines():
        yield line, "logs" if line.startswith(b'{"resourceLogs"') else "traces"


def _explain(verdict: Verdict) -> Iterator[str]:
    yield f"{outline.headline(verdict)}: {outline.tally(verdict)}"
    shown: set[str] = set()
    for check in verdict.checks:
        if check.status is not Status.PASSED:
            yield for_log(f"{check.name}: {check.message}")
            for example in outline.examples(check.findings, 5, shown):
                yield from (f"  {line}" for line in example.lines())
