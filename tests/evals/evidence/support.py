from handspan_evals.evidence import SessionEvidence
from handspan_evals.scoring import score_session
from handspan_evals.settings import parse_settings
from tests.support.traces import Agent, Tool, run_named, session_of


def worker(handoff, *steps, brief="Look into it.", name="worker", **fields):
    """A step may be just a result."""
    steps = [
        Tool("lookup", {"n": "abcdefgh"[n]}, s) if isinstance(s, str) else s
        for n, s in enumerate(steps)
    ]
    return Agent(name, brief, handoff, steps, **fields)


def lead(*children, task="Look into it.", answer="Understood."):
    return session_of(Agent("lead", task, answer, list(children)))


def evidence_of(child, **fields):
    session = lead(child, **fields)
    return SessionEvidence(session).of(run_named(session, child.name).id)


def verdicts(handoff, *steps, **fields):
    claims = evidence_of(worker(handoff, *steps, **fields)).claims
    return {claim.text: claim.verdict.value for claim in claims}


def scored(session, settings=""):
    result = score_session(session, parse_settings(settings))
    assert not result.crashes
    return result


def findings(session, rule, settings=""):
    return [finding for finding in scored(session, settings).findings if finding.rule == rule]


def parts(session, name="worker"):
    score = scored(session).scores[run_named(session, name).id]["handoff"]
    return {part.name: part.value for part in score.parts}
