"""A stream's records go to its state, its outputs and the caller in one thread, so the slowest sets the pace."""
