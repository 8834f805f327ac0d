"""The frameworks that are run for real, with the oldest versions that were."""

from dataclasses import dataclass, field

from interop.environments import OTEL, environment

REQUIREMENTS = {
    "langchain": (
        "deepagents>=0.7",
        "langchain-openai>=1.8",
        "openinference-instrumentation-langchain>=0.1.90",
        "opentelemetry-instrumentation-langchain>=0.62",
    ),
    "openai-agents": ("openai-agents>=0.28", "openinference-instrumentation-openai-agents>=2.6"),
    "pydantic-ai": ("pydantic-ai-slim[openai]>=2.82",),
    "agent-framework": ("agent-framework-core>=1.26", "agent-framework-openai>=1.18"),
    "agno": ("agno>=3.1", "openai", "openinference-instrumentation-agno>=1.0.15"),
    "autogen": (
        "autogen-agentchat>=0.7.5",
        "autogen-ext[openai]>=0.7.5",
        "openinference-instrumentation-autogen-agentchat>=0.1.22",
        "openinference-instrumentation-openai>=0.1.81",
    ),
    "google-adk": ("google-adk>=2.17", "litellm>=1.114"),
    "llama-index": (
        "llama-index-core>=0.14.26",
        "llama-index-llms-openai>=0.9",
        "openinference-instrumentation-llama-index>=4.6",
    ),
    "semantic-kernel": ("semantic-kernel>=1.45", "opentelemetry-instrumentation-logging>=0.66b0"),
    "smolagents": ("smolagents[openai]>=1.26", "openinference-instrumentation-smolagents>=0.1.43"),
    "strands": ("strands-agents[openai]>=1.70",),
}


def python_with(name):
    return environment(name, *OTEL, *REQUIREMENTS[name])


@dataclass
class Setup:
    environment: str
    program: str
    arguments: tuple = ()
    variables: dict = field(default_factory=dict)
    in_ci: bool = False

    def __str__(self):
        return "-".join([self.program.removeprefix("with_").removesuffix(".py"), *self.arguments])


SETUPS = [
    Setup("langchain", "with_deepagents.py", ("openinference",), in_ci=True),
    Setup("langchain", "with_deepagents.py", ("openllmetry",), in_ci=True),
    Setup("openai-agents", "with_openai_agents.py", in_ci=True),
    Setup("pydantic-ai", "with_pydantic_ai.py", in_ci=True),
    Setup("agent-framework", "with_agent_framework.py"),
    Setup("agno", "with_agno.py"),
    Setup("autogen", "with_autogen.py", ("agentchat",)),
    Setup("autogen", "with_autogen.py", ("openai",)),
    Setup(
        "google-adk",
        "with_google_adk.py",
        variables={"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY"},
    ),
    Setup("llama-index", "with_llama_index.py"),
    Setup(
        "semantic-kernel",
        "with_semantic_kernel.py",
        variables={"SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE": "true"},
    ),
    Setup("smolagents", "with_smolagents.py"),
    Setup("strands", "with_strands.py"),
]
