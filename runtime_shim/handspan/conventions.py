"""The names that the shim writes where the GenAI conventions have none.

```
invoke_agent lead             task: gen_ai.input.messages; answer: gen_ai.output.messages
  chat MODEL
  execute_tool delegate       the delegation; gen_ai.tool.call.result is what went up
    invoke_agent explorer     brief: gen_ai.input.messages; handoff: gen_ai.output.messages
      chat MODEL
      execute_tool grep
```

An agent opened straight inside another has no delegation span and no package. Events are log
records tied to a span. "JSON" below means a string that holds JSON.
"""

from typing import Final

SCOPE: Final = "handspan"  # the instrumentation scope of the shim's spans and events
DELEGATE_TOOL: Final = "delegate"  # the default tool name of a delegation span

# On a root span, or on the resource. Runs with one case are runs of one task.
CASE: Final = "handspan.case"
SCRIPTED: Final = "handspan.scripted"  # on the resource: true when no real model ran

# On an agent's span, whichever instrumentor made it.
POLICY: Final = "handspan.policy"  # JSON: `Policy.to_json()`, with context mode, scope and owns
PACKAGE: Final = "handspan.package"  # JSON: those of PACKAGE_FIELDS that were set
CONTEXT_SUMMARY: Final = "handspan.context.summary"  # the caller's summary, in summary mode
STATUS: Final = "handspan.status"  # how it really ended: completed, failed or cut-off
STATUS_REASON: Final = "handspan.status.reason"
HANDOFF_DRAFT: Final = "handspan.handoff.draft"  # the text that the summariser was given
HANDOFF_TRUNCATED: Final = "handspan.handoff.truncated"  # true: cut at a token cap
# Also on the child's span, where a harness changes the handoff or the status on the way up.
HANDOFF_RECEIVED: Final = "handspan.handoff.received"  # the text that the parent was given
REPORTED_STATUS: Final = "handspan.status.reported"  # the status that the parent was told
BACKGROUND: Final = "handspan.delegation.background"  # true: the parent did not wait

PACKAGE_FIELDS: Final = (
    "id",
    "role",
    "objective",
    "scope",
    "context",
    "tools",
    "budget",
    "contract",
    "owns",
)

# On a delegation's span, its child's span and all of its events. Unique within a trace.
DELEGATION_ID: Final = "handspan.delegation.id"
# On a model call: what the caller or the provider said that it cost.
COST_USD: Final = "handspan.cost_usd"
# On a tool or delegation span whose body never ran: the kind of refusal.
REFUSED: Final = "handspan.refused"

# Lifecycle events. All carry DELEGATION_ID, SEQUENCE and the child's `gen_ai.agent.name`.
# These are tied to the delegation's span, or to the parent's where there is none:
PROPOSED: Final = "delegation.proposed"  # PACKAGE, PARENT_NAME, PARENT_SPAN_ID
VALIDATED: Final = "delegation.validated"
REJECTED: Final = "delegation.rejected"  # KIND, SUBJECT, REASON, ENFORCED; unenforced, it starts
JOINED: Final = "delegation.joined"  # IMPLICIT
# These are tied to the child's span:
STARTED: Final = "delegation.started"  # POLICY, PARENT_NAME, PARENT_SPAN_ID
TOOL_CALL: Final = "delegation.tool_call"  # gen_ai.tool.name, TOOL_SPAN_ID; sent as it begins
COMPLETED: Final = "delegation.completed"  # STATUS
FAILED: Final = "delegation.failed"  # STATUS (failed or cut-off), REASON

# Other events, tied to the span of the agent that acted, with its `gen_ai.agent.name`.
REFUSAL: Final = "handspan.refusal"  # KIND, SUBJECT, REASON, ENFORCED
TRIM: Final = "handspan.trim"  # TRIM_REMOVED, TRIM_TOKENS_BEFORE, TRIM_TOKENS_AFTER
STATE_WRITE: Final = "handspan.state.write"  # STATE_KEY, STATE_VERSION, STATE_VALUE
JOIN: Final = "handspan.join"  # JOIN_RESULT
DECISION: Final = "handspan.decision"  # DECISION_TEXT, REASON
# Tied to a trace of which the shim had to discard records.
DROPPED: Final = "handspan.dropped"  # DROPPED_COUNT, REASON

# Attributes of events.
SEQUENCE: Final = "handspan.sequence"  # from 1 within a delegation; orders events, unlike clocks
PARENT_NAME: Final = "handspan.parent.name"
PARENT_SPAN_ID: Final = "handspan.parent.span_id"  # hex, of the parent agent's span
TOOL_SPAN_ID: Final = "handspan.tool.span_id"  # hex
# budget, tool, scope, write, depth, concurrency, contract or truncated
KIND: Final = "handspan.refusal.kind"
SUBJECT: Final = "handspan.refusal.subject"  # the limit's name, the tool, the path or the key
ENFORCED: Final = "handspan.refusal.enforced"  # false: only recorded, and the action went ahead
REASON: Final = "handspan.reason"
IMPLICIT: Final = "handspan.join.implicit"  # true: the parent ended without calling `join`
# JSON: {goal, results: [{id, role, objective, status}], covered: {risk: [id]}, uncovered: [risk],
# blocking: [{source, text}], conflicts: [{subject, positions: [{source, text, evidence}]}]}
JOIN_RESULT: Final = "handspan.join.result"
DECISION_TEXT: Final = "handspan.decision.text"
TRIM_REMOVED: Final = "handspan.trim.removed"  # JSON: [{index, role, tokens, preview}]
TRIM_TOKENS_BEFORE: Final = "handspan.trim.tokens_before"
TRIM_TOKENS_AFTER: Final = "handspan.trim.tokens_after"
STATE_KEY: Final = "handspan.state.key"
STATE_VERSION: Final = "handspan.state.version"  # from 1, for each agent run and key
STATE_VALUE: Final = "handspan.state.value"  # JSON
DROPPED_COUNT: Final = "handspan.dropped.count"
