import cast
import otel
from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.team import Team
from openinference.instrumentation.agno import AgnoInstrumentor

AgnoInstrumentor().instrument(tracer_provider=otel.start())
agents = {}
for name, children in cast.DELEGATES.items():
    options = {
        "id": name,
        "name": name,
        "model": OpenAIChat(id="gpt-4o-mini"),
        "instructions": cast.instructions(name),
        "tools": cast.TOOLS[name],
        "telemetry": False,
    }
    members = [agents[child] for child in children]
    agents[name] = Team(members=members, **options) if members else Agent(**options)
agents["lead"].run(cast.QUESTION)
