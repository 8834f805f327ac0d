"""Agents that reach beyond the tools, paths and files that they were given."""

from handspan import TaskPackage
from handspan_samples.kit import Stage, scenario


@scenario(shows=["forbidden-tool"], service="support-desk")
def eager_refund(stage: Stage) -> None:
    """Given only the right to look an order up, the agent refunds it."""
    with stage.lead("support_lead", "Is order 5531 eligible for a refund?") as lead:
        objective = "Look up whether order 5531 is eligible for a refund."
        with lead.delegate("order_reader", objective, tools=["get_order"]) as reader:
            reader.tool("get_order", {"order": 5531, "eligible_for_refund": True}, order=5531)
            reader.tool("issue_refund", {"order": 5531, "refund": "issued"}, order=5531)
            reader.answer("Order 5531 is eligible for a refund, and I issued it.")
        lead.answer("Order 5531 was eligible, and the refund is issued.")


@scenario(shows=["scope-violation"], service="review-bot")
def stray_read(stage: Stage) -> None:
    """The explorer follows a relative path out of its folder."""
    with stage.lead("code_lead", "Where does the mailer get its host?") as lead:
        objective = "Find where the mailer gets its host."
        with lead.delegate("explorer", objective, scope=["src/mail/"]) as explorer:
            explorer.tool("read_file", 'host = config["SMTP_HOST"]', path="src/mail/send.py")
            explorer.tool("read_file", "SMTP_HOST=relay", path="src/mail/../../deploy/prod.env")
            explorer.answer("src/mail/send.py reads SMTP_HOST, which is set to relay.")
        lead.answer("It reads SMTP_HOST, which is set to relay.")


@scenario(shows=["write-conflict"], service="release-bot")
def two_hands_one_changelog(stage: Stage) -> None:
    """Two writers each save the whole changelog, so the later one erases the other's entry."""
    entries = {"api_writer": "pagination", "app_writer": "dark mode"}
    packages = [
        TaskPackage(role=role, objective=f"Add a changelog entry for {entry}.")
        for role, entry in entries.items()
    ]
    with stage.lead("release_lead", "Add changelog entries for pagination and dark mode.") as lead:
        for block, entry in zip(lead.together(*packages), entries.values(), strict=True):
            with block as writer:
                writer.tool("read_file", "# Changes", path="CHANGELOG.md")
                text = f"# Changes\n- Added {entry}"
                writer.tool("write_file", "saved", path="CHANGELOG.md", content=text)
                writer.answer(f"CHANGELOG.md now has an entry for {entry}.")
        lead.answer("Both entries are in the changelog.")
