"""The parts of the collector's benchmark and of its workload."""
