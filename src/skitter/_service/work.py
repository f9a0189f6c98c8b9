"""What a request asks of the engine, and where its results may go."""

from __future__ import annotations

from typing import NamedTuple

from skitter._settings.settings import Settings


class Workspace(NamedTuple):
    """Where one job or scrape keeps its files. It is the same after a restart."""

    id: str
    # The service's --data.
    data: str
    # The folder for its screenshots and PDFs, which is made by whoever first writes there, and its public URL.
    files: str
    files_url: str


class Work(NamedTuple):
    """A crawl with these settings records each document as one item, in the protocol's JSON."""

    # A batch's are as they were typed, for its documents to repeat. `seed_url` gives what is requested.
    seeds: list[str]
    invalid: list[str]
    # The request's over the server's, with no state.
    settings: Settings
    # Where the server's flags leave out pages that the request asks for.
    narrowed: str | None = None
