"""A `with` block that also works as `async with`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

T = TypeVar("T")


class Block(ABC, Generic[T]):
    """It never swallows or changes an exception."""

    @abstractmethod
    def __enter__(self) -> T: ...

    @abstractmethod
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None: ...

    async def __aenter__(self) -> T:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)
