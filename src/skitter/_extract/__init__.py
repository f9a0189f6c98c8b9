"""Bytes in, text and links out."""
