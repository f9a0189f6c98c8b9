"""Outputs that are kept in step with a crawl: `?sync=true`."""
