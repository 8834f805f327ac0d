import cast
import otel
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import OpenAIModel, ToolCallingAgent, tool

SmolagentsInstrumentor().instrument(tracer_provider=otel.start())
cast.read_ticket.__doc__ += "\n\nArgs:\n    ticket: Its id."
cast.run_suite.__doc__ += "\n\nArgs:\n    suite: Its name."
agents = {}
for name, children in cast.DELEGATES.items():
    agents[name] = ToolCallingAgent(
        list(map(tool, cast.TOOLS[name])),
        OpenAIModel("gpt-4o-mini"),
        name=name,
        description=cast.description(name),
        instructions=cast.instructions(name),
        managed_agents=[agents[child] for child in children],
    )
agents["lead"].run(cast.QUESTION)
