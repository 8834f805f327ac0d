"""Receive, store and assemble traces."""
