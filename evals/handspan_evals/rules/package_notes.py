"""Delegations that declare too little to be held to anything."""

from __future__ import annotations

from collections.abc import Iterator

from handspan.conventions import PACKAGE_FIELDS
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import DelegationKind
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import listing
from handspan_evals.rules.context import Context

# The shim makes up an id, a reader owns nothing, and `missing-contract` speaks for the contract.
_EXPECTED = tuple(name for name in PACKAGE_FIELDS if name not in ("id", "owns", "contract"))


@rule(
    "missing-contract",
    family="contract",
    severity=Severity.NOTE,
    help='give it one in its package or in handspan.toml, as in contract.cover = ["a topic"]',
)
def missing_contract(context: Context) -> Iterator[Finding]:
    """A delegation has no result contract, so its contract score is unknown.

    Fires once for each agent name in a session.

    Not when the agent's span or `handspan.toml` gives a schema or topics to cover, or when control
    was transferred.
    """
    noted = set()
    for run, delegation in context.delegations():
        contract = context.policies[run.id].contract
        if contract and (contract.schema is not None or contract.cover):
            continue
        if delegation.kind is not DelegationKind.TRANSFER and run.name not in noted:
            noted.add(run.name)
            brief = Evidence(run.id, delegation.brief or run.name, "brief")
            yield context.finding(run, f"{run.name} has no result contract", evidence=[brief])


@rule(
    "incomplete-package",
    family="contract",
    severity=Severity.NOTE,
    help="set them on the TaskPackage, or under [agents] in handspan.toml",
)
def incomplete_package(context: Context) -> Iterator[Finding]:
    """A task package leaves out fields that bound the work.

    Fires once for each agent name in a session, when its package lacks a role, an objective, a
    scope, a context mode, tools or a budget.

    Not when `handspan.toml` gives what the package lacks, or when the delegation has no package.
    """
    noted = set()
    for run, _ in context.delegations():
        if run.package_fields is None or run.name in noted:
            continue
        policy = context.policies[run.id]
        lacking = [
            f for f in _EXPECTED if not (f in run.package_fields or getattr(policy, f, None))
        ]
        if lacking:
            noted.add(run.name)
            fields = ", ".join(name for name in PACKAGE_FIELDS if name in run.package_fields)
            yield context.finding(
                run,
                f"{run.name}'s task package leaves out {listing(lacking, 6)}",
                evidence=[Evidence(run.id, fields or "(nothing)", "fields set")],
            )
