"""One request to a model. The caller makes it; the shim checks the budget and records it."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar, overload

from opentelemetry.trace import SpanKind

from handspan._control.block import Block
from handspan._guard import guard, warn_once
from handspan._messages import streams
from handspan._messages.attributes import Request, reply_attributes, request_attributes
from handspan._messages.plain import plain
from handspan._messages.replies import Reply, read_reply
from handspan._messages.window import content_tokens
from handspan._recording.scope import Scope

if TYPE_CHECKING:
    from handspan._control.agent import Agent

T = TypeVar("T")


class ModelCall(Block["ModelCall"]):
    """Made by `Agent.model_call`."""

    def __init__(self, agent: Agent, model: str, provider: str | None, request: Request) -> None:
        self._agent, self._model, self._provider, self._request = agent, model, provider, request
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
                self._reserved = self._request.tokens
            enforce = agent._rights.enforce
            agent._refuse(agent._ledger.begin_model_call(self._reserved, enforce=enforce))
        attributes = request_attributes(self._model, self._request)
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
            if self._reply is not None:
                scope.attributes |= reply_attributes(self._reply)
            if self._provider is not None:
                scope.attributes["gen_ai.provider.name"] = self._provider
            self._settle(failed=error is not None)
        scope.end()
        scope.checkpoint()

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

    def _settle(self, *, failed: bool) -> None:
        """Where the provider gave no count, the budget is charged an estimate. The span is not."""
        reply = self._reply or Reply()
        charged = self._observed if self._observed and reply.input_tokens is None else reply
        charged.model = charged.model or self._model
        used = 0
        if not failed or self._reply or self._observed:
            used += self._reserved if charged.input_tokens is None else charged.input_tokens
            output = charged.output_tokens
            used += content_tokens(reply.parts) if output is None else output
        self._agent._ledger.end_model_call(self._reserved, used, charged)
