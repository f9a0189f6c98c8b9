"""Full-text search of a stored crawl, through an SQLite FTS5 index that follows the crawl's log."""

from skitter._analysis.search.hits import search

__all__ = ["search"]
