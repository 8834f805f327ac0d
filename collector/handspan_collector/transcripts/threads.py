"""One agent's lines of a transcript, as turns. Every field is optional: the format is internal."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias

from handspan_collector.otlp.json_fields import encodable

Json: TypeAlias = dict[str, Any]

MAIN = ""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def text_at(record: Any, key: str) -> str | None:
    value = record.get(key) if isinstance(record, dict) else None
    return encodable(value) if isinstance(value, str) else None


def blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def text_of(content: Any) -> str:
    return "\n".join(text for block in blocks_of(content) if (text := text_at(block, "text")))


@dataclass
class Turn:
    """A user line, one whole response, or the point at which history was compacted."""

    kind: Literal["user", "assistant", "compaction"]
    id: str
    time_ns: int
    end_ns: int
    blocks: list[Json] = field(default_factory=list)
    record: Json = field(default_factory=dict)  # its last line
    follows: Turn | None = None  # set when the user went back to an earlier turn and asked again


@dataclass
class Thread:
    agent_id: str
    meta: Json
    turns: list[Turn] = field(default_factory=list)
    _by_line: dict[str, Turn | None] = field(default_factory=dict)
    _responses: dict[str, Turn] = field(default_factory=dict)
    _queued: dict[str, Turn] = field(default_factory=dict)
    _prompt_parents: set[str] = field(default_factory=set)

    def add(self, record: Json) -> None:
        uuid = text_at(record, "uuid")
        if uuid in self._by_line:
            return
        id, time = uuid or f"{self.agent_id}/{len(self.turns)}", self._time(record)
        message = record.get("message")
        turn = None
        match record.get("type"):
            case "assistant" if isinstance(message, dict):
                turn = self._response(text_at(message, "id") or id, time, record)
            case "user" if isinstance(message, dict):
                turn = self._user(id, time, record)
            case "queue-operation":
                self._notification(id, time, text_at(record, "content") or "")
            case "system" if record.get("subtype") == "compact_boundary":
                self.turns.append(Turn("compaction", id, time, time))
        if uuid:
            self._by_line[uuid] = turn or (self.turns[-1] if self.turns else None)

    def _response(self, id: str, time: int, record: Json) -> Turn:
        """A response is written as a line for each of its blocks."""
        if id not in self._responses:
            self._responses[id] = Turn("assistant", id, time, time)
            self.turns.append(self._responses[id])
        turn = self._responses[id]
        turn.blocks += [
            b for b in blocks_of(record["message"].get("content")) if b not in turn.blocks
        ]
        turn.record, turn.end_ns = record, max(turn.end_ns, time)
        return turn

    def _user(self, id: str, time: int, record: Json) -> Turn:
        turn = Turn("user", id, time, time, blocks_of(record["message"].get("content")), record)
        if echo := self._queued.pop(text_of(turn.blocks).strip(), None):
            self.turns = [other for other in self.turns if other is not echo]
        parent = text_at(record, "parentUuid")
        if parent and not any(block.get("type") == "tool_result" for block in turn.blocks):
            if parent in self._prompt_parents:
                turn.follows = self._by_line.get(parent)
            self._prompt_parents.add(parent)
        self.turns.append(turn)
        return turn

    def _notification(self, id: str, time: int, content: str) -> None:
        """A background report may be recorded only here; a user line that repeats it wins."""
        if "<task-notification>" in content and content.strip() not in self._queued:
            turn = Turn("user", id, time, time, blocks_of(content))
            self._queued[content.strip()] = turn
            self.turns.append(turn)

    def _time(self, record: Json) -> int:
        try:
            moment = datetime.fromisoformat(text_at(record, "timestamp") or "")
        except ValueError:
            return self.turns[-1].end_ns if self.turns else 0
        elapsed = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
        return min(max(elapsed // timedelta(microseconds=1) * 1000, 0), 2**62)
