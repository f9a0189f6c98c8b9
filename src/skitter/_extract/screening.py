"""Telling a page from a wall, a sign-in form or a "not found" page that stands in its place."""

from __future__ import annotations

from skitter._model.records import Job, Signs


def refuse_wall(job: Job, body: bytes, title: str | None, links: int) -> None:
    """`links` counts the page's distinct links."""


def signs_of(job: Job, body: bytes, title: str | None, text: str | None) -> Signs | None:
    """`text` is the main content, if the crawl extracts it."""
    return None
