"""Where records go: one module for each format or service."""
