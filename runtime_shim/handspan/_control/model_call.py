"""One request to a model. The caller makes it; the shim checks the budget and records it."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, overload

from opentelemetry.trace import SpanKind

from handspan import conventions as names
from handspan._control.block import Block
from handspan._guard import guard, warn_once
from handspan._messages import streams
from handspan._messages.genai import to_parts, to_tool_definition
from handspan._messages.plain import plain, to_json
from handspan._messages.replies import Reply, read_reply
from handspan._messages.window import Entry, parts_tokens, window_json
from handspan._recording.scope import Scope

if TYPE_CHECKING:
    from handspan._control.agent import Agent

T = TypeVar("T")


class ModelCall(Block["ModelCall"]):
    """Made by `Agent.model_call`."""

    def __init__(
        self,
        agent: Agent,
        model: str,
        provider: str | None,
        window: list[Entry],
        system: Entry | None,
        tools: list[Entry],
    ) -> None:
        self._agent, self._model, self._provider = agent, model, provider
        self._window, self._system, self._tools = window, system, tools
        self._reply: Reply | None = None
        self._observed: Reply | None = None
        self._chunks: list[object] = []
        self._reserved = 0
        self._scope: Scope | None = None

    def record(
        self,
        response: T,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> T:
        """Takes an OpenAI or Anthropic response, a message or a text, and returns it unchanged.

        The counts are for responses that do not carry their own.
        """
        with guard:
            if isinstance(response, Iterator | AsyncIterator):
                warn_once("record() cannot read a stream; use `for chunk in call.stream(...)`")
            else:
                reply = self._reply = read_reply(plain(response))
                reply.input_tokens = reply.input_tokens if input_tokens is None else input_tokens
                reply.output_tokens = (
                    reply.output_tokens if output_tokens is None else output_tokens
                )
                reply.cost_usd = reply.cost_usd if cost_usd is None else float(cost_usd)
        return response

    @overload
    def stream(self, chunks: AsyncIterable[T]) -> AsyncIterator[T]: ...
    @overload
    def stream(self, chunks: Iterable[T]) -> Iterator[T]: ...
    def stream(self, chunks: AsyncIterable[T] | Iterable[T]) -> AsyncIterator[T] | Iterator[T]:
        """Passes a stream through, and records what has come by when the block ends."""
        return self._pass_async(chunks) if isinstance(chunks, AsyncIterable) else self._pass(chunks)

    def __enter__(self) -> ModelCall:
        agent = self._agent
        with guard:
            if agent._ledger.counts_tokens:
                entries = (*self._window, *self._tools, *filter(None, [self._system]))
                self._reserved = sum(entry.tokens for entry in entries)
            enforce = agent._rights.enforce
            agent._refuse(agent._ledger.begin_model_call(self._reserved, enforce=enforce))
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": self._model}
        scope = self._scope = agent._open(f"chat {self._model}", attributes, SpanKind.CLIENT)
        scope.model_call = self
        scope.enter()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        scope, self._scope = self._scope, None
        if scope is None:
            return
        scope.leave(error)
        scope.model_call = None
        if error is not None and not isinstance(error, GeneratorExit):
            scope.fail(error)
        with guard:
            if self._chunks and self._reply is None:
                self._reply = read_reply(streams.assemble(self._chunks))
        with guard:
            reply = self._settle(failed=error is not None)
            scope.attributes |= self._attributes(reply)
        scope.end()

    def _observe(self, reply: Reply) -> None:
        """Another instrumentor's record of this same call."""
        self._observed = reply

    def _pass(self, chunks: Iterable[T]) -> Iterator[T]:
        for chunk in chunks:
            self._chunks.append(chunk)
            yield chunk

    async def _pass_async(self, chunks: AsyncIterable[T]) -> AsyncIterator[T]:
        async for chunk in chunks:
            self._chunks.append(chunk)
            yield chunk

    def _settle(self, *, failed: bool) -> Reply:
        """Where the provider gave no count, the budget is charged an estimate. The span is not."""
        reply = self._reply or Reply()
        charged = self._observed if self._observed and reply.input_tokens is None else reply
        charged.model = charged.model or self._model
        used = 0
        if not failed or self._reply or self._observed:
            used += self._reserved if charged.input_tokens is None else charged.input_tokens
            output = charged.output_tokens
            used += parts_tokens(reply.parts) if output is None else output
        self._agent._ledger.end_model_call(self._reserved, used, charged)
        return reply

    def _attributes(self, reply: Reply) -> dict[str, Any]:
        window, system, tools, finish = self._window, self._system, self._tools, reply.finish_reason
        attributes: dict[str, Any] = {
            "gen_ai.provider.name": self._provider or reply.provider,
            "gen_ai.response.id": reply.id,
            "gen_ai.response.model": reply.model,
            "gen_ai.response.finish_reasons": [finish] if finish else None,
            "gen_ai.usage.input_tokens": reply.input_tokens,
            "gen_ai.usage.output_tokens": reply.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens,
            "gen_ai.usage.cache_write.input_tokens": reply.cache_write_tokens,
            "gen_ai.usage.reasoning.output_tokens": reply.reasoning_tokens,
            names.COST_USD: reply.cost_usd,
            "gen_ai.input.messages": lambda: window_json(window),
        }
        if system is not None:
            attributes["gen_ai.system_instructions"] = lambda: to_json(to_parts(system.data))
        if tools:
            attributes["gen_ai.tool.definitions"] = lambda: to_json(
                [to_tool_definition(tool.data) for tool in tools]
            )
        if self._reply is not None:
            message = {"role": "assistant", "parts": reply.parts, "finish_reason": finish}
            attributes["gen_ai.output.messages"] = lambda: to_json([message])
        return attributes
