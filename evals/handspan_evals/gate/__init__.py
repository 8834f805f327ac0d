"""The CI gate: a verdict on the flat rows of some sessions. `decide.decide` is the way in."""
