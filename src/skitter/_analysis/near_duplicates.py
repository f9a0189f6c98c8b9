"""Finding near-duplicates in one pass, with the index in a temporary file."""

from __future__ import annotations

import sqlite3
from collections import Counter
from typing import Self

from skitter._analysis.similarity import THRESHOLD, Boilerplate, bands, similarity, sketch
from skitter._model.errors import StateError

# A bucket fills when pages share boilerplate. A true copy shares what is particular to its original too,
# and meets it in another bucket, so these caps bound the work for a page and cost little recall.
_BUCKET_SIZE = 16
_COMPARISONS = 32
_FINALISTS = 4

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
PRAGMA cache_size = -32768;
CREATE TABLE originals (position INTEGER PRIMARY KEY, id INTEGER NOT NULL, sketch BLOB NOT NULL);
CREATE TABLE buckets (key INTEGER, position INTEGER, PRIMARY KEY (key, position)) WITHOUT ROWID;
"""


class NearDuplicates:
    """Feed it pages, best first. Each is matched only to an earlier page that is not itself a duplicate."""

    def __init__(self) -> None:
        # An empty name makes a file that SQLite removes, even if the process is killed.
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.executescript(_SCHEMA)
        self._boilerplate = Boilerplate()

    def add(self, page_id: int, text: str) -> tuple[int, float] | None:
        """The id of the page that this one repeats, and their similarity; None if it is the first."""
        own = sketch(text)
        if own is None:
            return None
        try:
            return self._match_or_keep(page_id, own)
        except sqlite3.OperationalError as error:
            message = f"cannot write the temporary index of duplicates: {error}"
            raise StateError(message, "set TMPDIR to a folder with 1.5 KB free for each page") from None

    def close(self) -> None:
        self._index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _match_or_keep(self, page_id: int, own: bytes) -> tuple[int, float] | None:
        keys = bands(own)
        members = self._among("SELECT key, position FROM buckets WHERE key", keys).fetchall()
        sizes = Counter(key for key, _ in members)
        # Sharing a small bucket is stronger evidence than sharing a large one.
        evidence: dict[int, float] = {}
        for key, position in members:
            evidence[position] = evidence.get(position, 0) + 1 / sizes[key]
        likeliest = sorted(evidence, key=evidence.__getitem__, reverse=True)[:_COMPARISONS]
        originals = self._among("SELECT position, id, sketch FROM originals WHERE position", likeliest)
        finalists = sorted(originals, key=lambda row: (-similarity(own, row[2]), row[0]))[:_FINALISTS]
        scored = ((self._boilerplate.similarity(own, other), found, other) for _, found, other in finalists)
        score, found, other = max(scored, key=lambda match: match[0], default=(0.0, 0, None))
        if score >= THRESHOLD:
            self._boilerplate.learn(own, other)
            return found, score
        self._boilerplate.learn(own)
        kept = self._index.execute("INSERT INTO originals VALUES (NULL, ?, ?)", (page_id, own)).lastrowid
        entries = [(key, kept) for key in keys if sizes[key] < _BUCKET_SIZE]
        self._index.executemany("INSERT OR IGNORE INTO buckets VALUES (?, ?)", entries)
        return None

    def _among(self, query: str, values: list[int]) -> sqlite3.Cursor:
        return self._index.execute(f"{query} IN ({','.join('?' * len(values))})", values)
