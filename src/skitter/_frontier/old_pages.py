"""Walls, soft 404s and redirects that version 1.0 stored as pages."""

from __future__ import annotations

import logging
import re

from skitter._extract.screening import refuse_wall, signs_of
from skitter._model.packing import decompress
from skitter._model.reasons import PageError
from skitter._model.records import Document, Job, PageRow
from skitter._policy.markup import split
from skitter._store.database import Database
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

_PAGES_A_REPORT = 10_000
_VALIDATORS = re.compile(rb"(?i)\n(?:etag|last-modified)[ \t]*:[^\n]*")
# Characters of text on a page that may be no more than a redirect.
_NOTICE = 1000


def screen_stored_pages(db: Database, total: int) -> None:
    """Have the pages that may be walls, soft 404s or redirects fetched whole at their next visit.

    A "not modified" would keep them as pages.
    """
    for done, page in enumerate(Reader(db).pages({"head", "body"})):
        if done % _PAGES_A_REPORT == 0:
            log.info("looking once for walls and soft 404s in the stored pages: %s", f"{done:,} of {total:,}")
        head = page.head or b""
        if page.content_type == "text/html" and _VALIDATORS.search(head) and _may_stand_in(page):
            db.execute("UPDATE pages SET head = ? WHERE seq = ?", _VALIDATORS.sub(b"", head), page.seq)


def _may_stand_in(page: PageRow) -> bool:
    if page.body is None or b"\nrefresh" in (page.head or b"").lower():
        return True
    body = decompress(page.body)
    job = Job(page.url, page.status, b"", b"")
    document = Document(page.content_type, page.charset, page.title, None, b"", None, None)
    try:
        refuse_wall(job, body, document, 0)
    except PageError:
        return True
    return _may_forward(body) or signs_of(job, body, document) is not None


def _may_forward(body: bytes) -> bool:
    lower = body.lower()
    if b"refresh" not in lower and b"location" not in lower:
        return False
    code, text = split(body)
    return len(text) < _NOTICE and ("refresh" in code or "location" in code)
