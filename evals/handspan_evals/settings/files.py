"""Where the settings and the store are, and reading text as editors save it."""

from __future__ import annotations

import codecs
import os
from pathlib import Path

from handspan_collector.errors import HandspanError

FILE_NAME = "handspan.toml"
MAX_BYTES = 1 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def find_config() -> Path | None:
    """The file that `HANDSPAN_CONFIG` names, else the nearest `handspan.toml`."""
    named = os.environ.get("HANDSPAN_CONFIG")
    return Path(named) if named else _nearest()


def default_db() -> Path:
    """`.handspan/traces.duckdb`, beside the nearest `handspan.toml` if there is one."""
    nearest = _nearest()
    return (nearest.parent if nearest else Path.cwd()) / ".handspan" / "traces.duckdb"


def locate(name: str, folder: Path) -> Path:
    """A path written in a file of `folder`. Either slash will do, on any system."""
    if "\0" in name:
        raise HandspanError(f"{name!r} is not a path")
    return (folder / os.path.expanduser(name.replace("\\", "/"))).resolve()  # noqa: PTH111


def read_text(path: Path) -> str:
    """UTF-8, or what a byte order mark says, with any kind of line end."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HandspanError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise HandspanError(f"{path} is larger than the 1 MB allowed for settings")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HandspanError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise HandspanError(f"{path} is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _nearest() -> Path | None:
    here = Path.cwd()
    candidates = (folder / FILE_NAME for folder in (here, *here.parents))
    return next((path for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113
