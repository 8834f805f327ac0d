"""OTLP on the wire and in files."""
