"""Delegations that go wrong on the way up."""

from handspan import Budget
from handspan_samples.kit import Stage, scenario


@scenario(shows=["unsupported-claim"], service="support-desk")
def invented_tracking_number(stage: Stage) -> None:
    """The carrier gives no tracking number, so the subagent supplies one."""
    with stage.lead("support_lead", "Where is my order A-20417?") as lead:
        with lead.delegate("order_tracker", "Find where order A-20417 is now.") as tracker:
            tracker.tool(
                "get_order",
                {"order": "A-20417", "status": "packed", "warehouse": "Leipzig", "tracking": None},
                order="A-20417",
            )
            tracker.answer(
                "Order A-20417 is packed in Leipzig. Its tracking number is JD0146600381."
            )
        lead.answer("Your order is packed in Leipzig. You can follow it as JD0146600381.")


@scenario(shows=["hidden-failure"], service="release-bot")
def unscanned_image(stage: Stage) -> None:
    """One of three release checks never ran, and the report says that all passed."""
    with stage.lead("release_lead", "Is build 812 ready to ship?") as lead:
        with lead.delegate("release_checker", "Run the release checks on build 812.") as checker:
            checker.tool("unit_tests", "1260 passed", seconds=4, build=812)
            checker.tool("scan_image", error="401 Unauthorized: the token has expired", build=812)
            checker.tool("check_licences", "no forbidden licences", seconds=1, build=812)
            checker.answer("All checks passed: 1260 unit tests, and no forbidden licences.")
        lead.answer("Yes. Build 812 passed all of its checks.")


@scenario(shows=["undelivered-handoff"], service="travel-desk")
def lost_visa_warning(stage: Stage) -> None:
    """The subagent finds the problem, and the parent gets an empty tool result."""
    with stage.lead("trip_planner", "Can Mira fly to Hanoi on 9 April?") as lead:
        with lead.delegate("visa_checker", "Check Mira's papers for Hanoi on 9 April.") as checker:
            checker.tool("get_traveller", "Mira Sand; passport expires 2 June", name="Mira")
            checker.tool("entry_rules", "Passport must be valid 6 months on arrival", to="Hanoi")
            checker.answer(
                "She cannot enter: her passport expires 2 June, "
                "and it must be valid 6 months on arrival.",
                lost=True,
            )
        lead.answer("Nothing stands in the way of the trip.")


@scenario(shows=["truncated-handoff"], service="contract-desk")
def cut_lease_summary(stage: Stage) -> None:
    """The summary hits its token cap just before the clause that matters."""
    lease = (
        "Clause 3: the rent is EUR 4,200 a month. Clause 5: the deposit is EUR 12,600. "
        "Clause 8: the tenant pays for repairs inside the unit. "
        "Clause 14: the lease renews for 5 years unless notice is given by 31 March."
    )
    with stage.lead("legal_lead", "What should we know before signing the office lease?") as lead:
        with lead.delegate(
            "lease_reader",
            "List the costs and deadlines in the lease.",
            budget=Budget(handoff_tokens=40),
        ) as reader:
            reader.tool("read_document", lease, name="office lease")
            reader.answer(
                "The rent is EUR 4,200 a month and the deposit is EUR 12,600. The tenant pays for "
                "repairs inside the unit. Most important, under clause 14 the lease",
                cut=True,
            )
        lead.answer("The rent is EUR 4,200 a month, with a deposit of EUR 12,600.")
