"""The agent that the running code belongs to."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from opentelemetry import context as otel_context

from handspan._control.agent import Agent
from handspan._recording.scope import ambient

P = ParamSpec("P")
R = TypeVar("R")


def current() -> Agent | None:
    """The innermost agent that this code runs in."""
    scope = ambient()[1]
    return scope.agent if scope else None


def carry(function: Callable[P, R]) -> Callable[P, R]:
    """Binds a function to the current agent, for a thread pool, whose threads do not know it."""
    context = ambient()[0]

    @functools.wraps(function)
    def carried(*arguments: P.args, **options: P.kwargs) -> R:
        token = otel_context.attach(context)
        try:
            return function(*arguments, **options)
        finally:
            otel_context.detach(token)

    return carried
