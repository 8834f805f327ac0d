"""Open the store for a command, with its scores up to date."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from handspan_cli.output import progress, warn
from handspan_collector.display import plural

if TYPE_CHECKING:
    from handspan_collector.store.interface import Store
    from handspan_evals.settings import Settings


@contextmanager
def open_store(
    db: str | None, config: Path | None = None, *, create: bool = False, catch_up: bool = True
) -> Iterator[Store]:
    """Connect; where no server or worker scores the store, catch up on its pending work first."""
    from handspan_collector.store import connect
    from handspan_evals.settings import default_db

    with connect(db or default_db(), create=create) as store:
        settings = chosen_settings(config)
        if catch_up and not store.is_served():
            score_pending(store, settings if store.scoring() is None else None, local=settings)
        yield store


def note_backlog(store: Store) -> bool:
    """Say so if traces await scoring, since whatever lists sessions leaves the new ones out."""
    if pending := store.status().pending if store.is_served() else 0:
        warn(f"still to be scored, and perhaps missing here: {plural(pending, 'trace')}", "note")
    return bool(pending)


def chosen_settings(config: Path | None) -> Settings | None:
    """The settings of `--config` or of the nearest file; None if there is neither."""
    from handspan_evals.settings import find_config, load_settings

    return load_settings(config) if config or find_config() else None


def score_pending(
    store: Store, settings: Settings | None = None, *, local: Settings | None = None
) -> int:
    """Score with `settings`, which become the store's own, or else with those that it has."""
    from handspan_evals import jobs
    from handspan_evals.reading import stored_settings

    with progress("Scoring", lambda: store.status().pending) as advance:
        return jobs.catch_up(store, settings or stored_settings(store, local), advance)


def other_settings(store: Store, config: Path | None) -> Settings | None:
    """The chosen settings if they score differently from the store's, with a note that says so."""
    settings, scoring = chosen_settings(config), store.scoring()
    if settings is None or scoring is None or settings.version == scoring.version:
        return None
    warn(
        f"the store was scored with other settings than {settings.path}, so this is scored in "
        "memory; `handspan eval` updates the store",
        "note",
    )
    return settings
