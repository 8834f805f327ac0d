"""The default store: one DuckDB file."""
