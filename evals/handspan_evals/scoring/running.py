"""Run the rules, each apart from the others' faults."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from handspan_collector.errors import HandspanError
from handspan_collector.model.results import Crash, Finding, Severity
from handspan_evals import nli
from handspan_evals.rules.api import Measure, Rule
from handspan_evals.rules.context import Context
from handspan_evals.rules.plugins import FAULTS, describe
from handspan_evals.settings import Settings
from handspan_evals.settings.rules import options_for

WITHHELD = (
    "only the store's settings name it, so it was not used; "
    "work beside the handspan.toml that names it, or set HANDSPAN_CONFIG to that file"
)


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    crashes: list[Crash] = field(default_factory=list)


def run_rules(context: Context) -> Outcome:
    settings = context.settings
    outcome = Outcome(crashes=list(_unavailable(settings)))
    for name in settings.enabled_rules:
        rule = settings.catalog.rules[name]
        try:
            findings, measures = _run(rule, context.for_rule(rule))
        except FAULTS as error:
            own_file = rule.source_file if rule.family == "custom" else None
            outcome.crashes.append(Crash(name, describe(error, own_file)))
        else:
            context.record(name, findings)
            outcome.findings += findings
            outcome.measures += measures
    return outcome


def _unavailable(settings: Settings) -> Iterator[Crash]:
    """What the settings ask for, and cannot be had."""
    yield from settings.catalog.crashes
    yield from (Crash(path, WITHHELD) for path in settings.withheld.plugins)
    yield from (Crash(t, WITHHELD) for t in ("nli", "judge") if getattr(settings.withheld, t))
    if settings.nli:
        try:
            nli.load(settings.nli.model)
        except HandspanError as error:
            yield Crash("nli", str(error))


def _run(rule: Rule, context: Context) -> tuple[list[Finding], list[Measure]]:
    table = context.settings.rules.get(rule.name, {})
    findings: dict[str, Finding] = {}
    measures = []
    for item in rule.check(context, **options_for(rule, table)) or ():
        if isinstance(item, Measure):
            measures.append(item)
        else:
            _check_finding(item, context)
            findings.setdefault(item.id, item)
    return [as_configured(finding, context) for finding in findings.values()], measures


def as_configured(finding: Finding, context: Context) -> Finding:
    severity = context.settings.rules.get(finding.rule, {}).get("severity")
    return replace(finding, severity=Severity(severity)) if severity else finding


def _check_finding(item: object, context: Context) -> None:
    """Catch here what would else break the store or a page, far from the rule at fault."""
    if not isinstance(item, Finding) or item.agent_id not in context.session.run_by_id:
        raise TypeError(f"it yielded {type(item).__name__}; yield context.finding(run, message)")
    if not all(isinstance(evidence.span_id, str) for evidence in item.evidence):
        raise TypeError("each piece of evidence needs a span id")
