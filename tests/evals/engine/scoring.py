"""Score a built trace under TOML settings, and pick out what a test asks about."""

from handspan_collector.assembly import assemble
from handspan_evals.scoring import score_session
from handspan_evals.settings import parse_settings
from handspan_samples.kit import Stage
from tests.support.traces import Agent, TraceBuilder, run_named, trace


def score(source, toml="", *, settled=True, folder=None, may_crash=False):
    if isinstance(source, Agent):
        source = trace(source)
    batch = source.batch() if isinstance(source, TraceBuilder | Stage) else source
    settings = parse_settings(toml, folder)
    unsettled = () if settled else {span.trace_id for span in batch.spans}
    (session,) = assemble(batch, models=settings.models, unsettled=unsettled)
    scored = score_session(session, settings)
    assert may_crash or not scored.crashes
    assert_parts_are_explained(scored)
    return scored


def assert_parts_are_explained(scored):
    ids = {finding.id for finding in scored.findings}
    assert len(ids) == len(scored.findings)
    for scores in scored.scores.values():
        for name, result in scores.items():
            assert (result.value is not None) or result.reason
            for part in result.parts if name in ("handoff", "budget", "contract") else ():
                if part.value is not None and part.value < 1:
                    assert part.finding_ids and set(part.finding_ids) <= ids, part


def lead_with(*steps, answer="Done.", **fields):
    return Agent("lead", "Look into it.", answer, list(steps), **fields)


def worker(*steps, output="The queue is drained.", name="worker", **fields):
    return Agent(name, "Drain the queue.", output, list(steps), **fields)


def found(scored, rule):
    return [finding for finding in scored.findings if finding.rule == rule]


def only(scored, rule):
    (finding,) = found(scored, rule)
    assert finding.evidence and all(item.span_id and item.quote for item in finding.evidence)
    assert finding.help
    return finding


def score_of(scored, name, agent="worker"):
    return scored.scores[run_named(scored.session, agent).id].get(name)


def parts_of(scored, name, agent="worker"):
    return {part.name: part.value for part in score_of(scored, name, agent).parts}
