"""Two runs for the Compare component: aligned rows, with the words that differ."""

from __future__ import annotations

from handspan_collector import display
from handspan_collector.model.results import ScoredSession, Severity
from handspan_collector.model.session import AgentRun
from handspan_dashboard import links
from handspan_dashboard.replay.outline import total_tokens
from handspan_dashboard.replay.steps import ending_id
from handspan_dashboard.replay.texts import Json
from handspan_dashboard.wording import readable
from handspan_evals.views.compare_runs import Match, MomentPair, RunPair, compare_runs
from handspan_evals.views.moments import Moment
from handspan_evals.views.text_diff import differences

_MAX_RUNS = 60
_MAX_ROWS = 100  # of one run
_MAX_CHARS = 600


def comparison(a: ScoredSession, b: ScoredSession) -> Json:
    compared = compare_runs(a.session, b.session)
    first_run, first = compared.first or (None, None)
    runs = list(compared.runs)
    if len(runs) > _MAX_RUNS:
        runs.sort(key=lambda run: (run is not first_run, not _diverges(run)))
    return {
        "sides": [_side(a), _side(b)],
        "first": first_run and first and _first(a, b, first_run, first),
        "runs": [_run(a, b, run, first) for run in runs[:_MAX_RUNS]],
        "leftOut": max(0, len(runs) - _MAX_RUNS),
    }


def _first(a: ScoredSession, b: ScoredSession, run: RunPair, pair: MomentPair) -> Json:
    """With the tool call just before it, which is often what the two runs answered differently."""
    before = run.moments[: run.moments.index(pair)][-1:]
    calls = [_row(a, b, run, each) for each in before if each.a and each.a.kind == "call"]
    return {"path": display.plain(run.path, 200), "before": calls, **_row(a, b, run, pair)}


def _diverges(run: RunPair) -> bool:
    return any(pair.match.diverges for pair in run.moments)


def _side(scored: ScoredSession) -> Json:
    session = scored.session
    facts = (
        display.plural(len(session.runs), "agent"),
        f"{display.count(total_tokens(session.usage))} tokens",
        display.duration((session.end_ns - session.start_ns) / 1e9),
    )
    return {"link": links.replay(session.trace_ids[0]), "facts": " · ".join(facts)}


def _run(a: ScoredSession, b: ScoredSession, run: RunPair, first: MomentPair | None) -> Json:
    pairs = list(run.moments)
    if len(pairs) > _MAX_ROWS:
        pairs = [pair for pair in pairs if pair.match.diverges]
    return {
        "path": display.plain(run.path, 200),
        "sides": [run.a and _run_side(a, run.a), run.b and _run_side(b, run.b)],
        "rows": [{**_row(a, b, run, pair), "isFirst": pair is first} for pair in pairs[:_MAX_ROWS]],
        "leftOut": len(run.moments) - len(pairs[:_MAX_ROWS]),
    }


def _run_side(scored: ScoredSession, run: AgentRun) -> Json:
    calls = display.plural(len(run.model_calls), "model call")
    faults = {
        finding.rule: finding.severity.value
        for finding in scored.findings
        if finding.agent_id == run.id and finding.severity is not Severity.NOTE
    }
    return {
        "facts": f"{calls} · {display.count(total_tokens(run.usage))} tokens",
        "findings": list(faults.items()),
    }


def _row(a: ScoredSession, b: ScoredSession, run: RunPair, pair: MomentPair) -> Json:
    moment = pair.a or pair.b
    assert moment is not None
    texts = [_wording(each) for each in (pair.a, pair.b)]
    if pair.match in (Match.DIFFERENT, Match.REWORDED):
        pieces = differences(*texts)
        # Marking every word of two unrelated texts would say nothing.
        is_marked = any(kind == "same" and len(text) > 3 for kind, text in pieces)
        sides = [
            [(kind != "same" and is_marked, text) for kind, text in pieces if kind != other]
            for other in ("added", "removed")
        ]
    else:
        sides = [[(False, text)] for text in texts]
    return {
        "label": display.plain(moment.name, 60),
        "isCall": moment.kind == "call",
        "match": pair.match.value,
        "sides": [
            pair.a and run.a and _cell(a, run.a, pair.a, sides[0]),
            pair.b and run.b and _cell(b, run.b, pair.b, sides[1]),
        ],
    }


def _wording(moment: Moment | None) -> str:
    if moment is None:
        return ""
    arguments = moment.arguments and f"({readable(moment.arguments, ', ')})"
    return "\n".join(filter(None, (arguments, readable(moment.text or ""))))


def _cell(
    scored: ScoredSession, run: AgentRun, moment: Moment, pieces: list[tuple[bool, str]]
) -> Json:
    is_ending = moment.kind in ("handoff", "answer", "received")
    step = ending_id(run.id) if is_ending else moment.span_id
    return {
        "link": links.replay(scored.session.trace_ids[0], step=step),
        "failed": moment.failed,
        "pieces": [
            (differs, text if len(text) <= _MAX_CHARS else f"{text[:_MAX_CHARS]} …")
            for differs, text in pieces
        ],
    }
