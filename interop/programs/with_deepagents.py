import sys

import cast
import otel
from deepagents import create_deep_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI

otel.instrument_langchain(sys.argv[1])


@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except ConnectionError as error:
        return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")


agents = {}
for name, children in cast.DELEGATES.items():
    agents[name] = create_deep_agent(
        ChatOpenAI(model="gpt-4o-mini"),
        cast.TOOLS[name],
        name=name,
        system_prompt=cast.instructions(name),
        middleware=[report_errors],
        subagents=[
            {"name": c, "description": cast.description(c), "runnable": agents[c]} for c in children
        ],
    )
agents["lead"].invoke({"messages": [("user", cast.QUESTION)]})
