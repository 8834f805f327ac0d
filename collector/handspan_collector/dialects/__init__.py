"""How each convention and framework records agents, model calls and tool calls."""
