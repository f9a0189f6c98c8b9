"""Records from a body that arrives in pieces.

Each parser's `feed(data, last)` yields the records that are complete, and only then raises for a fault.
"""
