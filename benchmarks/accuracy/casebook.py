"""Reads the cases, and scores one.

    == a-name  expect agent:rule  allow agent:rule
    task: what the user asked
    @agent: its brief
    > tool {"its": "arguments"}        (`>!` for a call marked as failed)
    the tool's result
    < the handoff
    received: "what the lead got instead, in JSON"
    finish: why its last reply ended, if not by itself
    answer: what the lead said

A result, a handoff or an answer runs on to the next such line. A case with no `expect` is clean.
`allow` names findings that are fair but not required.
"""

import json
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from handspan_evals.scoring import score_session
from handspan_evals.settings import Settings
from tests.support.traces import Agent, Tool, session_of

FOLDER = Path(__file__).parent / "cases"
KNOWN_ERRORS = FOLDER.with_name("known_errors.txt")
# Never read, and never fitted to: the figures that users should expect come from these.
HELD_BACK = ("twenty-ninth", "thirtieth", "thirty-first", "routine")
RULES = (
    "unsupported-claim",
    "hidden-failure",
    "dropped-finding",
    "dropped-constraint",
    "empty-handoff",
    "conflicting-handoffs",
    "truncated-handoff",
    "undelivered-handoff",
    "tool-loop",
)


@dataclass
class Case:
    name: str
    expected: set = field(default_factory=set)
    allowed: set = field(default_factory=set)
    task: str = ""
    agents: list = field(default_factory=list)
    answer: str = ""

    def with_results(self, change):
        """A copy in which each tool's result is `change(result)`. Equal results stay equal."""
        change = cache(change)
        agents = [
            replace(agent, steps=[replace(s, result=change(s.result)) for s in agent.steps])
            for agent in self.agents
        ]
        return replace(self, agents=agents)

    def session(self):
        task = self.task or self.agents[0].task
        answer = self.answer or " ".join(agent.output for agent in self.agents)
        return session_of(Agent("lead", task, answer, [self.agents]))

    def findings(self, settings=None):
        scored = score_session(self.session(), settings or Settings())
        assert not scored.crashes, (self.name, scored.crashes)
        return [finding for finding in scored.findings if finding.rule in RULES]

    def errors(self):
        """Each fault that the rules miss, and each false alarm, as a line of text."""
        raised = {(finding.agent, finding.rule) for finding in self.findings()}
        wrong = {"missed": self.expected - raised, "false": raised - self.expected - self.allowed}
        return [
            f"{self.name} {kind} {rule} {agent}"
            for kind, flags in wrong.items()
            for agent, rule in sorted(flags)
        ]


def batches():
    return {path.stem: read(path) for path in sorted(FOLDER.glob("*.txt"))}


def read(path):
    blocks = ("\n" + path.read_text(encoding="utf-8")).split("\n== ")[1:]
    return [_case(*block.rstrip("\n").split("\n")) for block in blocks]


def _case(title, *lines):
    name, *labels = title.split()
    case = Case(name)
    for word in labels:
        if word in ("expect", "allow"):
            into = case.expected if word == "expect" else case.allowed
        else:
            into.add(tuple(word.split(":")))
    open_text = None  # the object and attribute that a further line belongs to
    for line in lines:
        if line.startswith("task: "):
            case.task = line.removeprefix("task: ")
        elif line.startswith("@") and not line.startswith("@@"):
            case.agents.append(Agent(*line[1:].split(": ", 1)))
        elif line.startswith(("> ", ">! ")):
            mark, tool, arguments = line.split(" ", 2)
            case.agents[-1].steps.append(Tool(tool, json.loads(arguments), "", mark == ">!"))
            open_text = case.agents[-1].steps[-1], "result"
        elif line == "<" or line.startswith("< "):
            case.agents[-1].output = line[2:]
            open_text = case.agents[-1], "output"
        elif line.startswith("received: "):
            case.agents[-1].received = json.loads(line.removeprefix("received: "))
        elif line.startswith("finish: "):
            case.agents[-1].finish_reason = line.removeprefix("finish: ")
        elif line.startswith("answer: "):
            case.answer = line.removeprefix("answer: ")
            open_text = case, "answer"
        else:
            before = getattr(*open_text)
            setattr(*open_text, f"{before}\n{line}" if before else line)
    return case
