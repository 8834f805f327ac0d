"""`@handspan.tool`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from handspan._control.current import current
from handspan._control.tool_call import ToolCall
from handspan._control.wrapping import name_of, wrap

P = ParamSpec("P")
R = TypeVar("R")


@overload
def tool(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def tool(name: str | None = None) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def tool(name: str | Callable[..., Any] | None = None) -> Any:
    """Makes each call of a function a tool call of the current agent, with its checks."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        tool_name = name if isinstance(name, str) else name_of(function)
        by_name = _argument_namer(function)

        def begin(arguments: tuple[Any, ...], options: dict[str, Any]) -> ToolCall:
            return ToolCall(current(), tool_name, by_name(arguments, options), None)

        return wrap(function, begin, ToolCall.record)

    return decorate(name) if callable(name) else decorate


def _argument_namer(
    function: Callable[..., Any],
) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    """Defaults are included, since a default path is touched as much as a given one."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    rest = next((each.name for each in parameters if each.kind == each.VAR_POSITIONAL), "args")
    defaults = {
        each.name: each.default
        for each in parameters
        if each.default is not each.empty and each.default is not None
    }

    def by_name(arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
        named = dict(zip(positional, arguments, strict=False))
        if len(arguments) > len(positional):
            named[rest] = arguments[len(positional) :]
        named |= options
        for key, default in defaults.items():
            named.setdefault(key, default)
        if positional and positional[0] in ("self", "cls"):
            named.pop(positional[0], None)
        return named

    return by_name
