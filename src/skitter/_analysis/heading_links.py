"""From a site's fragment to the name that Markdown viewers give the heading of its section."""

from __future__ import annotations

import sqlite3
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import category
from urllib.parse import unquote

from skitter._analysis.pages import Pages
from skitter._io.outputs.folder import page_path
from skitter._io.outputs.relinking import markdown_in
from skitter._store.reader import Reader


def slugs(titles: Iterable[str]) -> Iterator[str]:
    """By GitHub's rule, which most viewers follow."""
    repeats, taken = Counter[str](), set[str]()
    for title in titles:
        kept = (
            c for c in title.lower() if c in " -_" or category(c)[0] in "LM" or category(c) in ("Nd", "Nl")
        )
        slug = stem = "".join(kept).replace(" ", "-")
        while slug in taken:
            repeats[stem] += 1
            slug = f"{stem}-{repeats[stem]}"
        taken.add(slug)
        yield slug


class HeadingLinks:
    """Each page is read once. What it gave is kept in a temporary file, so memory stays flat."""

    def __init__(self, reader: Reader, root: Path) -> None:
        self._reader, self._root, self._pages = reader, root, Pages(reader, ("html",))
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE slugs (url TEXT, anchor TEXT, slug TEXT, PRIMARY KEY (url, anchor))")

    def fragment(self, url: str, written: str) -> str:
        """One that is under no heading of the page's file stays as it is."""
        # The empty anchor marks a page as read.
        insert = "INSERT OR IGNORE INTO slugs VALUES (?, ?, ?)"
        if self._db.execute(insert, (url, "", "")).rowcount:
            self._db.executemany(insert, self._read(url))
        sql = "SELECT slug FROM slugs WHERE url = ? AND anchor = ?"
        found = self._db.execute(sql, (url, unquote(written.encode(errors="replace")))).fetchone()
        return found[0] if found else written

    def close(self) -> None:
        self._db.close()

    def _read(self, url: str) -> list[tuple[str, str, str]]:
        from skitter._extract.chunks import sections_of
        from skitter._extract.section_anchors import sections_by_anchor

        known = self._reader.find([url]).get(url)
        row = known and self._reader.page_at(known.id, {"body"})
        if not row or row.body is None or row.content_type != "text/html":
            return []
        sections = sections_of(markdown_in(self._root / page_path(url)), sys.maxsize)
        titles = [section.headings[-1] for section in sections if section.headings]
        names, places = [*slugs(titles)], sections_by_anchor(self._pages.page(row)._tree, titles)
        return [(url, anchor, names[place]) for anchor, place in places.items() if names[place]]
