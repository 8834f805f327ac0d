"""How each convention and framework records agents. A plug-in needs only the names here."""

from handspan_collector.dialects.base import Dialect, Reading
from handspan_collector.dialects.content import Content
from handspan_collector.model.session import SpanRole

__all__ = ["Content", "Dialect", "Reading", "SpanRole"]
