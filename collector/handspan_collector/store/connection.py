"""A store whose every call is routed: to a server, or to a file while nobody serves it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, cast

from handspan_collector.model.raw import Batch
from handspan_collector.model.reviews import ReviewEntry
from handspan_collector.model.rows import Selection, Summary, TableName
from handspan_collector.store.interface import (
    PendingTrace,
    Progress,
    Scoring,
    Shard,
    StoreStatus,
    Written,
)

if TYPE_CHECKING:
    import pyarrow as pa


class Route(Protocol):
    def call(self, operation: str, arguments: Mapping[str, Any]) -> Any: ...

    def begin(self) -> None:
        """More calls will follow, until `end`."""

    def end(self) -> None: ...


class Connection:
    """See `Store` for what each method does."""

    def __init__(self, route: Route) -> None:
        self._route = route

    def _call(self, operation: str, /, **arguments: object) -> Any:
        return self._route.call(operation, arguments)

    def write(self, batch: Batch) -> Written:
        return cast(Written, self._call("write", batch=batch))

    def read(self, trace_ids: Collection[str]) -> Batch:
        return cast(Batch, self._call("read", trace_ids=list(trace_ids)))

    def trace_ids(self) -> list[str]:
        return cast(list[str], self._call("trace_ids"))

    def count_rejected(self, reason: str, count: int) -> None:
        self._call("count_rejected", reason=reason, count=count)

    def pending(self, limit: int, stale_before_ns: int, shard: Shard) -> list[PendingTrace]:
        due = self._call("pending", limit=limit, stale_before_ns=stale_before_ns, shard=shard)
        return cast(list[PendingTrace], due)

    def link(self, keys: Mapping[str, Collection[int]]) -> set[str]:
        lists = {trace_id: list(own) for trace_id, own in keys.items()}
        return cast(set[str], self._call("link", keys=lists))

    def save(self, summaries: Sequence[Summary], progress: Sequence[Progress]) -> None:
        self._call("save", summaries=summaries, progress=progress)

    def scoring(self) -> Scoring | None:
        return cast(Scoring | None, self._call("scoring"))

    def set_scoring(self, scoring: Scoring, *, force: bool = False) -> None:
        self._call("set_scoring", scoring=scoring, force=force)

    def resolve(self, id: str, project: str | None = None) -> tuple[str, ...]:
        return cast(tuple[str, ...], self._call("resolve", id=id, project=project))

    def table(
        self,
        name: TableName,
        selection: Selection,
        *,
        columns: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> pa.Table:
        return self._call("table", name=name, selection=selection, columns=columns, limit=limit)

    def choices(self) -> dict[str, list[str]]:
        return cast(dict[str, list[str]], self._call("choices"))

    def sql(self, query: str, *, max_rows: int = 10_000, seconds: float = 30) -> pa.Table:
        return self._call("sql", query=query, max_rows=max_rows, seconds=seconds)

    def add_reviews(self, entries: Sequence[ReviewEntry]) -> None:
        self._call("add_reviews", entries=entries)

    def reviews(self) -> list[ReviewEntry]:
        return cast(list[ReviewEntry], self._call("reviews"))

    def delete(self, trace_ids: Collection[str]) -> int:
        return cast(int, self._call("delete", trace_ids=list(trace_ids)))

    def older_than(self, before: datetime) -> list[str]:
        return cast(list[str], self._call("older_than", before=before.astimezone(UTC)))

    def expire(self, before: datetime) -> int:
        return cast(int, self._call("expire", before=before.astimezone(UTC)))

    def compact(self) -> None:
        self._call("compact")

    def backup(self, path: str) -> None:
        self._call("backup", path=str(Path(path).absolute()))

    def is_served(self) -> bool:
        return cast(bool, self._call("is_served"))

    def status(self) -> StoreStatus:
        return cast(StoreStatus, self._call("status"))

    def close(self) -> None:
        self._route.end()

    def __enter__(self) -> Self:
        self._route.begin()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
