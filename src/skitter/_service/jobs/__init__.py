"""Crawls and batches that outlive a request, and the process."""
