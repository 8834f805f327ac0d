"""Spans and events, from the call site to a sink."""
