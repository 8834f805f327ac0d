"""The notebook API: sessions as pandas frames, from files, a store or a server."""

from __future__ import annotations

import os
import shutil
import tempfile
import warnings
import weakref
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from handspan_collector import store as stores
from handspan_collector.errors import HandspanError
from handspan_collector.model.results import BUILT_IN_SCORES, ScoredSession
from handspan_collector.model.rows import Selection, TableName
from handspan_collector.otlp.files import read_batches
from handspan_collector.otlp.redaction import Redactor
from handspan_evals import jobs
from handspan_evals.query import run_query
from handspan_evals.reading import stored_settings
from handspan_evals.settings import default_db, load_settings
from handspan_evals.times import parse_time
from handspan_evals.transfer import import_batches
from handspan_evals.views.stored import recall

if TYPE_CHECKING:
    import pandas as pd

    from handspan_collector.store.interface import Store

_RUN = ["trace_id", "agent_id"]
_ORDER_WITHIN_SESSION: dict[TableName, list[str]] = {
    "sessions": [],
    "agent_runs": ["agent_path", "agent_id"],
    "scores": ["agent_path", "agent_id", "name"],
    "findings": ["position"],
    "gaps": ["code", "message"],
}


class Filters(TypedDict, total=False):
    """They pick whole sessions: `agent="x"` gives every row of the sessions in which x ran."""

    since: datetime | date | str  # text is ISO 8601, or an age such as 7d
    until: datetime | date | str
    project: str
    service: str
    environment: str
    version: str
    agent: str
    rule: str
    text: str
    failing: bool
    case_id: str


def load(*paths: str | Path, config: str | Path | None = None) -> Traces:
    """Read and score trace files and folders, into a temporary store."""
    if not paths:
        raise HandspanError("load() needs a trace file or folder; connect() opens a store")
    settings = load_settings(config)
    folder = tempfile.mkdtemp(prefix="handspan-")
    traces = Traces(stores.connect(Path(folder, "traces.duckdb"), create=True))
    traces._remove_folder = weakref.finalize(traces, shutil.rmtree, folder, ignore_errors=True)
    import_batches(traces._store, read_batches(paths, Redactor(settings.redaction), warnings.warn))
    jobs.catch_up(traces._store, settings, everything_settled=True)
    return traces


def connect(db: str | Path | None = None, *, config: str | Path | None = None) -> Traces:
    """Open a store by its path or URL; by default, the one that the commands use.

    Scores are the store's own. `config` only vouches for the plug-ins that the store names.
    """
    local = load_settings(config)
    store = stores.connect(db or os.environ.get("HANDSPAN_DB") or default_db())
    traces = Traces(store)
    if not store.is_served():
        jobs.catch_up(store, stored_settings(store, local))
    return traces


class Traces:
    """Scored sessions, from `load` or `connect`. Frames have the columns of the SQL views."""

    def __init__(self, store: Store) -> None:
        self._store = store.__enter__()  # so that calls in a row share one opening of a file
        self._remove_folder: weakref.finalize[..., Traces] | None = None

    def sessions(self, *, limit: int | None = None, **filters: Unpack[Filters]) -> pd.DataFrame:
        """One row for each session, newest first."""
        return self._frame("sessions", filters, limit)

    def agent_runs(self, **filters: Unpack[Filters]) -> pd.DataFrame:
        """One row for each invocation of an agent, leads included."""
        return self._frame("agent_runs", filters)

    def delegations(self, **filters: Unpack[Filters]) -> pd.DataFrame:
        """One row for each child run, with its parent's name, its scores and the rules it broke."""
        runs, scores = self.agent_runs(**filters), self.scores(**filters)
        parents = runs[[*_RUN, "agent"]].rename(
            columns={"agent_id": "parent_id", "agent": "parent"}
        )
        frame = runs[runs["delegated"]].drop(columns="delegated")
        frame = frame.merge(parents, how="left", on=["trace_id", "parent_id"])
        for name in BUILT_IN_SCORES:
            values = scores.loc[scores["name"] == name, [*_RUN, "value"]]
            frame = frame.merge(values.rename(columns={"value": name}), how="left", on=_RUN)
        broken = self.findings(**filters).groupby(_RUN)["rule"].unique().to_dict()
        keys = zip(frame["trace_id"], frame["agent_id"], strict=True)
        rules: list[Any] = [sorted(broken.get(key, ())) for key in keys]
        return frame.assign(rules=rules)

    def findings(self, **filters: Unpack[Filters]) -> pd.DataFrame:
        """One row for each finding, in order of cause within its session."""
        return self._frame("findings", filters)

    def scores(self, **filters: Unpack[Filters]) -> pd.DataFrame:
        """One row for each score of each run. An unscored one has no value, and a reason."""
        return self._frame("scores", filters)

    def gaps(self, **filters: Unpack[Filters]) -> pd.DataFrame:
        """One row for each fault of a trace."""
        return self._frame("gaps", filters)

    def session(self, id: str, *, project: str | None = None) -> ScoredSession:
        """The whole typed model of one session, by its id or that of any of its traces."""
        return recall(self._store, id, project).explained()

    def sql(self, query: str, *, max_rows: int = 100_000, seconds: float = 30) -> pd.DataFrame:
        """Run a read-only query over the views. It warns if `max_rows` cut the result."""
        result = run_query(self._store, query, max_rows, seconds)
        if result.is_cut:
            warnings.warn(f"only the first {max_rows:,} rows; raise max_rows", stacklevel=2)
        frame: pd.DataFrame = result.table.to_pandas()
        return frame

    def close(self) -> None:
        self._store.close()
        if self._remove_folder:
            self._remove_folder()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _frame(self, name: TableName, filters: Filters, limit: int | None = None) -> pd.DataFrame:
        table = self._store.table(name, _selection(filters), limit=limit)
        within = [(column, "ascending") for column in ("trace_id", *_ORDER_WITHIN_SESSION[name])]
        frame: pd.DataFrame = table.sort_by([("started_at", "descending"), *within]).to_pandas()
        return frame


def _selection(filters: Filters) -> Selection:
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(
            f"no filter {min(unknown)!r}; choose from {', '.join(Filters.__annotations__)}"
        )
    fields: dict[str, Any] = dict(filters)
    for name in ("since", "until"):
        if fields.get(name) is not None:
            fields[name] = parse_time(str(fields[name]))
    return Selection(**fields)
