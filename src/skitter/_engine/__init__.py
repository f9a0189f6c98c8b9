"""The loop that joins store, scheduler, fetcher, parsers and outputs."""
