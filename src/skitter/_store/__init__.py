"""The state of a crawl, in SQLite or PostgreSQL."""
