"""The pipeline and the parser pool. Start at pipeline.py."""
