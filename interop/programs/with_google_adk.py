import asyncio

import cast
import otel
from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool

otel.start()
agents = {}
for name, children in cast.DELEGATES.items():
    agents[name] = Agent(
        name=name,
        model=LiteLlm("openai/gpt-4o-mini"),
        description=cast.description(name),
        instruction=cast.instructions(name),
        tools=[*cast.TOOLS[name], *(AgentTool(agents[child]) for child in children)],
        on_tool_error_callback=lambda error, **_: {"error": str(error)},
    )
asyncio.run(InMemoryRunner(agents["lead"]).run_debug(cast.QUESTION, quiet=True))
