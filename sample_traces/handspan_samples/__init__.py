"""Sample traces, and the scripted agents that make them."""
