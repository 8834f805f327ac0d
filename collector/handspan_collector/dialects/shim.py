"""The `handspan.*` attributes, on the shim's own spans or on those of any other instrumentor."""

from __future__ import annotations

from handspan import conventions as names
from handspan.policy import Policy
from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.dialects.values import amount, label, mapping, text
from handspan_collector.model.raw import Attributes, Span
from handspan_collector.model.session import DelegationKind, RunStatus, SpanRole

_MARKS = frozenset(
    {
        *(names.POLICY, names.PACKAGE, names.STATUS, names.REPORTED_STATUS, names.BACKGROUND),
        *(names.HANDOFF_RECEIVED, names.HANDOFF_TRUNCATED, names.COST_USD),
    }
)
STATUSES = {
    status.value: status for status in (RunStatus.COMPLETED, RunStatus.FAILED, RunStatus.CUT_OFF)
}


def is_own(span: Span) -> bool:
    return span.source.scope_name == names.SCOPE


def _matches(span: Span) -> bool:
    return is_own(span) or not span.attributes.keys().isdisjoint(_MARKS)


def _read(reading: Reading, content: Content) -> None:
    attributes = reading.span.attributes
    if reading.role is SpanRole.MODEL:
        if names.COST_USD in attributes:
            reading.cost_usd = amount(attributes[names.COST_USD])
        return
    read_declarations(reading, attributes, content)
    if is_own(reading.span):
        reading.output_is_exact = reading.output is not None
        reading.owes_result = names.DELEGATION_ID in attributes


def read_declarations(reading: Reading, attributes: Attributes, content: Content) -> None:
    """What the shim says of a run, on its span or in its lifecycle events."""
    if policy := text(attributes.get(names.POLICY)):
        reading.policy = content.once(Policy.from_json)(policy)
    if names.PACKAGE in attributes:
        package = mapping(attributes[names.PACKAGE])
        reading.package_fields = frozenset(package)
        reading.input = reading.input or label(package.get("objective"))
    if status := STATUSES.get(label(attributes.get(names.STATUS)) or ""):
        reading.status = status
        reading.status_reason = label(attributes.get(names.STATUS_REASON))
    if attributes.get(names.BACKGROUND) is True:
        reading.kind = DelegationKind.BACKGROUND
    reading.context_summary = text(attributes.get(names.CONTEXT_SUMMARY))
    reading.received = text(attributes.get(names.HANDOFF_RECEIVED))
    reading.reported_status = label(attributes.get(names.REPORTED_STATUS))
    reading.output_is_capped = attributes.get(names.HANDOFF_TRUNCATED) is True


DIALECT = Dialect(
    name="handspan",
    matches=_matches,
    read=_read,
    advice={
        "no-model-calls": "Record them with `model_call`, or add an instrumentor for your model's "
        "client.",
        "no-content": "Pass the messages to `model_call`, and `content=True` to "
        "`handspan.configure`; and leave `drop_content` off in the collector's [redaction].",
        "no-usage": "Pass the provider's response to `call.record`.",
    },
)
