"""Sessions, findings and tables for the terminal. Trace text passes through `plain` first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from handspan_collector import display
from handspan_collector.display import plain
from handspan_collector.model.results import BUILT_IN_SCORES, Finding, ScoredSession, Severity
from handspan_collector.model.rows import SessionRow
from handspan_collector.model.session import AgentRun, RunStatus, Session, total_tokens

STYLES = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
MARKS = {Severity.ERROR: "✖", Severity.WARNING: "▲", Severity.NOTE: "·"}
_QUOTE_CHARS = 220
_MAX_INDENT = 12


def table(columns: Iterable[str], numeric: Sequence[str] = ()) -> Table:
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        if name in numeric:
            result.add_column(Text(plain(name)), justify="right", no_wrap=True)
        else:
            result.add_column(Text(plain(name)), overflow="fold")
    return result


def score_text(value: float | None) -> Text:
    style = "dim" if value is None else "red" if value <= 0.5 else "yellow" if value < 1 else ""
    return Text(display.score(value), style)


def print_session(console: Console, scored: ScoredSession) -> None:
    session = scored.session
    console.print(plain(session.id), style="bold", soft_wrap=True)
    if session.task:
        _print_hanging(console, Text(plain(session.task, 300)), 0)
    console.print(_facts(session), style="dim")
    if session.runs:
        console.print()
        console.print(_agent_table(scored))
    notes: dict[tuple[str, str], dict[str, None]] = {}
    for finding in scored.findings:
        if finding.severity is Severity.NOTE:
            notes.setdefault((finding.rule, finding.help), {})[finding.message] = None
        else:
            console.print()
            print_finding(console, finding)
    for (rule, help), messages in notes.items():
        console.print()
        _print_notes(console, rule, messages, help)
    for gap in session.gaps:
        console.print()
        heading = (f"gap[{gap.code}] ", "bold magenta")
        _print_hanging(console, Text.assemble(heading, plain(gap.message)), 2)
        _print_detail(console, "help:", gap.help)
    for crash in scored.crashes:
        console.print()
        heading = (f"crashed[{plain(crash.name)}] ", "bold red")
        console.print(Text.assemble(heading, plain(crash.message)))
    if session.delegations and not scored.findings and not scored.crashes:
        console.print("\nNo findings.", style="green")


def print_finding(console: Console, finding: Finding) -> None:
    heading = f"{finding.severity.value}[{plain(finding.rule)}] "
    tier = "" if finding.tier == "default" else f" ({finding.tier})"
    style = f"bold {STYLES[finding.severity]}"
    _print_hanging(
        console, Text.assemble((heading, style), plain(finding.message), (tier, "dim")), 2
    )
    for evidence in finding.evidence:
        quote = plain(evidence.quote, _QUOTE_CHARS)
        source = f"{plain(evidence.label)} → " if evidence.label else ""
        _print_detail(console, f"span {plain(evidence.span_id)[:8]} ", source + quote)
    _print_detail(console, "help:", finding.help)


def _print_notes(console: Console, rule: str, messages: Iterable[str], help: str) -> None:
    """Most subagents get the same notes, which in full would push the faults off the screen."""
    for message in messages:
        heading = (f"note[{plain(rule)}] ", f"bold {STYLES[Severity.NOTE]}")
        _print_hanging(console, Text.assemble(heading, plain(message)), 2)
    _print_detail(console, "help:", help)


def _print_detail(console: Console, label: str, text: str) -> None:
    _print_hanging(console, Text.assemble("  ", (label, "dim"), " ", plain(text)), len(label) + 3)


def _print_hanging(console: Console, text: Text, indent: int) -> None:
    """In a terminal, later lines are indented. A pipe or a log gets one line, which grep finds."""
    if not console.is_terminal or len(text) <= indent:
        console.print(text, soft_wrap=True)
        return
    start, rest = text.divide([indent])
    for line in rest.wrap(console, max(20, console.width - indent)):
        line.rstrip()
        console.print(start + line, soft_wrap=True)
        start = Text(" " * indent)


def _facts(session: Session) -> str:
    tokens = total_tokens(session.usage)
    facts = [
        plain(" ".join(filter(None, (session.service, session.version)))),
        display.plural(len(session.runs), "agent"),
        display.plural(len(session.spans), "span"),
        "tokens unknown" if tokens is None else display.plural(tokens, "token"),
        "" if session.usage.cost_usd is None else display.cost(session.usage.cost_usd),
        display.duration((session.end_ns - session.start_ns) / 1e9),
        "" if session.settled else "still running",
    ]
    return " · ".join(filter(None, facts))


def _agent_table(scored: ScoredSession) -> Table:
    extra = sorted({name for s in scored.scores.values() for name in s} - set(BUILT_IN_SCORES))
    names = [*BUILT_IN_SCORES, *extra]
    numeric = ["calls", "tools", "tokens", "peak", *names]
    result = table(["agent", *numeric], numeric)
    marks: dict[str, Severity] = {}
    for finding in scored.findings:
        if finding.severity is not Severity.NOTE and marks.get(finding.agent_id) != Severity.ERROR:
            marks[finding.agent_id] = finding.severity
    for run in _depth_first(scored.session):
        label = Text("  " * min(run.depth, _MAX_INDENT) + plain(run.name, 60))
        if severity := marks.get(run.id):
            label.append(f" {MARKS[severity]}", STYLES[severity])
        if run.status in (RunStatus.FAILED, RunStatus.CUT_OFF, RunStatus.RUNNING):
            label.append(f" ({run.status.value})", "dim")
        scores = scored.scores.get(run.id, {})
        result.add_row(
            label,
            display.count(len(run.model_calls)),
            display.count(len(run.tool_calls)),
            display.count(total_tokens(run.usage)),
            display.count(run.peak_window_tokens),
            *(score_text(scores[name].value if name in scores else None) for name in names),
        )
    return result


def _depth_first(session: Session) -> Iterable[AgentRun]:
    stack = [run for run in reversed(session.runs) if run.parent_id is None]
    while stack:
        run = stack.pop()
        yield run
        stack.extend(reversed(session.children_by_parent[run.id]))


def print_session_list(console: Console, rows: Sequence[SessionRow]) -> None:
    """Two lines a session, so that ids stay whole and copyable at any width."""
    for row in rows:
        scores = [
            Text.assemble(f"{name} ", score_text(value))
            for name in BUILT_IN_SCORES
            if (value := getattr(row, name)) is not None
        ]
        facts = [
            Text(f"{row.started_at.astimezone():%Y-%m-%d %H:%M}"),
            *([Text(plain(row.service, 40))] if row.service else []),
            Text(display.plural(len(row.agents), "agent")),
            *scores,
            *([] if row.settled else [Text("still running")]),
        ]
        mark = Text("✓", "green") if row.handoff is not None else Text("·", "dim")
        if row.worst_severity in (Severity.ERROR, Severity.WARNING):
            severity = Severity(row.worst_severity)
            mark = Text(MARKS[severity], STYLES[severity])
            facts.append(Text(plain(row.worst_rule or ""), STYLES[severity]))
        elif row.crashes:
            mark = Text("!", "red")
            facts.append(Text("scoring crashed", "red"))
        id = plain(row.session_id)
        task = plain(row.task or "", max(20, console.width - len(id) - 4))
        console.print(Text.assemble(mark, " ", (id, "bold"), "  ", task), soft_wrap=True)
        console.print(Text("  ") + Text(" · ").join(facts), soft_wrap=True)


def print_rows(console: Console, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    numeric = [
        name
        for index, name in enumerate(columns)
        if any(type(row[index]) in (int, float) for row in rows)
    ]
    result = table(columns, numeric)
    for row in rows:
        result.add_row(*map(_cell, row))
    if not console.is_terminal:
        console.width = 10_000  # a pipe has no edge to fold at
    console.print(result)


def _cell(value: object) -> Text:
    if value is None:
        return Text(display.UNKNOWN, "dim")
    return Text(plain(str(round(value, 6) if isinstance(value, float) else value), _QUOTE_CHARS))
