"""Find the files of each session, and sort their lines by agent."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from handspan_collector.otlp.json_stream import read_objects
from handspan_collector.otlp.streams import Warn
from handspan_collector.transcripts.threads import MAIN, Json, Thread, text_at

_LINES_TO_IDENTIFY = 50


def is_transcript_record(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("type"), str)
        and ("sessionId" in value or "parentUuid" in value or "leafUuid" in value)
    )


def read_sessions(paths: Sequence[Path], warn: Warn) -> Iterator[tuple[str, dict[str, Thread]]]:
    """Each session's threads by agent id. Only one session is in memory at a time."""
    files: dict[str, dict[Path, None]] = defaultdict(dict)
    for path in paths:
        session_id = _session_of(path)
        for file in (path, *_subagent_files(path)):
            files[session_id][file.resolve()] = None
    for session_id, its_files in files.items():
        threads: dict[str, Thread] = {}
        for file in its_files:
            _read_file(file, threads, warn)
        yield session_id, threads


def _subagent_files(path: Path) -> list[Path]:
    """Those in the folder named after the transcript, which belong to it."""
    folder = path.with_name(path.name.split(".")[0]) / "subagents"
    return sorted(folder.rglob("agent-*.jsonl"))


def _session_of(path: Path) -> str:
    for _, record in islice(read_objects(path, lambda _: None), _LINES_TO_IDENTIFY):
        if session_id := text_at(record, "sessionId"):
            return session_id
    return path.stem


def _read_file(path: Path, threads: dict[str, Thread], warn: Warn) -> None:
    named = re.match(r"agent-([^.]+)", path.name)
    agent_of_line: dict[str | None, str] = {}
    for _, record in read_objects(path, lambda message: warn(f"{path}: {message}")):
        agent_id = _agent_of(record, agent_of_line) or (named[1] if named else MAIN)
        if agent_id not in threads:
            threads[agent_id] = Thread(agent_id, _meta(path) if agent_id != MAIN else {})
        threads[agent_id].add(record)


def _agent_of(record: Json, agent_of_line: dict[str | None, str]) -> str | None:
    if agent_id := text_at(record, "agentId"):
        return agent_id
    uuid = text_at(record, "uuid")
    if not (uuid and record.get("isSidechain")):
        return None
    # Early versions wrote subagents into the main file, each as a chain of its own with no id.
    agent_of_line[uuid] = agent_of_line.get(text_at(record, "parentUuid"), uuid)
    return agent_of_line[uuid]


def _meta(path: Path) -> Json:
    with suppress(OSError):
        for _, record in read_objects(path.with_suffix(".meta.json"), lambda _: None):
            return record
    return {}
