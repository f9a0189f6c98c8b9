"""Keeping one original among the current pages with one digest. The others name it in `duplicate_of`."""

from __future__ import annotations

from collections.abc import Iterable

from skitter._store import revisions
from skitter._store.database import Database

_ORIGINAL = "duplicate_of IS NULL AND superseded = 0"
_REPEAT = "duplicate_of IS NOT NULL AND superseded = 0"
_PROMOTE = f"""UPDATE pages SET duplicate_of = CASE WHEN pages.seq = heir.seq THEN NULL
    ELSE (SELECT url FROM pages p WHERE p.seq = heir.seq) END
    FROM (SELECT v.digest, (SELECT min(seq + 0) FROM pages WHERE digest = v.digest AND {_REPEAT}) AS seq FROM v
        WHERE (SELECT 1 FROM pages WHERE digest = v.digest AND {_ORIGINAL} LIMIT 1) IS NULL LIMIT 1000000) heir
    WHERE pages.digest = heir.digest AND {_REPEAT}"""
_ORPHANS = f"""SELECT pages.url_id AS id FROM pages, (SELECT v.digest FROM v
        WHERE (SELECT 1 FROM pages WHERE digest = v.digest AND {_ORIGINAL} LIMIT 1) IS NULL LIMIT 1000000) lost
    WHERE pages.digest = lost.digest AND {_REPEAT}"""
_OUTSIDE = f"""(SELECT url FROM pages o WHERE o.digest = pages.digest AND o.{_ORIGINAL}
    AND o.seq + 0 NOT BETWEEN {{first}} AND {{last}} LIMIT 1)"""
_DEFER = f"""UPDATE pages SET duplicate_of = {_OUTSIDE}
    WHERE seq BETWEEN {{first}} AND {{last}} AND {_OUTSIDE} <> coalesce(duplicate_of, '')"""


class Duplicates:
    """For one transaction."""

    def __init__(self, db: Database, digests: Iterable[bytes]) -> None:
        """`digests` are those of the pages that it may add."""
        self._db = db
        sql = f"SELECT p.digest, p.url FROM v CROSS JOIN pages p WHERE p.digest = v.digest AND {_ORIGINAL}"
        self._stored = db.send_each("digest BLOB", sql, [(digest,) for digest in set(digests)])
        self._unsure: set[bytes] = set()

    def superseded(self, digest: bytes) -> None:
        self._unsure.add(digest)

    def originals_of(self, pages: list[tuple[str, bytes | None]]) -> list[str | None]:
        """For each new page, given by its URL and digest, the URL of its original."""
        originals = dict(self._stored())
        if self._db.shared:
            # Another worker may be superseding one of them.
            self._unsure.update(originals)
        found = []
        for url, digest in pages:
            found.append(originals.get(digest))
            if digest:
                originals.setdefault(digest, url)
        return found

    def settle(self, added: range) -> None:
        """Call once the pages are written. A group that lost its original gets its oldest duplicate as one."""
        db = self._db
        with db.in_turn():
            if db.shared and added:
                # Another worker may have committed an original since we looked.
                db.send(_DEFER.format(first=added[0], last=added[-1]))
            digests = [(digest,) for digest in self._unsure]
            db.execute_each("digest BLOB", revisions.noting(_ORPHANS), digests)
            db.execute_each("digest BLOB", _PROMOTE, digests)
