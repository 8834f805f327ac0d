import functools

import cast
import otel
from pydantic_ai import Agent, ModelRetry, Tool

otel.start()
Agent.instrument_all()
agents = {}


def retried(function):
    @functools.wraps(function)
    def tool(**arguments):
        try:
            return function(**arguments)
        except ConnectionError as error:
            raise ModelRetry(str(error)) from error

    return tool


def delegation(name):
    async def ask(task: str) -> str:
        return (await agents[name].run(task)).output

    return Tool(ask, name=f"ask_{name}", description=cast.description(name))


for name, children in cast.DELEGATES.items():
    agents[name] = Agent(
        "openai-chat:gpt-4o-mini",
        name=name,
        instructions=cast.instructions(name),
        tools=[*map(retried, cast.TOOLS[name]), *map(delegation, children)],
    )
agents["lead"].run_sync(cast.QUESTION)
