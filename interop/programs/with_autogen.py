import asyncio
import sys

import cast
import otel
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.tools import AgentTool
from autogen_ext.models.openai import OpenAIChatCompletionClient
from openinference.instrumentation.autogen_agentchat import AutogenAgentChatInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

# AutoGen's own spans have agents and tools, and no model calls.
instrumentor = AutogenAgentChatInstrumentor if sys.argv[1] == "agentchat" else OpenAIInstrumentor
instrumentor().instrument(tracer_provider=otel.start())
agents = {}
for name, children in cast.DELEGATES.items():
    delegations = [AgentTool(agents[c], return_value_as_last_message=True) for c in children]
    agents[name] = AssistantAgent(
        name,
        OpenAIChatCompletionClient(model="gpt-4o-mini"),
        description=cast.description(name),
        system_message=cast.instructions(name),
        tools=[*cast.TOOLS[name], *delegations],
        max_tool_iterations=10,
    )
asyncio.run(agents["lead"].run(task=cast.QUESTION))
