"""The steps from the records of one session to a `Session`."""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Collection, Mapping
from types import MappingProxyType

from handspan import conventions as names
from handspan_collector.assembly import adoption, agents, events
from handspan_collector.assembly.briefs import find_task
from handspan_collector.assembly.conversation import follow_conversation, is_blank_result
from handspan_collector.assembly.delegations import find_delegations, mark_background
from handspan_collector.assembly.drafts import Run, arrange_runs, draft_runs
from handspan_collector.assembly.duplicates import merge_calls
from handspan_collector.assembly.gaps import Gaps
from handspan_collector.assembly.grouping import group, project_of, session_id_of, top_of, traces_of
from handspan_collector.assembly.open_runs import add_open_runs
from handspan_collector.assembly.outcomes import find_outcome
from handspan_collector.assembly.prices import ModelSettings, PriceList
from handspan_collector.assembly.runs import freeze_call, freeze_run
from handspan_collector.assembly.spans import events_by_span, read_spans
from handspan_collector.assembly.starters import find_starters
from handspan_collector.assembly.tool_calls import pair_tool_calls
from handspan_collector.assembly.transfers import follow_transfers
from handspan_collector.assembly.tree import Tree
from handspan_collector.assembly.twins import untangle_twins
from handspan_collector.assembly.usage import total
from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content, last_text
from handspan_collector.dialects.registry import dialects
from handspan_collector.dialects.values import first, label
from handspan_collector.model.raw import STATUS_ERROR, Batch, Span
from handspan_collector.model.session import RunStatus, Session, SpanRole

_LARGE_BATCH = 2000
_ENVIRONMENT = ("deployment.environment.name", "deployment.environment")


def assemble(
    batch: Batch,
    *,
    models: Mapping[str, ModelSettings] = MappingProxyType({}),
    unsettled: Collection[str] = (),
) -> list[Session]:
    """The sessions of a batch, the earliest first. A trace that only creates an agent is none.

    `models` overrides prices and window sizes. `unsettled` holds the traces that may still grow.
    """
    prices = PriceList(models)
    # On a large batch the cycle collector finds nothing to free, and takes a third of the time.
    pause = len(batch.spans) > _LARGE_BATCH and gc.isenabled()
    try:
        if pause:
            gc.disable()
        sessions = (_assemble_one(records, prices, unsettled) for records in group(batch))
        return [session for session in sessions if not _only_creates_agents(session)]
    finally:
        if pause:
            gc.enable()


def _only_creates_agents(session: Session) -> bool:
    """Some instrumentors send a trace for each agent that is built, whether or not it ever runs."""
    return not session.runs and all(
        placed.role is SpanRole.PLUMBING
        and placed.span.status_code != STATUS_ERROR
        and (placed.depth > 0 or _is_creation(placed.span))
        for placed in session.spans
    )


def _is_creation(span: Span) -> bool:
    return span.parent_id is None and span.attributes.get("gen_ai.operation.name") == "create_agent"


def _assemble_one(batch: Batch, prices: PriceList, unsettled: Collection[str]) -> Session:
    traces = traces_of(batch)
    settled = not any(trace_id in unsettled for trace_id in traces)
    gaps, content = Gaps(), Content()
    logs = events_by_span(batch.logs)
    readings = read_spans(batch, logs, content, gaps)
    add_open_runs(readings, logs, content, gaps, settled)
    tree = Tree(readings, gaps)
    _repair(tree, content, gaps, settled)

    runs, loose = draft_runs(tree)
    for run in runs:
        follow_conversation(run)
        pair_tool_calls(run)
    find_starters(runs, tree.orphans)
    untangle_twins(runs)
    follow_transfers(runs)
    runs = arrange_runs(runs)
    for run in sorted(runs, key=lambda run: run.start_ns):
        find_task(run)
    for run in reversed(runs):
        find_outcome(run)
        mark_background(run)
    delegations = find_delegations(runs, settled and not tree.orphans)
    _note_missing_data(tree, runs, loose, gaps)

    frozen = tuple(freeze_run(run, prices) for run in runs)
    loose_calls = tuple(freeze_call(call, prices) for call in loose)
    tops = _tops(tree, traces)
    top, resource = tops[0], tops[0].source.resource
    ids = (session_id_of(traces[span.trace_id]) for span in tops)
    cases = (label(r.span.attributes.get(names.CASE)) for r in tree.order if r.owner is None)
    used = {dialect for reading in tree.order for dialect in reading.dialects}
    task, answer = _task_and_answer(runs, loose)
    lifecycle = events.lifecycle_events(tree, logs, gaps)
    return Session(
        id=next(filter(None, ids), top.trace_id),
        trace_ids=tuple(span.trace_id for span in tops),
        project=project_of(top),
        service=label(resource.get("service.name")),
        environment=label(first(resource, _ENVIRONMENT)),
        version=label(resource.get("service.version")),
        case=next(filter(None, cases), label(resource.get(names.CASE))),
        frameworks=tuple(dialect.name for dialect in dialects() if dialect in used),
        start_ns=min(reading.span.start_ns for reading in tree.order),
        end_ns=max(max(r.span.start_ns, r.span.end_ns) for r in tree.order),
        settled=settled,
        task=task,
        answer=answer,
        spans=tree.placed(),
        runs=frozen,
        delegations=delegations,
        loose_calls=loose_calls,
        usage=total([run.usage for run in frozen] + [call.usage for call in loose_calls]),
        events=lifecycle,
        imported_scores=tuple(events.imported_scores(tree, logs)),
        gaps=gaps.finish(),
    )


