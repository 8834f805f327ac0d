"""The `handspan` command."""
