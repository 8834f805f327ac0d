import asyncio
import logging

import cast
import otel
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.instrumentation.logging.handler import LoggingHandler
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.functions import KernelPlugin, kernel_function

otel.start()
logs = LoggerProvider()  # messages are sent through Python's logging
logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
logging.getLogger("semantic_kernel").addHandler(LoggingHandler(logger_provider=logs))
logging.getLogger("semantic_kernel").setLevel(logging.INFO)

agents = {}
for name, children in cast.DELEGATES.items():
    work = KernelPlugin(name="work", functions=list(map(kernel_function, cast.TOOLS[name])))
    agents[name] = ChatCompletionAgent(
        service=OpenAIChatCompletion(ai_model_id="gpt-4o-mini"),
        name=name,
        description=cast.description(name),
        instructions=cast.instructions(name),
        plugins=[work, *(agents[child] for child in children)],
    )
asyncio.run(agents["lead"].get_response(cast.QUESTION))
