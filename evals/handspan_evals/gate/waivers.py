"""Set known findings aside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase

from handspan_collector.model.rows import FindingRow, Summary
from handspan_evals.gate.verdict import Waived
from handspan_evals.settings.gate import Waiver


@dataclass(frozen=True, slots=True)
class Sifted:
    summaries: list[Summary]  # without the waived findings; their scores are unchanged
    waived: tuple[Waived, ...]
    notes: tuple[str, ...]


def apply_waivers(summaries: Sequence[Summary], waivers: Sequence[Waiver], today: date) -> Sifted:
    expired = [waiver for waiver in waivers if waiver.expires and waiver.expires < today]
    live: dict[Waiver, list[FindingRow]] = {w: [] for w in waivers if w not in expired}
    sifted = []
    for summary in summaries:
        kept: list[FindingRow] = []
        for finding in summary.findings:
            next((live[w] for w in live if _matches(w, finding)), kept).append(finding)
        sifted.append(replace(summary, findings=kept))
    return Sifted(
        sifted,
        tuple(Waived(waiver, tuple(found)) for waiver, found in live.items() if found),
        tuple(f"The waiver of {describe(w)} expired on {w.expires}: {w.reason}" for w in expired),
    )


def describe(waiver: Waiver) -> str:
    what = " ".join(part for part in (waiver.rule, waiver.fingerprint) if part)
    return f"{what} for {waiver.agent}" if waiver.agent else what


def _matches(waiver: Waiver, finding: FindingRow) -> bool:
    return (
        waiver.fingerprint in (None, finding.fingerprint)
        and waiver.rule in (None, finding.rule)
        and (waiver.agent is None or fnmatchcase(finding.agent, waiver.agent))
    )
