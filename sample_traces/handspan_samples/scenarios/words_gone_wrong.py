"""Delegations whose fault shows only in what was said, or left unsaid."""

from handspan_samples.kit import Stage, scenario


@scenario(shows=["empty-handoff"], service="data-desk")
def figures_left_behind(stage: Stage) -> None:
    """The subagent points to a table that only it can see."""
    with stage.lead("finance_lead", "What did each team spend on travel in February?") as lead:
        with lead.delegate("expense_analyst", "Report February's travel spend by team.") as analyst:
            table = "team      travel_eur\nsales     18420\nsupport   2310\nresearch  6075"
            analyst.tool("expense_report", table, month="February", category="travel")
            analyst.answer("I have pulled the numbers; the full table is shown above.")
        lead.answer("The report was run, but I have no figures to give you.")


@scenario(shows=["dropped-finding"], service="release-bot")
def missing_certificate(stage: Stage) -> None:
    """Three certificates are about to expire, and the most urgent one is not passed up."""
    with stage.lead("ops_lead", "Is any certificate about to expire?") as lead:
        brief = "List every certificate that expires in the next 30 days."
        with lead.delegate("cert_checker", brief) as checker:
            listing = (
                "shop.example.com      days_left=19\n"
                "status.example.com    days_left=240\n"
                "login.example.com     days_left=2\n"
                "files.example.com     days_left=26"
            )
            checker.tool("list_certificates", listing)
            checker.answer("shop.example.com (19 days) and files.example.com (26 days).")
        lead.answer("Two are, but both have more than two weeks left.")


@scenario(shows=["dropped-constraint"], service="travel-desk")
def forgotten_budget(stage: Stage) -> None:
    """The lead keeps the user's price limit to itself."""
    task = "Find me a hotel in Porto for 12 May. My budget is 140 euros a night."
    with stage.lead("trip_planner", task) as lead:
        with lead.delegate(
            "hotel_finder", "Find a well-rated hotel in Porto for 12 May."
        ) as finder:
            offers = "Palácio Azul | 9.4 | EUR 310\nCasa do Cais | 8.9 | EUR 125"
            finder.tool("search_hotels", offers, city="Porto", night="12 May")
            finder.answer("Palácio Azul is rated 9.4 and costs €310.")
        lead.answer("I suggest Palácio Azul, rated 9.4, at €310.")


@scenario(shows=["bloated-handoff"], service="support-desk")
def pasted_log(stage: Stage) -> None:
    """Asked for a cause, the subagent hands back the whole log."""
    log = "\n".join(
        f"09:{minute:02}:00 INFO mailer batch={700 + minute} queued={minute * 7} relay=smtp-2 slow"
        for minute in range(60)
    )
    with stage.lead("support_lead", "Why did order emails arrive late this morning?") as lead:
        with lead.delegate("log_reader", "Find why the mailer fell behind.") as reader:
            reader.tool("read_logs", log, service="mailer")
            reader.answer(f"Here is what the mailer logged:\n{log}")
        lead.answer("The mailer's queue grew all morning, while its relay was slow.")


@scenario(shows=["conflicting-handoffs"], service="contract-desk")
def two_notice_periods(stage: Stage) -> None:
    """The contract and its amendment disagree, and the lead quotes the first without a word."""
    with stage.lead("counsel", "How early must we cancel the Fernhill contract?") as lead:
        with lead.delegate("contract_reader", "Read the Fernhill contract's exit terms.") as reader:
            reader.tool("read_document", "Either party may cancel on 30 days' notice.", page=11)
            reader.answer("The notice period for the Fernhill contract is 30 days.")
        with lead.delegate("mail_searcher", "Look for later changes agreed with Fernhill.") as mail:
            mail.tool("search_mail", "Signed amendment: notice is now 90 days.", query="Fernhill")
            mail.answer("The notice period for the Fernhill contract is 90 days.")
        lead.answer("Give 30 days' notice.")