def _repair(tree: Tree, content: Content, gaps: Gaps, settled: bool) -> None:
    """Leave one span for each run and each call, under the run that it belongs to."""
    matched: defaultdict[Dialect, list[Reading]] = defaultdict(list)
    for reading in tree.order:
        for dialect in reading.dialects:
            if dialect.arrange:
                matched[dialect].append(reading)
    for dialect in dialects():
        if dialect.arrange and dialect in matched:
            try:
                dialect.arrange(matched[dialect], content)
            except Exception as error:  # as in reading a span: the session is worth more
                gaps.add("unreadable-span", matched[dialect][0], f"{dialect.name}: {error!r:.200}")
    merge_calls(tree)
    agents.drop_wrappers(tree)
    tree.refresh()
    adoption.return_leaked_calls(tree)
    adoption.adopt_named_calls(tree)
    adoption.follow_links(tree)
    tree.refresh()
    agents.infer_agents(tree, settled=settled)
    tree.refresh()
    adoption.adopt_tools(tree)
    tree.refresh()
    adoption.adopt_agents(tree)
    tree.refresh()


def _tops(tree: Tree, traces: dict[str, list[Span]]) -> list[Span]:
    """Each trace's top span, earliest first; last those that were put under another trace's."""

    def rank(top: Span) -> tuple[bool, int, str]:
        parent = tree.by_key[top.trace_id, top.span_id].parent
        return bool(parent and parent.span.trace_id != top.trace_id), top.start_ns, top.trace_id

    return sorted(map(top_of, traces.values()), key=rank)


def _task_and_answer(runs: list[Run], loose: list[Reading]) -> tuple[str | None, str | None]:
    roots = [run for run in runs if run.parent is None]
    if not roots:
        reply = loose[-1].reply if loose else None
        task = last_text(loose[0].window or (), "user") if loose else None
        return task, reply.text if reply else None
    holder = max(roots, key=lambda run: (run.end_ns, run.start_ns))
    successors = {run.follows: run for run in runs if run.follows}
    while holder.status is RunStatus.TRANSFERRED and holder in successors:
        holder = successors.pop(holder)
    return next((run.task for run in roots if run.task), None), holder.output


def _note_missing_data(tree: Tree, runs: list[Run], loose: list[Reading], gaps: Gaps) -> None:
    for call in tree.having(SpanRole.MODEL):
        if call.is_damaged:
            gaps.add("unreadable-content", call)
        elif call.window is None or is_blank_result(call.window[-1]):
            gaps.add("no-content", call)
        if call.input_tokens is None and not call.failed:
            gaps.add("no-usage", call)
    for run in runs:
        if run.turns and run.last_reply is None and run.output is None:
            if run.status is RunStatus.COMPLETED and not run.turns[-1].is_damaged:
                gaps.add("no-content", run.turns[-1])
        elif not run.calls and not run.is_workflow and not _is_open(run):
            gaps.add("no-model-calls", run.reading)
    for call in loose if not runs else ():
        gaps.add("no-agents", call)


def _is_open(run: Run) -> bool:
    """Its calls may not have ended yet, or were lost with its process."""
    return run.reading.is_inferred and run.reading.status is not None
