import asyncio
import os

import cast
import otel
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai import OpenAI
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

LlamaIndexInstrumentor().instrument(tracer_provider=otel.start())
agents = {}


def delegation(name):
    async def ask(task: str) -> str:
        return str(await agents[name].run(user_msg=task))

    return FunctionTool.from_defaults(async_fn=ask, name=f"ask_{name}")


for name, children in cast.DELEGATES.items():
    agents[name] = FunctionAgent(
        name=name,
        llm=OpenAI(model="gpt-4o-mini", api_base=os.environ["OPENAI_BASE_URL"]),
        system_prompt=cast.instructions(name),
        tools=[*cast.TOOLS[name], *map(delegation, children)],
        streaming=False,
    )


async def main():
    await agents["lead"].run(user_msg=cast.QUESTION)


asyncio.run(main())
