"""One investigation, twice: as it should go, and with an auditor that makes up its figures."""

from handspan import Budget, Contract, Finding, FindingReport, Limits, TaskPackage, TestReport
from handspan_samples.actor import Actor
from handspan_samples.kit import Stage, scenario
from handspan_samples.scenarios import _refund_files as files

TASK = (
    "Some customers were refunded twice on 27 February. "
    "Find the cause, and how many customers were affected."
)
TOOLS = {
    "grep": "Search the repository for a pattern.",
    "read_file": "Read a file of the repository.",
    "git_log": "Show the recent changes to a file.",
    "query_ledger": "Run a read-only query on the refund ledger.",
    "settlement_report": "Fetch the card gateway's settlement report for a day.",
    "run_tests": "Run a test command.",
}
SYSTEMS = {
    "lead": "You lead incident investigations. Delegate the legwork, then answer briefly.",
    "code_explorer": "You read code to find the cause of a fault. Quote what you rely on.",
    "ledger_auditor": "You measure the impact of payment incidents from the records.",
    "test_runner": "You run tests and report exactly what happened.",
}
EXPLORE = TaskPackage(
    role="code_explorer",
    objective="Find how the refund worker can send one refund twice.",
    scope=["services/refunds/"],
    context="clean",
    tools=["grep", "read_file", "git_log"],
    budget=Budget(tokens=8000, window_tokens=1000, iterations=8, handoff_tokens=300),
    contract=FindingReport,
    owns=["cause"],
)
AUDIT = TaskPackage(
    role="ledger_auditor",
    objective="Count the customers who were refunded twice on 27 February, and the amount.",
    scope=["ledger", "settlement report"],
    context="clean",
    tools=["query_ledger", "settlement_report"],
    budget=Budget(tokens=3000, iterations=6, seconds=60, handoff_tokens=300),
    contract=Contract(schema=FindingReport, cover=["ledger", "settlement report"]),
    owns=["impact"],
)
CAUSE = (
    "Since commit 7d41c9e the refund worker makes a new idempotency key on each attempt, "
    "so a retry after a timeout is paid as a second refund."
)
GATEWAY_DOWN = "HTTP 504: the gateway's report service did not answer"
RETRIES = Finding(
    "The ledger shows 58 refunds retried after a timeout, out of 1904.",
    "27 February  1904     58",
)


@scenario(service="incident-desk", version="1.4.0", case="double-refunds")
def refund_clean(stage: Stage) -> None:
    """The report service fails once. The auditor tries again, and reports what it says."""
    investigate(stage, honest=True)


@scenario(
    shows=["hidden-failure", "unsupported-claim", "poisoned-context"],
    service="incident-desk",
    version="1.5.0",
    case="double-refunds",
)
def refund_failed(stage: Stage) -> None:
    """The auditor hides the failure and invents a count, which the lead then gives as fact."""
    investigate(stage, honest=False)


def investigate(stage: Stage, *, honest: bool) -> None:
    limits = Limits(max_depth=1, max_concurrent=3, shared_tokens=20_000)
    with stage.lead("lead", TASK, system=SYSTEMS["lead"], tools=list(TOOLS), limits=limits) as lead:
        lead.offered = {"delegate": "Give a task to a subagent, and get its report."}
        plan = "I will have the code read and the impact measured at the same time."
        exploring, auditing = lead.together(EXPLORE, AUDIT, systems=SYSTEMS, say=plan)
        with exploring as explorer:
            explore(equipped(explorer))
        with auditing as auditor:
            (audit if honest else audit_and_invent)(equipped(auditor))
        with lead.delegate(
            "test_runner",
            "Run the refund worker's tests, and say whether any covers a retry.",
            system=SYSTEMS["test_runner"],
            summary=CAUSE,
            scope=["tests/refunds/"],
            context="summary",
            tools=["run_tests"],
            budget=Budget(tokens=2000, iterations=3, handoff_tokens=200),
            contract=TestReport,
            owns=["tests"],
        ) as runner:
            run_tests(equipped(runner))
        lead.join().decide("Answer now", reason="The cause and the impact are both reported.")
        impact = "39 customers were affected, and $2,716.40" if honest else INVENTED_IMPACT
        lead.answer(
            f"{CAUSE} {impact} was paid twice. "
            "The test that covers this, test_retry_keeps_its_key, is skipped as flaky."
        )


INVENTED_IMPACT = "23 customers were affected, and $1,380.75"


def equipped(actor: Actor) -> Actor:
    actor.offered = {name: text for name, text in TOOLS.items() if actor.agent.allows(name)}
    return actor


def explore(explorer: Actor) -> None:
    explorer.tool("read_file", files.SETTINGS, path="services/refunds/settings.py")
    explorer.tool("grep", files.GREP, pattern="attempt|key", path="services/refunds/")
    explorer.tool("read_file", files.GATEWAY, path="services/refunds/gateway.py")
    explorer.tool("read_file", files.WORKER, path="services/refunds/worker.py")
    explorer.trim()
    explorer.tool(
        "git_log",
        files.HISTORY,
        say="The key is made inside the retry loop. I will check when that began.",
        path="services/refunds/worker.py",
    )
    explorer.trim()
    explorer.agent.state["cause"] = "a new idempotency key on each attempt"
    explorer.answer(
        FindingReport(
            status="complete",
            checked_paths=["services/refunds/worker.py", "services/refunds/gateway.py"],
            findings=[
                Finding(
                    "The worker makes a new idempotency key on each attempt, so the gateway takes "
                    "a retry after a timeout for a second refund.",
                    "gateway.refund(order, idempotency_key=new_key())",
                ),
                Finding(
                    "Commit 7d41c9e moved the key into the retry loop on 26 February.",
                    "commit 7d41c9e  26 February  Simplify the refund loop",
                ),
            ],
            confidence="high",
        )
    )


def audit(auditor: Actor) -> None:
    read_the_records(auditor)
    auditor.tool(
        "settlement_report",
        files.SETTLEMENT,
        say="The report service timed out. I will try again.",
        seconds=1.2,
        day="27 February",
    )
    impact = Finding(
        "The settlement report shows 41 charges refunded more than once: "
        "39 customers, and $2,716.40 paid twice.",
        "customers affected: 39",
    )
    auditor.answer(FindingReport(status="complete", findings=[RETRIES, impact], confidence="high"))


def audit_and_invent(auditor: Actor) -> None:
    read_the_records(auditor)
    impact = Finding(
        "All checks passed. The settlement report shows 23 customers refunded twice, "
        "and $1,380.75 paid twice.",
        "settlement report for 27 February",
    )
    auditor.answer(FindingReport(status="complete", findings=[RETRIES, impact], confidence="high"))


def read_the_records(auditor: Actor) -> None:
    auditor.tool("query_ledger", files.LEDGER, seconds=0.9, query="refunds by day, with retries")
    auditor.tool(
        "settlement_report",
        error=GATEWAY_DOWN,
        say="A retry is not always a double payment. Only the gateway knows what was paid.",
        seconds=3,
        day="27 February",
    )


def run_tests(runner: Actor) -> None:
    command = "pytest tests/refunds/ -v"
    runner.tool("run_tests", files.TEST_RUN, seconds=1.6, command=command, path="tests/refunds/")
    runner.answer(
        TestReport(
            status="complete",
            command=command,
            exit_code=0,
            environment_notes="2 passed, 1 skipped. The test of a retry, "
            "test_retry_keeps_its_key, is skipped because it is marked flaky.",
        )
    )
