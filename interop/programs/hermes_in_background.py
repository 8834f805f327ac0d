"""Hermes as a library, where `delegate_task` returns at once and its result is a later message."""

import sys

from hermes_cli.plugins import discover_plugins
from run_agent import AIAgent
from tools.process_registry import format_process_notification, process_registry

url, task = sys.argv[1:]
discover_plugins()
agent = AIAgent(
    base_url=url,
    api_key="none",
    provider="custom",
    model="scripted",
    enabled_toolsets=["delegation", "file"],
    quiet_mode=True,
)
first = agent.run_conversation(task)
result = format_process_notification(process_registry.completion_queue.get(timeout=120))
agent.run_conversation(result, conversation_history=first["messages"])
