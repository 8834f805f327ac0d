"""Adapters for agent harnesses."""
