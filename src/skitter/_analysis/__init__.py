"""What can be read from a stored crawl: the rows of each kind, and answers about it."""
