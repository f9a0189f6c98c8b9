"""`skitter serve` and `skitter mcp`: crawls and single pages for other programs, on one shared engine."""
