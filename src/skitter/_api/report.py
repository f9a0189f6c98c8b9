"""`report`: one self-contained HTML page on a stored crawl."""

from __future__ import annotations

import os
from contextlib import closing

from skitter._analysis.report.figures import full_figures
from skitter._analysis.report.page import page_of
from skitter._analysis.states import open_crawl
from skitter._io.outputs.paths import check_file
from skitter._io.outputs.replacing import replacing
from skitter._io.outputs.sinks import writing
from skitter._settings.settings import Settings
from skitter._store.reader import Reader


def report(
    state: str | os.PathLike[str] | None = None,
    *,
    name: str = "default",
    bodies_at: str | os.PathLike[str] | None = None,
) -> str:
    """The page as text. It needs no network, and works while the crawl runs."""
    with closing(open_crawl(state, name)) as db:
        return page_of(full_figures(Reader(db, Settings(bodies_at=bodies_at).bodies_at)))


def write_report(path: str, state: str | None, name: str, bodies_at: str | None) -> None:
    """A bad path is refused before the state is read, and a bad state before the file is touched."""
    check_file(path, binary=False)
    page = report(state, name=name, bodies_at=bodies_at)
    with replacing(path) as draft, writing(path), open(draft, "w", encoding="utf-8") as file:
        file.write(page)
