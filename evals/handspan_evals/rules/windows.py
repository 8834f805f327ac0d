"""Sizes of windows, for the rules and the economy alike."""

from __future__ import annotations

from handspan_collector.model.session import AgentRun, ModelCall


def turns(run: AgentRun) -> list[ModelCall]:
    """The calls of the run's own conversation, without those that its tools made."""
    return [call for call in run.model_calls if not call.is_aside]


def window_tokens(call: ModelCall) -> int | None:
    """As the provider reported it; else an estimate, where the whole window was recorded."""
    if call.usage.input_tokens is not None:
        return call.usage.input_tokens
    if call.window is None or call.window_is_partial:
        return None
    return sum(message.tokens for message in call.window) + sum(t.tokens for t in call.tools)


def definition_tokens(call: ModelCall) -> float:
    return sum(tool.tokens for tool in call.tools) * call.token_scale
