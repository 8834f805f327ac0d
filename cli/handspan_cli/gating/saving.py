"""Save a baseline, unless it would stand for a run that cannot be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handspan_cli.gating.outputs import write_file
from handspan_collector.display import plural
from handspan_collector.model.rows import Summary
from handspan_evals.gate.baseline import FEWEST_PAIRS, baseline_of, to_text
from handspan_evals.gate.soundness import unmeasured
from handspan_evals.gate.verdict import Status, Verdict


def save_baseline(path: Path, summaries: Sequence[Summary], verdict: Verdict) -> Verdict:
    """Return the verdict with what became of the baseline. Known findings do not stop it."""
    baseline = baseline_of(summaries)
    faults = {(check.kind, check.status) for check in verdict.checks}
    voiding = {("command", Status.FAILED), ("data", Status.UNMEASURED), ("max_drop", Status.FAILED)}
    if faults & voiding:
        note = f"No baseline was saved to {path}, since this run failed or could not be measured."
    elif not baseline.sessions:
        check = unmeasured("baseline", "no session has a score, so there is no baseline to save")
        return replace(verdict, checks=(*verdict.checks, check))
    else:
        write_file(path, to_text(baseline))
        note = f"Saved a baseline of {plural(baseline.sessions, 'session')} to {path}."
        if baseline.sessions < FEWEST_PAIRS:
            note += f" A comparison needs {FEWEST_PAIRS}: save it again with --repeat."
    return replace(verdict, notes=(*verdict.notes, note))
