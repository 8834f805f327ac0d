"""Arguments that name sessions: trace files, folders, or the ids of stored sessions."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from handspan_cli.output import progress, warn
from handspan_cli.stores import chosen_settings, note_backlog, open_store, other_settings
from handspan_collector.errors import HandspanError, NotFoundError

if TYPE_CHECKING:
    from handspan_collector.model.results import ScoredSession
    from handspan_collector.store.interface import Store

_SCORING_SECONDS = 5
_SHORTEST_PREFIX = 4
_MOST_CANDIDATES = 10


def is_file(target: str) -> bool:
    return target == "-" or Path(target).exists()


def newest_stored(db: str | None, config: Path | None, project: str | None) -> str:
    """The id of a trace in the newest stored session."""
    from handspan_collector.model.rows import Selection
    from handspan_evals.gate.stored import wait_for_scoring

    with open_store(db, config) as store:
        if store.is_served():  # the run that has just ended is the one that is meant
            wait_for_scoring(store, _SCORING_SECONDS)
        note_backlog(store)
        rows = store.table("sessions", Selection(project=project), columns=["trace_id"], limit=1)
    if not rows.num_rows:
        whose = f" of project {project}" if project else ""
        raise NotFoundError(f"the store has no session{whose} yet; name a trace file to show that")
    return str(rows["trace_id"][0].as_py())


def full_id(store: Store, id: str, project: str | None) -> str:
    """The one stored id that begins so. A whole id, or one that begins none, is given back."""
    from handspan_collector.model.rows import Selection

    if len(id) < _SHORTEST_PREFIX or store.resolve(id, project):
        return id
    columns = ["session_id", "trace_id"]
    rows = store.table("sessions", Selection(project=project, text=id), columns=columns)
    found = {
        session if session.startswith(id) else trace
        for session, trace in zip(*(rows[name].to_pylist() for name in columns), strict=True)
        if session.startswith(id) or trace.startswith(id)
    }
    if len(found) > 1:
        named = ", ".join(sorted(found)[:_MOST_CANDIDATES])
        more = ", …" if len(found) > _MOST_CANDIDATES else ""
        raise HandspanError(f"{id} begins the ids of {len(found):,} sessions: {named}{more}")
    return found.pop() if found else id


def score_targets(
    targets: Sequence[str], db: str | None, config: Path | None, project: str | None = None
) -> list[ScoredSession]:
    """Files need no store. A target that is no file is looked up as a session or trace id."""
    ids = [target for target in targets if not is_file(target)]
    stored = _score_stored(ids, db, config, project) if ids else []
    files = [target for target in targets if target not in ids]
    read = _score_files(files, config) if files else []
    return [s for s in (*read, *stored) if project in (None, s.session.project)]


def _score_files(files: Sequence[str], config: Path | None) -> list[ScoredSession]:
    from handspan_collector.otlp.files import total_bytes
    from handspan_evals.reading import score_files
    from handspan_evals.settings import load_settings

    settings = load_settings(config)
    with progress("Reading", lambda: total_bytes(files)) as advance:
        return score_files(files, settings, warn, advance)


def _score_stored(
    ids: Sequence[str], db: str | None, config: Path | None, project: str | None
) -> list[ScoredSession]:
    from handspan_evals.reading import open_session, stored_settings
    from handspan_evals.settings import default_db

    if db is None and not default_db().exists():
        raise NotFoundError(f"{ids[0]}: no such file or folder, and there is no store to look in")
    with open_store(db, config) as store:
        ids = [full_id(store, id, project) for id in ids]
        if missing := [id for id in ids if not store.resolve(id, project)]:
            raise NotFoundError(
                f"{missing[0]}: no such file, folder or stored session; "
                "`handspan sessions` lists the stored ones"
            )
        settings = other_settings(store, config) or stored_settings(store, chosen_settings(config))
        return [open_session(store, id, settings, project=project) for id in ids]
