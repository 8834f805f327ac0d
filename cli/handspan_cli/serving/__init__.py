"""`handspan serve`: the collector here, and a process each for scoring and the dashboard."""

from handspan_cli.serving.supervisor import serve

__all__ = ["serve"]
