"""Admitting, leasing and committing URLs."""
