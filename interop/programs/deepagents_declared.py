"""Deep Agents with an isolated and a forked subagent, and Handspan's one call."""

import sys

from deepagents import create_deep_agent
from langchain_openai import ChatOpenAI

import handspan
from handspan.integrations.deepagents import declare

handspan.configure(service="planner")
if sys.argv[1] == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
else:
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()


def look_up(venue: str) -> str:
    """Look a venue up."""
    return f"{venue} seats 120."


subagents = [
    {"name": "scout", "description": "Finds venues", "system_prompt": "Scout.", "tools": [look_up]},
    {"name": "critic", "description": "Judges the plan so far", "mode": "fork"},
]
agent = create_deep_agent(
    ChatOpenAI(model="gpt-4o-mini"),
    name="lead",
    subagents=declare(
        subagents,
        budgets={"scout": handspan.Budget(iterations=1), "critic": handspan.Budget(iterations=2)},
        lead="lead",
        limits=handspan.Limits(max_depth=1),
    ),
)
agent.invoke({"messages": [("user", "Plan the autumn meetup.")]})
