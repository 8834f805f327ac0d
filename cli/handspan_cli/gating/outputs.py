"""Write the verdict: to the terminal, and to the files that CI keeps."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from rich.text import Text

from handspan_cli.output import console, warn
from handspan_collector import display
from handspan_collector.model.results import ScoredSession
from handspan_evals.gate import outline
from handspan_evals.gate.verdict import Status, Verdict
from handspan_evals.markup import for_log

MOST_REPLAYS = 200
_EXAMPLES_OF_A_CHECK = 3
_MOST_PASSED = 10
_LOOKS = {
    Status.PASSED: ("✔", "green"),
    Status.FAILED: ("✖", "red"),
    Status.UNMEASURED: ("?", "yellow"),
}


def print_verdict(verdict: Verdict) -> None:
    """The outcome comes last, where a reader of a CI log starts."""
    lines: list[Text] = []
    passed = [check for check in verdict.checks if check.status is Status.PASSED]
    passed.sort(key=lambda check: check.agent is not None)
    others = [check for check in verdict.checks if check.status is not Status.PASSED]
    shown: set[str] = set()
    for check in (*passed[:_MOST_PASSED], *others):
        mark, colour = _LOOKS[check.status]
        name = (f"{mark} {for_log(check.name, 100)}", f"bold {colour}")
        lines.append(Text.assemble(name, "  ", for_log(check.message, outline.MESSAGE_CHARS)))
        for example in outline.examples(check.findings, _EXAMPLES_OF_A_CHECK, shown):
            first, *details = example.lines()
            lines += [Text(f"    {first}"), *(Text(f"    {line}", "dim") for line in details)]
    lines += [Text(f"note: {for_log(remark)}", "yellow") for remark in outline.remarks(verdict)]
    means = [f"{for_log(name)} {display.score(m.value)}" for name, m in verdict.scores.items()]
    lines += [Text(), *([Text(f"Mean scores: {', '.join(means)}")] if means else [])]
    headline = (outline.headline(verdict), f"bold {_LOOKS[verdict.status][1]}")
    lines.append(Text.assemble(headline, f": {outline.tally(verdict)}"))
    # Unwrapped, so that no trace text can begin a line.
    console().print(Text("\n").join(lines), soft_wrap=True)


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def write_replays(folder: Path, verdict: Verdict, open: Callable[[str], ScoredSession]) -> None:
    """One file for each failing session, named by its trace id."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (traces := verdict.failing_traces):
        return
    from handspan_dashboard.export import replay_html

    for trace in traces[:MOST_REPLAYS]:
        write_file(folder / f"{trace}.html", replay_html(open(trace)))
    written = display.plural(min(len(traces), MOST_REPLAYS), "replay")
    of = f", of {len(traces):,} failing sessions" if len(traces) > MOST_REPLAYS else ""
    warn(f"wrote {written} to {folder}{of}", "note")
