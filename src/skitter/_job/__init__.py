"""One run from start to end: the state, seeds, outputs, workers and metrics."""
