"""The providers' messages and responses, read into the GenAI conventions."""
