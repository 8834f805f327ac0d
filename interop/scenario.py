"""A nested delegation for the scripted model, and the check that a session equals what it served.

The tree is three deep. Two agents run twice each, one tool fails and is retried, and a turn calls
a tool and a subagent at once. The handoffs have quotes, line breaks and non-ASCII text.
"""

import re
from dataclasses import dataclass, field

from interop.programs.cast import QUESTION
from tests.support.model_server import Reply


@dataclass
class Job:
    agent: str
    brief: str
    answer: str
    turns: list  # each a list of (tool, arguments) and Jobs
    parent: "Job | None" = field(default=None, repr=False)

    def tree(self):
        yield self
        for step in (step for turn in self.turns for step in turn if isinstance(step, Job)):
            step.parent = self
            yield from step.tree()


def _ticket(number):
    brief = f"Tell me the state of ticket BILL-{number}, in its own words."
    answer = f'BILL-{number} is open:\n"Rounding differs by 0.01 €" since build 5120.'
    return Job("archivist", brief, answer, [[("read_ticket", {"ticket": f"BILL-{number}"})]])


_INVOICES = Job(
    "auditor",
    "Audit the invoices module: run its suite and look at its open ticket.",
    "The invoices suite has 214 passed and 0 failed, on the second try. BILL-88 is open.",
    [[("run_suite", {"suite": "invoices"}), _ticket(88)], [("run_suite", {"suite": "invoices"})]],
)
_REFUNDS = Job(
    "auditor",
    "Now audit the refunds module, in the same way as before.",
    "The refunds suite has 214 passed and 0 failed. BILL-93 is open.",
    [[_ticket(93)], [("run_suite", {"suite": "refunds"})]],
)
LEAD = Job("lead", QUESTION, "Not yet: BILL-88 and BILL-93 are open.", [[_INVOICES], [_REFUNDS]])
JOBS = list(LEAD.tree())


def role_of(request):
    return re.search(r"Your role is (\w+)", request.system)[1]


def job_of(request):
    """An agent that is reused keeps its history, so its newest brief is the one that counts."""
    said = "\n".join(request.texts("user"))
    mine = [job for job in JOBS if job.agent == role_of(request) and job.brief in said]
    return max(mine, key=lambda job: said.rindex(job.brief))


def nested_script():
    served = []

    def script(request):
        job = job_of(request)
        turn = sum(earlier is job for earlier in served)
        served.append(job)
        if turn < len(job.turns):
            return Reply(calls=[_call(step, request) for step in job.turns[turn]], cached_tokens=8)
        if "final_answer" in request.tool_names:
            return Reply(calls=[("final_answer", {"answer": job.answer})])
        return Reply(job.answer)

    return script


def _call(step, request):
    """Call the tool, or delegate, in whichever way this framework offers."""
    tools = {tool["function"]["name"]: tool["function"] for tool in request.body["tools"]}
    wanted = step.agent if isinstance(step, Job) else step[0]
    name = next((name for name in tools if name.endswith(wanted)), None)
    if not isinstance(step, Job):
        return name, step[1]
    if name:
        return name, {next(iter(tools[name]["parameters"]["properties"])): step.brief}
    if "task" in tools:
        return "task", {"description": step.brief, "subagent_type": step.agent}
    return "delegate_task_to_member", {"member_id": step.agent, "task": step.brief}


def assert_equals_served(session, served):
    assert len(session.runs) == len(JOBS)
    run_of = {}
    for job in JOBS:
        (run,) = (run for run in session.runs if run.task == job.brief)
        run_of[job.brief] = run
        calls = [call for call in served if job_of(call.request) is job]
        assert run.name == job.agent
        assert run.parent_id == (job.parent and run_of[job.parent.brief].id)
        assert (run.status, run.output.strip()) == ("completed", job.answer)
        assert [(c.usage.input_tokens, c.usage.output_tokens) for c in run.model_calls] == [
            (call.input_tokens, call.output_tokens) for call in calls
        ]
        assert [call.name for call in run.tool_calls] == [
            name for call in calls for name, _ in call.reply.calls
        ]
        assert not any(call.is_pending for call in run.tool_calls)
        if job.parent:
            delegation = session.delegation_by_child[run.id]
            # smolagents discards all results of a turn in which one call failed.
            windows = [call.request for call in served if job_of(call.request) is job.parent]
            if any(job.answer[:15] in text for w in windows for text in w.texts("user", "tool")):
                assert delegation.delivery == "delivered"
                assert job.answer in delegation.received
            else:
                assert delegation.delivery == "undelivered"
    assert session.usage.input_tokens == sum(call.input_tokens for call in served)
    assert session.usage.output_tokens == sum(call.output_tokens for call in served)
    assert session.answer.strip() == LEAD.answer


TOPICS = {
    "Read the changelog for release blockers.": "The changelog lists no blocker.",
    "Read the on-call notes for open incidents.": "One incident is open: INC-12, slow exports.",
}
GRAPH_ANSWERS = {
    "supervisor": "\n".join(TOPICS),
    "archivist": "BILL-88 is open since build 5120.",
    "writer": "Not yet: INC-12 and BILL-88 are open.",
}


def graph_script(request):
    role = role_of(request)
    if role == "archivist" and not request.tool_results:
        return Reply(calls=[("read_ticket", {"ticket": "BILL-88"})])
    return TOPICS[request.texts("user")[-1]] if role == "reader" else GRAPH_ANSWERS[role]
