import asyncio

import cast
import otel
from agent_framework import Agent
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatCompletionClient

otel.start()
enable_instrumentation(enable_sensitive_data=True)
agents = {}
for name, children in cast.DELEGATES.items():
    agents[name] = Agent(
        client=OpenAIChatCompletionClient(model="gpt-4o-mini"),
        name=name,
        description=cast.description(name),
        instructions=cast.instructions(name),
        tools=[*cast.TOOLS[name], *(agents[child].as_tool() for child in children)],
    )


async def main():
    await agents["lead"].run(cast.QUESTION)


asyncio.run(main())
