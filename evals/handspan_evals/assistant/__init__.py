"""Read-only tools for a coding assistant, served over MCP."""
