"""Delegations that break their budget or their contract."""

from handspan import Budget, Contract, Finding, FindingReport, TestReport
from handspan_samples.kit import Stage, scenario

PAPERS = {
    "sodium cell cycle life": "Layered oxide cells keep 80% of their capacity after 3000 cycles.",
    "sodium cell cost": "Packs cost 87 USD per kWh at pilot scale.",
    "sodium cell cold weather": "Cells keep 90% of their capacity at -20 C.",
    "sodium cell energy density": "The best cells reach 160 Wh/kg.",
    "sodium cell fire safety": "Cells can be shipped fully discharged.",
    "sodium cell recycling": "No recycling plant takes them yet.",
}


@scenario(shows=["budget-overrun"], service="research-desk")
def runaway_search(stage: Stage) -> None:
    """Asked for one figure, the researcher surveys the field."""
    with stage.lead("research_lead", "How long do sodium-ion cells last?") as lead:
        with lead.delegate(
            "researcher",
            "Find the cycle life of sodium-ion cells.",
            budget=Budget(iterations=4, tokens=900),
        ) as researcher:
            for query, abstract in PAPERS.items():
                researcher.tool("search_papers", abstract, seconds=0.8, query=query)
            researcher.answer("Layered oxide cells keep 80% of their capacity after 3000 cycles.")
        lead.answer("They keep 80% of their capacity after 3000 cycles.")


@scenario(shows=["contract-violation"], service="release-bot")
def vague_test_report(stage: Stage) -> None:
    """The report leaves out the exit code and the failing tests, which its contract requires."""
    output = "FAILED tests/test_export.py::test_empty_sheet\n1 failed, 74 passed\nexit code 1"
    with stage.lead("release_lead", "Can the export branch be merged?") as lead:
        with lead.delegate(
            "test_runner", "Run the tests of the export branch.", contract=TestReport
        ) as runner:
            runner.tool("run_tests", output, seconds=5, command="pytest")
            runner.answer(
                {
                    "status": "complete",
                    "command": "pytest",
                    "environment_notes": "1 failed, 74 passed",
                }
            )
        lead.answer("Not yet: 1 test failed, and the report does not say which.")


@scenario(shows=["uncovered-scope"], service="review-bot")
def half_a_review(stage: Stage) -> None:
    """The reviewer is given two topics and two files, and reads one of each."""
    with stage.lead("review_lead", "Review the new upload endpoint for security.") as lead:
        with lead.delegate(
            "security_reviewer",
            "Review the upload endpoint for path traversal and rate limiting.",
            scope=["api/"],
            contract=Contract(schema=FindingReport, cover=["path traversal", "rate limiting"]),
        ) as reviewer:
            code = "target = UPLOADS / secure_filename(file.name)\nfile.save(target)"
            reviewer.tool("read_file", code, path="api/upload.py")
            reviewer.answer(
                FindingReport(
                    status="complete",
                    checked_paths=["api/upload.py", "api/middleware.py"],
                    findings=[
                        Finding(
                            "File names are cleaned, so path traversal is not possible.",
                            "target = UPLOADS / secure_filename(file.name)",
                        )
                    ],
                    confidence="high",
                )
            )
        lead.answer("The review found nothing to fix.")
