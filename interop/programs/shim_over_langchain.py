"""One call that only the instrumentor records, one that both do, and one too many."""

import sys

from langchain_openai import ChatOpenAI
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.instrumentation.langchain import LangchainInstrumentor

import handspan

handspan.configure(enforce=True)
(LangChainInstrumentor if sys.argv[1] == "openinference" else LangchainInstrumentor)().instrument()
model = ChatOpenAI(model="gpt-4o-mini")

with handspan.agent("lead", budget=handspan.Budget(iterations=2)) as lead:
    model.invoke("One")
    try:
        for prompt in ("Two", "Three"):
            with lead.model_call("gpt-4o-mini", prompt) as call:
                call.record(model.invoke(prompt))
    except handspan.BudgetError:
        lead.hand_back(f"Refused after {lead.spent.tokens} tokens")
