"""Which paths a tool call touches, and whether a scope holds them. Nothing here reads the disk."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

_PATH_WORDS = frozenset(
    ("path", "file", "filename", "filepath", "dir", "dirname", "directory", "folder", "cwd")
)
_OTHER_PATHS = frozenset(("url", "api", "json", "key", "request", "http", "import", "route"))
_FILE_NAME = re.compile(r"[\w*?-]*(\.[A-Za-z*][\w*]{0,9})+")
_DRIVE = re.compile(r"[A-Za-z]:/")


def is_path(item: str) -> bool:
    """A scope holds paths (`src/auth/`, `*.py`, `setup.cfg`) and topics (`token refresh`)."""
    if "://" in item:
        return False
    if " " in item:
        return item.startswith(("/", "./", "~/")) or item.endswith("/")
    return "/" in item or "\\" in item or item == "." or _FILE_NAME.fullmatch(item) is not None


def paths_in(arguments: object) -> list[str]:
    """The values, at any depth, of arguments named like `path`, `file`, `outputDir` or `paths`.

    `arguments` is a mapping or its JSON. Paths inside a shell command are not seen.
    """
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return []
    paths: list[str] = []
    pending: list[tuple[bool, object]] = [(False, arguments)]
    while pending:
        named_as_path, value = pending.pop()
        if isinstance(value, Mapping):
            pending += reversed([(_names_a_path(str(key)), item) for key, item in value.items()])
        elif isinstance(value, list | tuple):
            pending += [(named_as_path, item) for item in reversed(value)]
        elif named_as_path and isinstance(value, str) and value and "://" not in value:
            paths.append(value)
    return paths


def in_scope(path: str, scope: Iterable[str]) -> bool:
    """Whether `path` is under one of the scope's paths. A scope with no paths holds every path."""
    roots = [item for item in scope if is_path(item)]
    return not roots or any(is_under(path, root) for root in roots)


def is_under(path: str, root: str) -> bool:
    """Whether `path` is `root`, lies below it, or matches it as a glob, once `..` is resolved.

    A trace does not tell the working folder, so a relative root matches anywhere in an absolute
    path.
    """
    path, root = _normalise(path), _normalise(root)
    if _is_absolute(path) and not _is_absolute(root):
        root = "*" if root == "." else f"*/{root}"
    elif path.split("/")[0] == ".." and not root.startswith(".."):
        return False
    if root in (".", "/"):
        return root == "." or _is_absolute(path)
    # Brackets are folder names in web projects far more often than character classes.
    root = root.replace("[", "[[]")
    patterns = {root, root.replace("**/", ""), root.removesuffix("/**")}
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in patterns)


def is_owned(key: str, owns: Iterable[str]) -> bool:
    """Whether a state key or a path is one of `owns`, or lies under one of them."""
    return any(fnmatchcase(key, item) or is_under(key, item) for item in owns)


def _names_a_path(key: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key)
    words = [word.lower().removesuffix("s") for word in words]
    if words[-2:] == ["file", "name"]:
        return True
    return bool(words) and words[-1] in _PATH_WORDS and words[0] not in _OTHER_PATHS


def _normalise(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or _DRIVE.match(path) is not None
