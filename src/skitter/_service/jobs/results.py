"""Reading a job's state. Every function blocks, so it is called in a thread."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from skitter._analysis.pages import Pages, parts_for
from skitter._api.stored import Stored
from skitter._extract.page import timestamp
from skitter._io.outputs.registry import FORMATS
from skitter._model.reasons import Outcome, Reason, told
from skitter._model.text import redact
from skitter._model.urls import seed_url
from skitter._service.errors import ApiError
from skitter._service.failures import code_for
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.reader import Reader, UrlRow

MOST_ERRORS = 50_000
# A page that is marked noindex has an item too.
_RECORDED = "FROM items i CROSS JOIN urls u WHERE u.id = i.url_id AND u.page IS NOT NULL"
_TOLD = "'challenge', 'login_required', 'noindex', 'robots', 'robots_unavailable', 'rate_limited', 'proxy'"
_GAVE_NO_PAGE = f"""(u.outcome = 'failed' OR u.reason IN ({_TOLD}, 'private_address')
    OR u.seed = 1 AND u.reason <> 'filtered')"""
_IS_POSTPONED = "u.due IS NOT NULL AND u.host IN (SELECT id FROM hosts WHERE postponed IS NOT NULL)"
_LISTED = ("url", "title", "status", "content_type", "depth", "fetched_at")
_CHANGE = ("change", "url", "title", "status", "fetched_at", "diff")
_EXTENSIONS = {"folder": "zip", "junit": "xml", "llms": "llms.txt", "llms-full": "llms-full.txt"}


class Cursor(NamedTuple):
    """How many documents lie before, and the `seq` of the last of them if that is known."""

    skip: int = 0
    after: int | None = None


class Documents(NamedTuple):
    # Each in JSON.
    data: list[bytes]
    next: Cursor
    has_more: bool = False
    # Of the whole job.
    pages: int = 0
    queued: int = 0


class Tally(NamedTuple):
    documents: int
    queued: int
    failed: int


@contextmanager
def _reading(state: Path) -> Iterator[Reader]:
    with closing(connect(str(state), "default", Access.READ)) as db:
        yield Reader(db)


def documents(state: Path, cursor: Cursor, most_bytes: int) -> Documents:
    """At least one, if there is one."""
    with _reading(state) as reader, reader.db.snapshot():
        db, counts, after = reader.db, reader.counts(), cursor.after
        if after is None:
            has_gaps = counts["items"] != counts["last_item"] or Reason.NOINDEX in counts.reasons(
                Outcome.FETCHED
            )
            after = _seq_of(reader, cursor.skip) if has_gaps and cursor.skip else cursor.skip
        data, size, has_more = list[bytes](), 0, False
        sql = f"SELECT i.seq, CAST(i.item AS BLOB) {_RECORDED} AND i.seq > {after:d} ORDER BY i.seq"
        for seq, item in db.stream(sql):
            size += len(item) + 1
            if has_more := bool(data) and size > most_bytes:
                break
            data.append(item)
            after = seq
        skip = cursor.skip + len(data)
        following = Cursor(skip, None if after == skip else after) if data else cursor
        return Documents(data, following, has_more, counts["pages"], counts.queued)


def _seq_of(reader: Reader, number: int) -> int:
    rows = reader.db.query(f"SELECT i.seq {_RECORDED} ORDER BY i.seq LIMIT 1 OFFSET ?", number - 1)
    return int(rows[0][0]) if rows else 1 << 62


def document(state: Path, seq: int) -> bytes | None:
    """None if a refresh has replaced it."""
    with _reading(state) as reader:
        rows = reader.db.query("SELECT CAST(item AS BLOB) FROM items WHERE seq = ?", seq)
    return rows[0][0] if rows else None


def seqs_after(state: Path, after: int) -> list[int]:
    with _reading(state) as reader:
        return [
            seq for (seq,) in reader.db.query(f"SELECT i.seq {_RECORDED} AND i.seq > ? ORDER BY i.seq", after)
        ]


def tally(state: Path) -> Tally:
    with _reading(state) as reader:
        counts = reader.counts()
        return Tally(counts["pages"], counts.queued, counts.with_outcome(Outcome.FAILED))


def errors(state: Path, has_ended: bool) -> dict[str, Any]:
    """Once a job has ended, URLs that still wait for a postponed host are errors too."""
    condition = f"u.purpose = 'page' AND ({_GAVE_NO_PAGE} OR {_IS_POSTPONED if has_ended else 0})"
    found: dict[str, Any] = {"errors": [], "robotsBlocked": []}
    with _reading(state) as reader:
        postponed = {host.id: (host.postponed, host.detail) for host in reader.hosts("postponed IS NOT NULL")}
        for number, row in enumerate(reader.urls(condition)):
            if number == MOST_ERRORS:
                return found | {"warning": f"these are the first {MOST_ERRORS:,}; an export of urls has all"}
            if row.reason == Reason.ROBOTS:
                found["robotsBlocked"].append(row.url)
            elif row.reason:
                found["errors"].append(_error(row, row.reason, row.detail))
            elif row.host in postponed:
                found["errors"].append(_error(row, *postponed[row.host]))
    return found


def _error(row: UrlRow, cause: str | None, detail: str | None) -> dict[str, str]:
    reason = Reason(str(cause))
    message = told(row.url, reason, row.status, detail) + (f"; {row.via} redirects there" if row.via else "")
    error = {
        "id": str(row.id),
        "url": row.url,
        "error": redact(message),
        "code": code_for(reason, detail),
        "reason": reason.value,
    }
    return error | ({"timestamp": timestamp(row.visited_at)} if row.visited_at else {})


def pages(state: Path, after: int, limit: int) -> list[dict[str, Any]]:
    with _reading(state) as reader:
        found = islice(Pages(reader, _LISTED).current(after), limit)
        return [{"seq": page.seq, **page.to_dict(*_LISTED)} for page in found]


def page(state: Path, typed: str) -> dict[str, Any] | None:
    """The page at a URL, or where that redirects to."""
    fields, url, seen = (*_LISTED, "markdown"), str(seed_url(typed, keep_routes=True)), set()
    with _reading(state) as reader:
        while url not in seen and (row := reader.find([url]).get(url)):
            if stored := reader.page_at(row.id, parts_for(fields)):
                return Pages(reader, fields).page(stored).to_dict(*fields)
            seen.add(url)
            url = row.location or url
    return None


def changes(state: Path, after: int, limit: int, most_bytes: int) -> tuple[list[dict[str, Any]], bool]:
    """Also says whether there are more."""
    rows, size = list[dict[str, Any]](), 0
    with _reading(state) as reader:
        for change in Pages(reader, _CHANGE).changes(after):
            if len(rows) == limit or size > most_bytes:
                return rows, True
            rows.append({"seq": change.seq, **change.to_dict(*_CHANGE)})
            size += len(rows[-1]["diff"] or "")
    return rows, False


def export(
    state: Path, folder: Path, kind: str, format: str, options: Mapping[str, Any]
) -> tuple[IO[bytes], str]:
    """An open file that is already deleted, and a name for it. A `folder` comes as a zip file."""
    if format not in FORMATS:
        raise ApiError(400, f"there is no format {format[:40]!r}; choose from {', '.join(FORMATS)}")
    extension = _EXTENSIONS.get(format, format)
    with TemporaryDirectory(dir=folder) as temporary, Stored(state, "default") as stored:
        path = f"{temporary}/export.{extension}"
        if format == "folder":
            Path(temporary, "pages").mkdir()
            stored.export(kind, f"{temporary}/pages/", **options)
            shutil.make_archive(path.removesuffix(".zip"), "zip", f"{temporary}/pages")
        else:
            stored.export(kind, path, format=format, **options)
        return open(path, "rb"), extension if extension.endswith(".txt") else f"{kind}.{extension}"
