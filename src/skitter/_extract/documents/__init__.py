"""The built-in extractors: one module for each family of formats."""
