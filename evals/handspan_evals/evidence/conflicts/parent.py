"""What a parent said once it had its children's handoffs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from handspan_evals.evidence.conflicts.reports import Report, Value, are_equal
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.mentions import find_mentions
from handspan_evals.evidence.statement import Statement

_NAMES_A_CONFLICT = Cue(
    r"""conflict~|discrepan~|disagree~|inconsisten~|contradict~|mismatch~|reconcil~|outdated
    out of date|stale|supersed~|whereas|(?:not|\w+n't) (?:match|agree)|went with|differs?
    says\b[^.]{1,80}\bsays|i trust|predates
    two (?:\w+ )?(?:figures|numbers|values|dates|sources)""",
    r"""widerspr~|abweich~|unterschied~|veraltet|contradi~|diverg~|écart|différ~|discrepa~|difier~
    расхожд~|противореч~""",
    "矛盾|不一致|冲突|差异|異な|食い違|불일치",
)
_MAY_NAME_ONE = Cue("differ~|unclear|uncertain|older|drift~|correct(?:ed|ion)|wrong|confirm|typo")
_CONTRAST = re.compile(r"\b(?:but|however|although|though|despite)\b")


@dataclass(frozen=True, eq=False)
class Parent:
    task: str
    said: Statement
    _repeated: dict[Value, bool] = field(default_factory=dict, init=False)

    @cached_property
    def report(self) -> Report:
        return Report("", self.task, self.said, find_mentions(self.said))

    @property
    def names_a_conflict(self) -> bool:
        return bool(_NAMES_A_CONFLICT.search(self.said.folded, self.said.language))

    @cached_property
    def may_have_noticed(self) -> bool:
        return bool(_MAY_NAME_ONE.search(self.said.folded))

    @cached_property
    def draws_a_contrast(self) -> bool:
        return bool(_CONTRAST.search(self.said.folded))

    def repeats(self, value: Value) -> bool:
        if value not in self._repeated:
            self._repeated[value] = self.report.holds(value.mention)
        return self._repeated[value]

    def doubts(self, value: Value) -> bool:
        repeats = (m for m in self.report.mentions if are_equal(m, value.mention))
        return any(
            _CONTRAST.search(self.said.folded, *self.said.sentence_at(m.start)) for m in repeats
        )
