"""Runs a plain, async or generator function inside a block, and leaves its kind as it was."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar, cast

from opentelemetry.context import attach, get_current

from handspan._control.block import Block

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


def wrap(
    function: Callable[P, R],
    begin: Callable[[tuple[Any, ...], dict[str, Any]], Block[T]],
    finish: Callable[[T, object], object],
) -> Callable[P, R]:
    """A generator's result is what it returns, or else all that it yielded."""
    inner: Any = function

    def plain(*arguments: Any, **options: Any) -> Any:
        with begin(arguments, options) as handle:
            result = inner(*arguments, **options)
            finish(handle, result)
            return result

    async def coroutine(*arguments: Any, **options: Any) -> Any:
        with begin(arguments, options) as handle:
            result = await inner(*arguments, **options)
            finish(handle, result)
            return result

    def generator(*arguments: Any, **options: Any) -> Generator[Any, Any, Any]:
        with _Turns() as turns, begin(arguments, options) as handle:
            source = inner(*arguments, **options)
            resume, value = source.send, None
            while True:
                try:
                    item = resume(value)
                except StopIteration as stop:
                    finish(handle, turns.yielded() if stop.value is None else stop.value)
                    return stop.value
                try:
                    with turns.of_consumer(item):
                        resume, value = source.send, (yield item)
                except GeneratorExit:
                    source.close()
                    raise
                except BaseException as error:
                    resume, value = source.throw, error

    async def async_generator(*arguments: Any, **options: Any) -> AsyncGenerator[Any, Any]:
        with _Turns() as turns, begin(arguments, options) as handle:
            source = inner(*arguments, **options)
            resume, value = source.asend, None
            while True:
                try:
                    item = await resume(value)
                except StopAsyncIteration:
                    finish(handle, turns.yielded())
                    return
                try:
                    with turns.of_consumer(item):
                        resume, value = source.asend, (yield item)
                except GeneratorExit:
                    await source.aclose()
                    raise
                except BaseException as error:
                    resume, value = source.athrow, error

    wrapper: Callable[..., Any] = plain
    if inspect.isasyncgenfunction(function):
        wrapper = async_generator
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.iscoroutinefunction(function):
        wrapper = coroutine
    return cast("Callable[P, R]", functools.wraps(function)(wrapper))


def name_of(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


class _Turns:
    """A generator runs in its consumer's context, so each must get its own back at every turn."""

    def __enter__(self) -> _Turns:
        self._consumers = get_current()
        self._items: list[object] = []
        return self

    def __exit__(self, *_: object) -> None:
        attach(self._consumers)

    @contextmanager
    def of_consumer(self, item: object) -> Iterator[None]:
        self._items.append(item)
        own = get_current()
        attach(self._consumers)
        try:
            yield
        finally:
            self._consumers = get_current()
            attach(own)

    def yielded(self) -> object:
        if all(isinstance(item, str) for item in self._items):
            return "".join(map(str, self._items)) or None
        return self._items
