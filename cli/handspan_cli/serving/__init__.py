"""`handspan serve`: the collector in this process, scoring in a second, the dashboard in a third."""

from handspan_cli.serving.supervisor import serve

__all__ = ["serve"]
