import cast
import otel
from strands import Agent, tool
from strands.models.openai import OpenAIModel

otel.start()
agents = {}


def delegation(name):
    @tool(name=f"ask_{name}", description=cast.description(name))
    def ask(task: str) -> str:
        return str(agents[name](task))  # the agent keeps its history, and its running totals

    return ask


for name, children in cast.DELEGATES.items():
    agents[name] = Agent(
        OpenAIModel(model_id="gpt-4o-mini"),
        name=name,
        system_prompt=cast.instructions(name),
        tools=[*map(tool, cast.TOOLS[name]), *map(delegation, children)],
        callback_handler=None,
    )
agents["lead"](cast.QUESTION)
