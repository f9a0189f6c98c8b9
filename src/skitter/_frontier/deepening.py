"""Following the links of stored pages again, when a shorter way to them brings more within --depth."""

from __future__ import annotations

from typing import Any

from skitter._frontier.admission import Admission
from skitter._frontier.candidates import Candidate
from skitter._frontier.directory import Directory
from skitter._model.packing import unpack
from skitter._model.records import LinkSet
from skitter._policy.pagers import NEXT
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader


class Deepening:
    def __init__(self, db: Database, directory: Directory, admission: Admission, settings: Settings) -> None:
        self._db = db
        self._directory = directory
        self._admission = admission
        self._settings = settings

    def is_due(self, counts: Counts) -> bool:
        """The count `deepened` starts at 0, and a state of format 1 has not counted what became shallower."""
        return counts["deepened"] != counts["shallower"] + 1

    def run(self, counts: Counts, now: float) -> None:
        """Admit again the links of pages whose depth has gone down since they were fetched."""
        sql = """SELECT u.id, u.depth, u.location, l.links FROM urls u LEFT JOIN links l ON l.url_id = u.id
            WHERE u.id > ? AND u.depth < u.visited_depth ORDER BY u.id LIMIT 1000"""
        counts["deepened"] = 0
        while self.is_due(counts):
            counts["deepened"], last = counts["shallower"] + 1, 0
            while rows := self._db.query(sql, last):
                self._follow_again(rows, counts, now)
                last = rows[-1][0]

    def _follow_again(self, rows: list[Any], counts: Counts, now: float) -> None:
        sql = "UPDATE urls SET visited_depth = v.depth FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, depth INTEGER", sql, [row[:2] for row in rows])
        offers = [Candidate(location, depth, url_id) for url_id, depth, location, _ in rows if location]
        packed = Reader(self._db).packed_links([row[0] for row in rows if row[3] is None])
        for url_id, depth, _, links in rows:
            found = unpack(links, LinkSet) if (links := links or packed.get(url_id)) else LinkSet([], [])
            if self._settings.follow:
                offers += [Candidate(url, depth + 1, url_id) for url in found.follow if url != found.next]
            if found.next and self._settings.next:
                offers.append(Candidate(found.next, depth, url_id, streak=NEXT))
        self._directory.trim()
        self._admission.admit(offers, counts, now)
