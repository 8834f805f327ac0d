"""Trace delegation between agents."""
