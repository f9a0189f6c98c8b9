"""A stream: source > state > outputs > the caller's loop, in one thread, so the slowest sets the pace."""
