"""The databases that hold a crawl, their schema and its migrations."""
