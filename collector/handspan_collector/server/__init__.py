"""The collector: OTLP in, queries out."""
