"""One search through logs, done by the lead itself and then by a subagent."""

from handspan import Budget
from handspan_samples.actor import Actor
from handspan_samples.kit import Stage, scenario

TASK = "Which step broke last night's warehouse export?"
ANSWER = "The step load_returns failed: column return_reason is missing from the source table."
TABLES = ("orders", "customers", "products", "invoices", "shipments", "returns")


@scenario(service="data-desk", version="inline", case="broken-export")
def export_inline(stage: Stage) -> None:
    """Every page of the log stays in the lead's window."""
    with stage.lead("lead", TASK) as lead:
        read_the_log(lead)
        lead.answer(ANSWER)


@scenario(service="data-desk", version="delegated", case="broken-export")
def export_delegated(stage: Stage) -> None:
    """The lead's window gets one sentence in place of the log."""
    with stage.lead("lead", TASK) as lead:
        with lead.delegate(
            "log_reader",
            "Read last night's warehouse export log, and name the step that broke.",
            context="clean",
            budget=Budget(tokens=20_000, handoff_tokens=100),
        ) as reader:
            read_the_log(reader)
            reader.answer(ANSWER)
        lead.answer(ANSWER)


def read_the_log(actor: Actor) -> None:
    for page, table in enumerate(TABLES, start=1):
        lines = [
            f"02:{page:02}:{part * 2:02} load_{table} part {part}: {4000 + 37 * part * page} rows"
            for part in range(1, 25)
        ]
        if table == "returns":
            lines.append(
                "load_returns failed: column return_reason is missing from the source table"
            )
        actor.tool("read_log", "\n".join(lines), job="warehouse export", page=page)
