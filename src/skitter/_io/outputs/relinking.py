"""Changing the links in a folder's Markdown files, so that they can be changed back.

The ledger has each changed file as it was first written, and the files that it now leads to. Both are committed before
the file is replaced, and are found by its digest, so a kill or a newer version of the page confuses nothing.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from xxhash import xxh3_128_digest

from skitter._io.outputs.folder import DRAFT, page_path, url_in
from skitter._io.outputs.folder_ledger import folder_ledger
from skitter._io.outputs.sinks import lock, writing
from skitter._model.batches import batches
from skitter._model.delivery import BATCH_BYTES
from skitter._model.packing import compress, decompress

# From a page's URL and Markdown to its new Markdown, and the files that this links, relative to the folder.
Rewrite: TypeAlias = Callable[[str, str], tuple[str, Collection[str]]]

_LEDGER = ".skitter-links"
_SCHEMA = """CREATE TABLE IF NOT EXISTS originals (name TEXT, digest BLOB, text BLOB, PRIMARY KEY (name, digest));
    CREATE TABLE IF NOT EXISTS links (target TEXT, name TEXT, PRIMARY KEY (target, name)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS saved (folder TEXT)"""
_END_OF_MATTER = "\n---\n"


class _Change(NamedTuple):
    name: str
    original: bytes
    new: bytes
    targets: Collection[str] = ()


def has_local_links(root: Path) -> bool:
    return (root / _LEDGER).exists()


def linked_files(root: Path) -> str | None:
    """The folder of saved files that the links were last made for, relative to this one."""
    if not has_local_links(root):
        return None
    with folder_ledger(root / _LEDGER, _SCHEMA) as db:
        return next((folder for (folder,) in db.execute("SELECT folder FROM saved")), None)


def markdown_in(path: Path) -> str:
    return path.read_bytes().decode(errors="replace").partition(_END_OF_MATTER)[2]


def relink(root: Path, rewrite: Rewrite | None, saved: str | None = None) -> None:
    """Without `rewrite`, the files get back the links that they were written with."""
    if not (root if rewrite else root / _LEDGER).exists():
        return
    with writing(str(root)):
        descriptor = os.open(root, os.O_RDONLY)
    lock(descriptor, str(root))
    try:
        with folder_ledger(root / _LEDGER, _SCHEMA) as db:
            db.execute("DELETE FROM saved")
            db.execute("INSERT INTO saved VALUES (?)", (saved,))
            _apply(db, root, _changes(db, root, root.rglob("*.md"), rewrite))
        if not rewrite:
            (root / _LEDGER).unlink()
    finally:
        os.close(descriptor)


def release(root: Path, doomed: Iterable[str]) -> None:
    """Before these files are deleted, those that link them get their first links back. The caller has the lock."""
    if not has_local_links(root):
        return
    with folder_ledger(root / _LEDGER, _SCHEMA) as db:
        for target in doomed:
            names = db.execute("SELECT name FROM links WHERE target = ?", (target,)).fetchall()
            _apply(db, root, _changes(db, root, (root / name for (name,) in names), None))
            db.execute("DELETE FROM links WHERE target = ?", (target,))


def _changes(
    db: sqlite3.Connection, root: Path, paths: Iterable[Path], rewrite: Rewrite | None
) -> Iterator[_Change]:
    for path in paths:
        name, url = path.relative_to(root).as_posix(), url_in(path)
        if not url or page_path(url) != name:
            continue
        now = path.read_bytes()
        sql = "SELECT text FROM originals WHERE name = ? AND digest = ?"
        kept = db.execute(sql, (name, xxh3_128_digest(now))).fetchone()
        original = decompress(kept[0]) if kept else now
        change = _Change(name, original, original)
        if rewrite:
            matter, end, markdown = original.decode(errors="surrogateescape").partition(_END_OF_MATTER)
            markdown, targets = rewrite(url, markdown)
            change = _Change(
                name, original, (matter + end + markdown).encode(errors="surrogateescape"), targets
            )
        if change.new != now:
            yield change


def _apply(db: sqlite3.Connection, root: Path, changes: Iterable[_Change]) -> None:
    for batch in batches(changes, lambda change: len(change.new), BATCH_BYTES, 500):
        for name, original, new, targets in batch:
            row = name, xxh3_128_digest(new), compress(original)
            db.execute("INSERT OR REPLACE INTO originals VALUES (?, ?, ?)", row)
            db.executemany(
                "INSERT OR IGNORE INTO links VALUES (?, ?)", [(target, name) for target in targets]
            )
        db.commit()
        for name, _, new, _ in batch:
            (root / DRAFT).write_bytes(new)
            (root / DRAFT).replace(root / name)
            db.execute("DELETE FROM originals WHERE name = ? AND digest <> ?", (name, xxh3_128_digest(new)))
