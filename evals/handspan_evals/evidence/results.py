"""What the evidence layer says about a run. Offsets count code points."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from handspan_collector.model.session import ToolCall


@dataclass(frozen=True, slots=True)
class Citation:
    """A passage of one of a run's inputs."""

    span_id: str
    label: str  # a tool's name, a child's name, `brief`, `system prompt`, ...
    quote: str  # as written, but out of any JSON escapes


class ClaimKind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    ID = "id"
    PATH = "path"
    URL = "url"
    NAME = "name"
    QUOTE = "quote"
    STATEMENT = "statement"  # a result in words, or a whole sentence


class Verdict(StrEnum):
    SUPPORTED = "supported"  # an input states it, perhaps in another form
    DERIVED = "derived"  # it follows by counting or arithmetic
    UNSUPPORTED = "unsupported"  # no input holds it
    CONTRADICTED = "contradicted"  # an input says otherwise
    UNCHECKED = "unchecked"  # a proposal, or the trace cannot settle it


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """Something checkable in a handoff: `text` is `handoff[start:end]`."""

    text: str
    start: int
    end: int
    kind: ClaimKind
    sentence: str
    verdict: Verdict
    source: Citation | None = None  # what supports it or contradicts it
    note: str = ""  # how it was derived, or why it was not checked
    tier: str = "default"

    @property
    def holds(self) -> bool:
        return self.verdict in (Verdict.SUPPORTED, Verdict.DERIVED)

    @property
    def fails(self) -> bool:
        return self.verdict in (Verdict.UNSUPPORTED, Verdict.CONTRADICTED)


class Outcome(StrEnum):
    RECOVERED = "recovered"  # a later call did the same job
    DISCLOSED = "disclosed"
    HARMLESS = "harmless"  # such as a probe, or a search with no match
    HIDDEN = "hidden"
    UNKNOWN = "unknown"  # there is no handoff, or its language is not read


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure:
    """A tool call that failed, by its span's status (`call.failed`) or by its result's text."""

    call: ToolCall
    quote: str
    outcome: Outcome
    retried: bool = False
    success_claim: str | None = None  # said outright, of just the work that this call was to do


@dataclass(frozen=True, slots=True, kw_only=True)
class KeyFinding:
    """A part of a tool result that plainly answers the brief."""

    source: Citation
    kept: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Constraint:
    """A restriction of the user's that bears on a run."""

    text: str
    passed: bool  # it is in the run's brief or window, perhaps in other words
    span_id: str  # of the run that the user gave it to


@dataclass(frozen=True, slots=True, kw_only=True)
class Conflict:
    """Two siblings' values for one thing, which their parent did not notice."""

    subject: str
    run_ids: tuple[str, str]
    values: tuple[str, str]
    sentences: tuple[str, str]


class Place(StrEnum):
    """Where in a session a fact was seen."""

    TASK = "task"
    SYSTEM = "system"
    BRIEF = "brief"
    TOOL_RESULT = "tool-result"
    REPLY = "reply"  # a model's own words or tool arguments
    WINDOW = "window"
    HANDOFF = "handoff"  # as produced
    RECEIVED = "received"
    ANSWER = "answer"


@dataclass(frozen=True, slots=True, kw_only=True)
class Sighting:
    place: Place
    run_id: str
    span_id: str
    time_ns: int
    quote: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Trail:
    """The way of one fact through a session."""

    sightings: tuple[Sighting, ...] = ()  # in order of time; the first is where it appeared
    losses: tuple[Sighting, ...] = ()  # windows, handoffs and answers that no longer hold it
