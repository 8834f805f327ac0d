"""The handoff against its contract's schema."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from handspan.contracts import Schema, Validation, validate
from handspan_collector.display import plain
from handspan_collector.model.results import Evidence, Finding, ScorePart, Severity
from handspan_collector.model.session import AgentRun, Delegation, RunStatus
from handspan_evals.rules.api import Measure, rule
from handspan_evals.rules.calls import Refusal, json_object, lost_data, quote_handoff, refusals
from handspan_evals.rules.context import Context
from handspan_evals.rules.cuts import share_of_words
from handspan_evals.rules.windows import turns

_WHOLE = "schema"  # the obligation for all that no required field stands for
_LONGEST_REPR = 100_000


@rule(
    "contract-violation",
    family="contract",
    severity=Severity.ERROR,
    help="put the schema in the agent's prompt, or use the model's structured output",
)
def contract_violation(context: Context) -> Iterator[Finding | Measure]:
    """The handoff does not fit its contract's schema.

    Fires when the handoff is not JSON, or breaks `FindingReport`, `TestReport` or the JSON Schema
    of its contract. Each required field is one obligation of the contract score. JSON in a code
    fence counts as JSON.

    Not when the handoff was not recorded, or was cut by the trace. A schema that cannot be checked,
    because it has a remote `$ref` or would take too long, leaves the score unknown.
    """
    for run, delegation in owed_handoffs(context):
        contract = context.policies[run.id].contract
        if contract is None or contract.schema is None:
            continue
        if delegation.produced is None:
            yield from _without_a_handoff(context, run)
            continue
        result = _validate(contract.schema, run, delegation.produced)
        cut = result.value is None and lost_data(context, delegation.produced_span_id)
        if doubt := result.unchecked or (cut and "the trace lost some of the handoff"):
            yield context.part(run, _WHOLE, None, doubt, score="contract", unreliable=True)
            continue
        finding = _finding(context, run, delegation, contract.schema, result)
        if finding:
            yield finding
        yield from _obligations(run, result, finding)


def owed_handoffs(context: Context) -> Iterator[tuple[AgentRun, Delegation]]:
    """Every finished delegation; and a root that has a contract, whose answer is its handoff."""
    yield from context.handoffs()
    for run in context.session.runs:
        answers = run.parent_id is None and run.status is not RunStatus.TRANSFERRED
        if answers and context.policies[run.id].contract and context.has_ended(run):
            yield run, Delegation(child_id=run.id, parent_id=run.id, produced=run.output)


def _without_a_handoff(context: Context, run: AgentRun) -> Iterator[Finding | Measure]:
    """The shim checks a handoff in the agent's process, whether or not content is recorded."""
    refusal = context.shared(_last_refusals).get(run.id)
    # With no content, a run that completed may have mended its handoff after the refusal.
    if refusal is None or (run.task is None and run.status is RunStatus.COMPLETED):
        yield context.part(run, _WHOLE, None, "no handoff was recorded", score="contract")
        return
    finding = replace(refusal, went_ahead=True).finding(context, "")
    yield finding
    part = ScorePart(name=_WHOLE, value=0.0, detail=finding.message, finding_ids=(finding.id,))
    yield Measure(run.id, "contract", part)


def _last_refusals(context: Context) -> dict[str, Refusal]:
    return {refusal.run.id: refusal for refusal in refusals(context, "contract")}


def _validate(schema: Schema, run: AgentRun, produced: str) -> Validation:
    result = validate(schema, produced)
    if result.problems:
        for text in _other_forms(run, produced):
            other = validate(schema, text)
            if not other.unchecked and _merit(other) > _merit(result):
                result = other
    return result


def _merit(result: Validation) -> tuple[bool, int]:
    return not result.problems, sum(result.required.values())


def _other_forms(run: AgentRun, produced: str) -> Iterator[str]:
    """The same handoff as the model wrote it.

    A framework may record it as a Python value, and what looked like its envelope may be the very
    object that the contract asks for.
    """
    if produced.startswith(("{'", "[{'")) and len(produced) < _LONGEST_REPR:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            yield json.dumps(ast.literal_eval(produced))
    written = [call.reply.text for call in turns(run)[-1:] if call.reply]
    for call in run.tool_calls[-1:]:
        if call.is_final_answer and call.arguments:
            values = list(json_object(call.arguments).values())
            written += [call.arguments, *(json.dumps(v) for v in values if len(values) == 1)]
    for text in written:
        if text and text != produced and share_of_words(produced, text) > 0.6:
            yield text


def _finding(
    context: Context, run: AgentRun, delegation: Delegation, schema: Schema, result: Validation
) -> Finding | None:
    if not result.problems:
        return None
    name = schema if isinstance(schema, str) else str(schema.get("title") or "its schema")
    first, more = plain(result.problems[0].message, 160), len(result.problems) - 1
    handoff = quote_handoff(run, delegation)
    return context.finding(
        run,
        f"{run.name}'s handoff does not fit {plain(name, 60)}: {first}"
        + (f", and {more} more" if more else ""),
        evidence=[
            handoff,
            *(Evidence(handoff.span_id, p.message, "problem") for p in result.problems[1:6]),
        ],
    )


def _obligations(run: AgentRun, result: Validation, finding: Finding | None) -> Iterator[Measure]:
    met = dict(result.required)
    why = {problem.field: problem.message for problem in reversed(result.problems)}
    if not met or (result.problems and all(met.values())):
        met[_WHOLE] = not result.problems
    for name, valid in met.items():
        if valid or finding is None:
            part = ScorePart(name=name, value=1.0, detail="valid")
        else:
            detail = why.get(name) or result.problems[0].message
            part = ScorePart(
                name=name,
                value=0.0,
                detail=detail,
                span_id=finding.span_id,
                finding_ids=(finding.id,),
            )
        yield Measure(run.id, "contract", part)
