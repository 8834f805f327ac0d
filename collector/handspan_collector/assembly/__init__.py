"""From raw spans to sessions, with pure functions."""
