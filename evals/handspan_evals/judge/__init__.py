"""The optional LLM judge. Nothing here is imported unless `[judge]` is set."""
