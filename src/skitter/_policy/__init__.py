"""Decisions with no I/O. Time and chance are arguments."""
