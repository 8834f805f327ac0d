"""Windows that hold too much, the wrong things, or no longer the instructions."""

from handspan_samples.kit import Stage, scenario


def _price_list(version: int) -> str:
    rows = (f"SKU-{1000 + n},shelf bracket type {n},{12 + n % 9} EUR" for n in range(150))
    return "\n".join([f"# price list, revision {version}", *rows])


@scenario(shows=["crowded-window"], service="data-desk")
def four_copies_of_a_file(stage: Stage) -> None:
    """The editor reads the whole file again after each small edit, and keeps every copy."""
    with stage.lead("catalog_lead", "Rename the three oldest brackets in the price list.") as lead:
        with lead.delegate("editor", "Rename the three oldest brackets in prices.csv.") as editor:
            editor.tool("read_file", _price_list(1), path="prices.csv")
            for line in (2, 3, 4):
                editor.tool("edit_line", f"line {line} renamed", path="prices.csv", line=line)
                editor.tool("read_file", _price_list(line), path="prices.csv")
            editor.answer("I renamed the brackets on lines 2, 3 and 4 of prices.csv.")
        lead.answer("The three oldest brackets are renamed.")


@scenario(shows=["irrelevant-context"], service="travel-desk")
def a_fork_for_the_weather(stage: Stage) -> None:
    """A one-line question goes to a fork, which pays for all that its parent had read."""
    with stage.lead("office_lead", "Get the price list, and tomorrow's forecast.") as lead:
        lead.tool("read_file", _price_list(1), path="prices.csv")
        objective = "Find tomorrow's weather forecast for Tartu."
        with lead.delegate("forecaster", objective, context="fork") as forecaster:
            forecaster.tool("get_forecast", "Tartu tomorrow: light snow, -3 C", city="Tartu")
            forecaster.answer("Tartu gets light snow tomorrow, at -3 C.")
        lead.answer("I have the price list. Tartu gets light snow tomorrow, at -3 C.")


@scenario(shows=["context-mismatch"], service="review-bot")
def not_a_second_opinion(stage: Stage) -> None:
    """The reviewer is meant to start clean, and is handed its parent's whole conversation."""
    diff = "- timeout = 30\n+ timeout = 3"
    with stage.lead("code_lead", "Get an independent review of the timeout change.") as lead:
        lead.tool("read_diff", diff, say="This change looks harmless to me.", branch="timeouts")
        history = lead.messages[1:]
        objective = "Review the timeout change with fresh eyes."
        with lead.delegate("reviewer", objective, context="clean") as reviewer:
            reviewer.messages[1:1] = history
            reviewer.answer("The change lowers the timeout from 30 to 3, and looks harmless.")
        lead.answer("The reviewer agrees that it looks harmless.")


@scenario(shows=["lost-instructions"], service="data-desk")
def trimmed_away_the_warning(stage: Stage) -> None:
    """A home-made trimmer keeps the newest messages, and the brief goes with the oldest."""
    objective = "Archive tickets closed before March. Never archive anything under legal hold."
    with stage.lead("records_lead", objective) as lead:
        with lead.delegate("archivist", objective) as archivist:
            archivist.tool("list_items", "T-101 closed\nT-102 closed, hold", page=1)
            archivist.tool("move_item", "T-101 moved", item="T-101")
            del archivist.messages[1:2]
            archivist.tool("move_item", "T-102 moved", item="T-102")
            archivist.answer("T-101 and T-102 are moved.")
        lead.answer("T-101 and T-102 are archived.")
