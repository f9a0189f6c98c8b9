"""One search, from the query to its hits."""

from __future__ import annotations

import logging
import sqlite3
from contextlib import closing
from typing import Any

from skitter._analysis.search.documents import Entry, text_of
from skitter._analysis.search.index import Index, is_damage
from skitter._analysis.search.index_file import locked_file
from skitter._analysis.search.indexer import Indexer, Progress, identity_of
from skitter._analysis.search.query import Query, parse_query
from skitter._analysis.search.ranking import best_pages
from skitter._analysis.search.snippets import snippets_of
from skitter._model.errors import StateError, UsageError
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

MOST_HITS = 1000


def search(reader: Reader, text: str, limit: int, progress: Progress | None) -> list[dict[str, Any]]:
    if not isinstance(limit, int) or not 1 <= limit <= MOST_HITS:
        raise UsageError(
            f"the limit is {limit!r}, and must be from 1 to {MOST_HITS:,}",
            "`skitter export` gives every page",
        )
    query = parse_query(text)
    if not query.terms:
        log.warning("the query has no letters or digits, and punctuation is not indexed")
        return []
    _warn_of_missing_text(reader)
    with locked_file(reader) as path:
        try:
            with closing(Index(path, identity_of(reader))) as index:
                try:
                    return _hits(reader, index, query, limit, progress)
                except Exception as error:
                    if not is_damage(error):
                        raise
                    log.warning("building %s anew, as it is damaged: %s", path, error)
                index.clear()
                return _hits(reader, index, query, limit, progress)
        except sqlite3.Error as error:
            lacks_engine = "no such module" in str(error)
            hint = "use a Python whose SQLite has FTS5" if lacks_engine else "free some space, or delete it"
            raise StateError(f"cannot use the search index {path}: {error}", hint) from None


def _hits(
    reader: Reader, index: Index, query: Query, limit: int, progress: Progress | None
) -> list[dict[str, Any]]:
    indexer = Indexer(reader, index, progress)
    indexer.catch_up()
    renewed: set[int] = set()
    while True:
        scores = dict(best_pages(index, query, limit))
        entries = {entry.id: entry for entry in index.entries([*scores])}
        # Each page is renewed once, so this ends even while a refresh runs.
        outdated = indexer.outdated([entry for entry in entries.values() if entry.url_id not in renewed])
        if not outdated:
            break
        indexer.renew(outdated)
        renewed.update(entry.url_id for entry in outdated)
    best: list[Entry] = [entries[page_id] for page_id in scores]
    return [
        {"url": entry.url, "title": entry.title, "snippet": snippet, "score": scores[entry.id]}
        for entry, snippet in zip(best, snippets_of(query.words, map(text_of, best)), strict=True)
    ]


def _warn_of_missing_text(reader: Reader) -> None:
    sql = """SELECT content IS NULL AND body IS NULL FROM pages
        WHERE superseded = 0 AND content_type = 'text/html' ORDER BY seq LIMIT 1"""
    if not reader.facts().settings.get("bodies", True) and reader.db.query(sql) == [(True,)]:
        log.warning(
            "only titles are searched: this crawl kept neither Markdown nor bodies",
            extra={"hint": "crawl again with --fresh and without --no-bodies"},
        )
