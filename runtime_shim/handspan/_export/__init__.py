"""Takes finished records off the caller's thread, to a collector, the spool or a file."""
