"""Writes that race with a sibling's, or go to what the writer does not own."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from handspan import conventions
from handspan.scopes import is_owned, is_path, paths_in
from handspan_collector.display import plain
from handspan_collector.model.results import Evidence, Finding, Severity
from handspan_collector.model.session import AgentRun, ToolCall
from handspan_evals.evidence.languages import word_set
from handspan_evals.evidence.text import words
from handspan_evals.rules.api import rule
from handspan_evals.rules.calls import (
    events_named,
    json_object,
    listing,
    quote_call,
    refusals,
    was_blocked,
)
from handspan_evals.rules.context import Context
from handspan_evals.rules.tree_shape import sure_end

_WRITES = word_set(
    "write edit editor overwrite patch replace save append delete remove rename move create update"
)
# A tool that writes something else, such as a comment, may take a path too.
_FILES = word_set("file files notebook line lines")
_PLAIN = _WRITES | word_set("apply multi str text based tool fs")
_READS = word_set("read get list view show search find check preview validate suggest plan lint")
_FOLDER_KEYS = ("cwd", "dir", "directory", "dirname", "folder")
# They say which copy of a path is meant.
_PLACE_KEYS = ("repo", "repository", "branch", "workspace", "worktree", "sandbox", "bucket", "host")


class _Target(NamedTuple):
    name: str  # a path, or a state key
    is_state: bool = False
    place: str = ""


class _Write(NamedTuple):
    target: _Target
    evidence: Evidence


@rule(
    "write-conflict",
    family="contract",
    severity=Severity.ERROR,
    help="give each file and state key one owner, or run these agents one after the other",
)
def write_conflict(context: Context) -> Iterator[Finding]:
    """Concurrent siblings wrote the same file or state key, or an agent wrote what it does not own.

    Fires on the later of two overlapping siblings that write one target. It also fires when an
    agent with `owns` writes something else, or when a sibling running beside it owns the target. A
    file is written by a tool named for it, such as `write_file` or `Edit`, with a path argument.

    Not when the siblings run one after the other, when the write failed, or when the calls name
    different repositories or branches. A state write that the shim refused is a warning. It cannot
    see writes made by a shell command.
    """
    session = context.session
    state = _state_writes(context)
    writes = {run.id: [*_file_writes(context, run), *state.get(run.id, ())] for run in session.runs}
    families = [runs for runs in session.children_by_parent.values() if runs]
    reported = set()
    for siblings in (*families, *([run] for run in session.runs if run.parent_id is None)):
        if any(writes[run.id] for run in siblings):
            for finding in _among(context, siblings, writes):
                reported |= {finding.agent_id, siblings[0].parent_id}
                yield finding
    for refusal in refusals(context, "write"):
        if refusal.run.id not in reported:
            reported.add(refusal.run.id)
            yield refusal.finding(context, refusal.subject)


def _among(
    context: Context, siblings: Sequence[AgentRun], writes: dict[str, list[_Write]]
) -> Iterator[Finding]:
    owners = [run for run in siblings if context.policies[run.id].owns]
    last_to_end: dict[_Target, tuple[AgentRun, _Write]] = {}
    for run in siblings:
        faults: dict[str, list[_Write]] = defaultdict(list)
        for write in {w.target: w for w in reversed(writes[run.id])}.values():
            if reason := _not_its_own(context, run, write.target, owners):
                faults[reason].append(write)
                continue
            other, earlier = last_to_end.setdefault(write.target, (run, write))
            if other is not run and _overlap(other, run):
                faults[f"while {other.name} was running and wrote it too"] += (write, earlier)
            if run.end_ns > other.end_ns:
                last_to_end[write.target] = run, write
        for reason, faulty in faults.items():
            names = sorted({write.target.name for write in faulty})
            yield context.finding(
                run,
                f"{run.name} wrote {listing(names)}, {reason}",
                evidence=[write.evidence for write in faulty[:6]],
                subject=plain(", ".join(names), 200),
            )


def _not_its_own(
    context: Context, run: AgentRun, target: _Target, owners: Sequence[AgentRun]
) -> str | None:
    owns = context.policies[run.id].owns
    if is_owned(target.name, owns):
        return None
    for owner in owners:
        if _overlap(owner, run) and is_owned(target.name, context.policies[owner.id].owns):
            return f"which {owner.name} owns"
    # A list of state keys alone says nothing about files.
    binding = owns if target.is_state else [item for item in owns if is_path(item)]
    return f"which it does not own (it owns {listing(owns)})" if binding else None


def _overlap(first: AgentRun, second: AgentRun) -> bool:
    return first.start_ns < sure_end(second) and second.start_ns < sure_end(first)


def _state_writes(context: Context) -> dict[str, list[_Write]]:
    writes: dict[str, list[_Write]] = defaultdict(list)
    for run, event in events_named(context, conventions.STATE_WRITE):
        if isinstance(key := event.attributes.get(conventions.STATE_KEY), str):
            value = event.attributes.get(conventions.STATE_VALUE)
            evidence = Evidence(event.span_id, f"{key} = {value!s}" if value else key, "state")
            writes[run.id].append(_Write(_Target(key, is_state=True), evidence))
    return writes


def _file_writes(context: Context, run: AgentRun) -> Iterator[_Write]:
    for call in run.tool_calls:
        if _is_named_to_write(call.name) and not call.failed and not was_blocked(context, call):
            yield from _targets(call)


def _targets(call: ToolCall) -> Iterator[_Write]:
    arguments = json_object(call.arguments)
    if str(arguments.get("command", "")).lower() in _READS or arguments.get("dry_run"):
        return
    folder, files = "", []
    for key, value in arguments.items():
        paths = paths_in({key: value})
        if paths and key.lower().endswith(_FOLDER_KEYS):
            folder = paths[0]
        elif not {"source", "src", "input", "template"} & set(words(key)):
            files += paths
    place = " ".join(str(v) for key, v in sorted(arguments.items()) if key.startswith(_PLACE_KEYS))
    for file in files:
        path = posixpath.normpath(posixpath.join(folder, file).replace("\\", "/"))
        yield _Write(_Target(path, place=place), quote_call(call))


@lru_cache(maxsize=1024)
def _is_named_to_write(tool: str) -> bool:
    named = set(words(tool.rpartition("__")[2]))  # without an MCP server's prefix
    if named & (_READS | {"comment"}) or not named & _WRITES:
        return False
    return named <= _PLAIN or not named.isdisjoint(_FILES)
