import cast
import otel
from agents import Agent, Runner, function_tool, set_default_openai_api
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

OpenAIAgentsInstrumentor().instrument(tracer_provider=otel.start())  # replaces OpenAI's exporter
set_default_openai_api("chat_completions")
agents = {}
for name, children in cast.DELEGATES.items():
    delegations = [agents[c].as_tool(f"ask_{c}", cast.description(c)) for c in children]
    agents[name] = Agent(
        name=name,
        model="gpt-4o-mini",
        instructions=cast.instructions(name),
        tools=[*map(function_tool, cast.TOOLS[name]), *delegations],
    )
Runner.run_sync(agents["lead"], cast.QUESTION)
