"""Freeze a drafted run into the model."""

from __future__ import annotations

from handspan.policy import Policy
from handspan_collector.assembly.drafts import Run, Use
from handspan_collector.assembly.origins import Window, traced_windows, with_origin
from handspan_collector.assembly.prices import PriceList
from handspan_collector.assembly.usage import total, usage_of
from handspan_collector.dialects.base import Reading
from handspan_collector.dialects.hosted import hosted_calls
from handspan_collector.model.messages import Origin
from handspan_collector.model.session import AgentRun, ModelCall, ToolCall, Usage

_NO_POLICY = Policy()


def freeze_run(run: Run, prices: PriceList) -> AgentRun:
    windows = traced_windows(run)
    calls = tuple(freeze_call(call, prices, windows.get(call)) for call in run.calls)
    reading = run.reading
    return AgentRun(
        id=run.id,
        trace_id=reading.span.trace_id,
        name=run.name,
        path=run.path,
        parent_id=run.parent.id if run.parent else None,
        depth=run.depth,
        start_ns=run.start_ns,
        end_ns=run.end_ns,
        status=run.status,
        status_reason=run.status_reason,
        task=run.task,
        output=run.output,
        model_calls=calls,
        tool_calls=_tool_calls(run),
        usage=_usage(run, calls, prices),
        policy=reading.policy or _NO_POLICY,
        package_fields=reading.package_fields,
    )


def _tool_calls(run: Run) -> tuple[ToolCall, ...]:
    calls = [_freeze_use(run, use) for use in run.uses]
    if hosted := [call for turn in run.turns if turn.events for call in hosted_calls(turn)]:
        calls = sorted(hosted + calls, key=lambda call: call.start_ns)
    return tuple(calls)


def _usage(run: Run, calls: tuple[ModelCall, ...], prices: PriceList) -> Usage:
    """An agent's own total repeats its calls', and perhaps its children's: it is a last resort."""
    usage = total([call.usage for call in calls])
    reading = run.reading
    if usage.input_tokens is None and reading.input_tokens is not None and not run.children:
        model = reading.model or (calls[0].model if calls else None)
        return usage_of(reading, prices.terms(model, reading.provider, run.start_ns))
    return usage


def freeze_call(call: Reading, prices: PriceList, traced: Window | None = None) -> ModelCall:
    span, window, reply = call.span, call.window, call.reply
    terms = prices.terms(call.model, call.provider, span.start_ns)
    usage = usage_of(call, terms)
    is_partial = call.window_is_partial or call.window_is_cut
    scale = 1.0
    if window:
        window, tokens = traced or (window, sum([message.tokens for message in window]))
        if usage.input_tokens and not is_partial:
            scale = usage.input_tokens / (tokens + sum([tool.tokens for tool in call.tools]))
    finish_reason = call.finish_reason
    if call.failed:
        finish_reason = "error"
    elif reply is not None and reply.requests and finish_reason in (None, "stop"):
        finish_reason = "tool_call"
    return ModelCall(
        span_id=span.span_id,
        start_ns=span.start_ns,
        end_ns=max(span.start_ns, span.end_ns),
        model=call.model,
        usage=usage,
        window=window,
        window_is_partial=is_partial,
        tools=call.tools,
        reply=reply and with_origin(reply, Origin.OWN_TURN, span.span_id),
        finish_reason=finish_reason,
        error=call.error,
        window_limit=terms.window_tokens,
        token_scale=scale,
        is_aside=call.tool is not None and call.owner is not None,
    )


def _freeze_use(run: Run, use: Use) -> ToolCall:
    if use.reading is not None:
        span = use.reading.span
        start_ns, end_ns = span.start_ns, max(span.start_ns, span.end_ns)
    else:
        span = run.turns[use.turn].span
        start_ns = max(span.start_ns, span.end_ns)
        end_ns = max([start_ns, *(child.end_ns for child in use.children)])
    return ToolCall(
        span_id=span.span_id,
        start_ns=start_ns,
        end_ns=end_ns,
        name=use.name,
        call_id=use.call_id,
        arguments=use.arguments,
        result=use.result,
        failed=use.failed,
        error=use.reading.error if use.reading else None,
        child_ids=tuple(child.id for child in use.children),
        is_final_answer=use.is_final_answer,
        is_pending=_is_pending(run, use),
    )


def _is_pending(run: Run, use: Use) -> bool:
    if use.reading or use.answer or use.children or use.is_final_answer:
        return False
    if use.turn + 1 == len(run.turns):
        return True
    following = run.turns[use.turn + 1]
    if not following.window or following.window_is_cut:
        return False
    last = following.window[-1]
    return last.role == "assistant" or last.call_id is not None  # else the answer may have no id
