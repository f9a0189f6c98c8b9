"""Which rows a synced output was given, and how far it has followed the crawl."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import msgspec
from xxhash import xxh3_128_hexdigest

from skitter._model.delivery import SYNC_TABLES

# Runs a statement whose parameters are written `?`.
Query: TypeAlias = Callable[..., Any]

STEP = 500


class Cursor(msgspec.Struct, frozen=True):
    # When this differs, as with other fields, a new round goes over every page.
    edition: str = ""
    round: str = ""
    # The crawl's id, then other marks by which it is known after --fresh.
    crawl: tuple[str, ...] = ()
    added: int = 0
    revised: int = 0
    # Rows from an earlier round may be left.
    must_sweep: bool = False
    # They may be of pages that a fresh crawl has yet to reach.
    awaits_crawl: bool = False
    # Every field that was ever written.
    fields: tuple[str, ...] = ()


class Entry(NamedTuple):
    key: str
    page: str = ""
    url: str = ""
    # Empty when it is not known what the output holds.
    digest: str = ""
    round: str = ""


_ENTRY = ", ".join(Entry._fields)


class Ledger:
    """Only a row that is listed here is ever deleted."""

    def __init__(
        self, target: str, query: Query, execute: Query | None = None, name: Callable[[str], str] = str
    ) -> None:
        """`name` says what each of SYNC_TABLES is called in this database."""
        self._target, self._query, self._execute = target, query, execute or query
        self._rows, self._cursors = map(name, SYNC_TABLES)

    def create(self) -> None:
        rows, cursors = SYNC_TABLES.values()
        # The constraint is there for its index, which so needs no name and no statement of its own.
        self._execute(f"CREATE TABLE IF NOT EXISTS {self._rows} ({rows}, UNIQUE (page, id))")
        self._execute(f"CREATE TABLE IF NOT EXISTS {self._cursors} ({cursors})")

    def cursor(self) -> Cursor:
        rows = self._query(f"SELECT position FROM {self._cursors} WHERE target = ?", self._target)
        return msgspec.json.decode(rows[0][0], type=Cursor) if rows else Cursor()

    def move(self, cursor: Cursor) -> None:
        sql = f"""INSERT INTO {self._cursors} VALUES (?, ?)
            ON CONFLICT (target) DO UPDATE SET position = excluded.position"""
        self._execute(sql, self._target, msgspec.json.encode(cursor).decode())

    def count(self) -> int:
        return int(self._query(f"SELECT count(*) FROM {self._rows} WHERE target = ?", self._target)[0][0])

    def hashed(self, text: str) -> str:
        """Short enough for any index, and unique among the targets that share the table."""
        return xxh3_128_hexdigest(f"{self._target}\n{text}".encode(errors="surrogatepass"))

    def of_pages(self, pages: Iterable[str]) -> Iterator[Entry]:
        for step in steps(list(pages)):
            sql = f"SELECT {_ENTRY} FROM {self._rows} WHERE page IN ({marks(step)})"
            yield from map(Entry._make, self._query(sql, *step))

    def scan(self, other_than_round: str | None = None) -> Iterator[list[Entry]]:
        sql = f"""SELECT {_ENTRY} FROM {self._rows} WHERE id > ? AND target = ? AND round <> ?
            ORDER BY id LIMIT {STEP}"""
        after = ""
        while entries := [*map(Entry._make, self._query(sql, after, self._target, other_than_round or "-"))]:
            yield entries
            after = self.hashed(entries[-1].key)

    def put(self, entries: Sequence[Entry]) -> None:
        for step in steps(entries):
            self._execute(
                f"""INSERT INTO {self._rows} (id, target, {_ENTRY})
                VALUES {", ".join(["(?, ?, ?, ?, ?, ?, ?)"] * len(step))} ON CONFLICT (id) DO UPDATE
                SET page = excluded.page, url = excluded.url, digest = excluded.digest, round = excluded.round""",
                *(value for entry in step for value in (self.hashed(entry.key), self._target, *entry)),
            )

    def remove(self, entries: Sequence[Entry]) -> None:
        for step in steps([self.hashed(entry.key) for entry in entries]):
            self._execute(f"DELETE FROM {self._rows} WHERE id IN ({marks(step)})", *step)

    def forget(self, lost: Sequence[Entry]) -> None:
        """Something else deleted these rows, so a new round must write them again."""
        if lost:
            self.move(msgspec.structs.replace(self.cursor(), edition=""))
            self.remove(lost)


def steps(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + STEP] for start in range(0, len(values), STEP))


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
