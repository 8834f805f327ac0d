"""What `handspan gate` does around the verdict: get the sessions, and write the outputs."""
