"""Load users' rules and scorers, from files and from entry points."""

from __future__ import annotations

import sys
import threading
import traceback
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from xxhash import xxh3_64_hexdigest

from handspan_evals.rules.api import Rule, Scorer

ENTRY_POINT_GROUP = "handspan.rules"

# A plug-in that calls `sys.exit` must not decide the gate's exit status.
FAULTS = (Exception, SystemExit)


@dataclass(frozen=True)
class Plugin:
    name: str
    items: tuple[Rule | Scorer, ...] = ()
    error: str | None = None


def prints_to_stderr() -> AbstractContextManager[object]:
    """A `print` in a plug-in must not break the JSON on stdout."""
    main = threading.current_thread() is threading.main_thread()
    # The redirection is for the whole process, so threads would undo each other's.
    return redirect_stdout(sys.stderr) if main else nullcontext()


def members(module: ModuleType) -> tuple[Rule | Scorer, ...]:
    return tuple(item for item in vars(module).values() if isinstance(item, Rule | Scorer))


def load_file(path: str) -> Plugin:
    """Run the file as it is now: cached bytecode could hide an edit, and litters its folder."""
    module = ModuleType(f"handspan_plugin_{xxh3_64_hexdigest(path.encode(errors='replace'))}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        with prints_to_stderr():
            exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except FAULTS as error:
        return Plugin(path, error=describe(error, path))
    return _plugin(path, members(module))


@cache
def installed_plugins() -> tuple[Plugin, ...]:
    return tuple(map(_load_entry_point, sorted(entry_points(group=ENTRY_POINT_GROUP), key=str)))


def describe(error: BaseException, file: str | None = None) -> str:
    """One line, with the last place in `file` (or else anywhere) that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    frames_in_file = [frame for frame in frames if file in (None, frame.filename)]
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    if not frames_in_file:
        return text
    return f"{text} ({Path(frames_in_file[-1].filename).name}, line {frames_in_file[-1].lineno})"


def _load_entry_point(point: EntryPoint) -> Plugin:
    name = f"{point.name} ({point.dist.name} {point.dist.version})" if point.dist else point.name
    try:
        with prints_to_stderr():
            target = point.load()
    except FAULTS as error:
        return Plugin(name, error=describe(error))
    if isinstance(target, Rule | Scorer):
        return Plugin(name, (target,))
    return _plugin(name, members(target) if isinstance(target, ModuleType) else ())


def _plugin(name: str, items: tuple[Rule | Scorer, ...]) -> Plugin:
    return Plugin(name, items, None if items else "it has no function marked @rule or @scorer")
