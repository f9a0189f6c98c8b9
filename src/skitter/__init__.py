"""Skitter: a fast, polite web crawler that loses nothing."""
