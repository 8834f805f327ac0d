"""What reviewers said. It is stored apart from derived data, and survives scoring again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

ReviewKind = Literal["verdict", "note", "pin", "owner", "status"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewEntry:
    """Entries are only added; the newest of a kind and target holds, and notes accumulate.

    | kind    | target                  | value                 |
    |---------|-------------------------|-----------------------|
    | verdict | a finding's id          | confirmed, dismissed  |
    | note    | a session's trace id    | the text              |
    | pin     | a session's trace id    | pinned, unpinned      |
    | owner   | a problem's fingerprint | a name                |
    | status  | a problem's fingerprint | open, fixed, accepted |
    """

    id: str
    kind: ReviewKind
    target: str
    value: str
    author: str
    created_at: datetime
    trace_id: str | None = None  # of the session that it is about
    rule: str | None = None  # of a verdict's finding
