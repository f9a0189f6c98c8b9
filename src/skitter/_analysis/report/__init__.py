"""One HTML page on a crawl, for `report` and for `--listen`."""
