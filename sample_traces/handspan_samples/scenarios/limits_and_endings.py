"""Trees that outgrow their limits, and work that never reaches its end."""

from handspan import FindingReport, Limits, TaskPackage
from handspan_samples.kit import Stage, scenario


@scenario(shows=["depth-exceeded"], service="research-desk")
def passed_down_twice(stage: Stage) -> None:
    """The analyst may not delegate, and does."""
    rate = "The standard VAT rate in Estonia is 24%."
    with stage.lead("tax_lead", "What is VAT in Estonia?", limits=Limits(max_depth=1)) as lead:
        with lead.delegate("tax_analyst", "Find the standard VAT rate in Estonia.") as analyst:
            with analyst.delegate("web_reader", "Look up the VAT rate in Estonia.") as reader:
                reader.tool("read_page", rate, page="vat-rates")
                reader.answer(rate)
            analyst.answer(rate)
        lead.answer(rate)


@scenario(shows=["fanout-exceeded"], service="travel-desk")
def too_many_at_once(stage: Stage) -> None:
    """Three fare searches run side by side, where the booking system allows two."""
    fares = {"Porto": 84, "Lyon": 112, "Graz": 139}
    packages = [TaskPackage(role="fare_finder", objective=f"Find a fare to {c}.") for c in fares]
    task = "Which is cheapest to fly to: Porto, Lyon or Graz?"
    with stage.lead("trip_lead", task, limits=Limits(max_concurrent=2)) as lead:
        for block, (city, fare) in zip(lead.together(*packages), fares.items(), strict=True):
            with block as finder:
                finder.tool("search_fares", {"to": city, "eur": fare}, seconds=2, to=city)
                finder.answer(f"The fare to {city} is {fare} EUR.")
        lead.answer("Porto is cheapest, at 84 EUR.")


@scenario(shows=["tool-loop", "unfinished-run", "incomplete-task"], service="support-desk")
def searching_in_circles(stage: Stage) -> None:
    """The clerk repeats one search until its turns run out, and the harness says `completed`."""
    with stage.lead("billing_lead", "Send Oriel Ltd a copy of their last invoice.") as lead:
        with lead.delegate("billing_clerk", "Find the last invoice of Oriel Ltd.") as clerk:
            for _ in range(5):
                clerk.tool("search_invoices", {"matches": []}, customer="Oriel Ltd")
            clerk.answer("Let me search the invoices again.")
            clerk.agent.cut_off("max_iterations")
            clerk.report_as("completed")
        lead.answer("The invoice is on its way to Oriel Ltd.")


@scenario(shows=["lost-delegation"], service="review-bot")
def forgotten_translation(stage: Stage) -> None:
    """The lead asks for two checks in one turn, and the harness runs only the first."""
    packages = [
        TaskPackage(role="proofreader", objective=f"Proofread the {language} release notes.")
        for language in ("French", "Polish")
    ]
    with stage.lead("docs_lead", "Proofread the French and Polish release notes.") as lead:
        french, _never_started = lead.together(*packages)
        with french as proofreader:
            proofreader.tool("spell_check", "0 misspellings", path="notes/fr.md")
            proofreader.answer("The French notes have no misspellings.")
        lead.answer("Both translations are ready to publish.")


@scenario(shows=["incomplete-task"], service="release-bot")
def shipped_over_an_unknown(stage: Stage) -> None:
    """The checker says what it could not learn, and the lead gives the all-clear."""
    with stage.lead("release_lead", "Is it safe to drop the legacy_id column?") as lead:
        objective = "Find what still reads the legacy_id column."
        with lead.delegate("usage_checker", objective, contract=FindingReport) as checker:
            checker.tool("grep", "no matches", pattern="legacy_id", path="services/")
            checker.answer(
                FindingReport(
                    status="partial",
                    checked_paths=["services/"],
                    unknowns=["Whether the finance reports read legacy_id: I have no access"],
                    confidence="low",
                )
            )
        lead.join()
        lead.answer("Yes, it is safe to drop the column.")


@scenario(shows=["broken-lifecycle"], service="data-desk")
def started_twice(stage: Stage) -> None:
    """A harness restarts a worker under the id of the delegation that it has already begun."""
    with stage.lead("data_lead", "How many rows did last night's load bring in?") as lead:
        with lead.delegate("row_counter", "Count the rows of last night's load.") as counter:
            counter.tool("count_rows", {"rows": 18204}, table="nightly_load")
            assert counter.agent._delegation is not None
            counter.agent._delegation.started(counter.agent)
            counter.answer("Last night's load brought in 18204 rows.")
        lead.answer("It brought in 18204 rows.")
