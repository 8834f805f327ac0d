"""The types that every part shares: frozen data, with no I/O."""
