"""Data goes to stdout; progress and warnings go to stderr."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Any

from handspan_collector.display import plain

if TYPE_CHECKING:
    from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes, since it prints trace text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str, allow_nan=False))


def warn(message: str, kind: str = "warning") -> None:
    print(f"{kind}: {plain(message)}", file=sys.stderr, flush=True)
