"""The stored documents and media, as records for `--save-files`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator

from skitter._model.delivery import Exchange, Record
from skitter._model.packing import decompress
from skitter._model.records import PageRow
from skitter._store.reader import Reader

log = logging.getLogger("skitter")


def file_records(rows: Iterable[PageRow | None]) -> Iterator[tuple[int, Record]]:
    for row in rows:
        if row and row.body is not None and row.content_type != "text/html":
            exchange = Exchange(row.url, "", b"", decompress(row.body))
            yield row.seq, Record(str(row.seq), {"url": row.url, "content_type": row.content_type}, exchange)


def tell_of_unsaved(reader: Reader) -> None:
    settings = reader.facts().settings
    if settings.get("type"):
        return
    if not settings.get("media"):
        log.info("to save images, audio and video too, crawl with --media")
    unread = "reason IN ('unsupported', 'damaged', 'encrypted') AND purpose = 'page'"
    if "unreadable" not in settings and reader.db.query(f"SELECT 1 FROM urls WHERE {unread} LIMIT 1"):
        log.warning(
            "the crawl kept no archives or other files that it cannot read; run it again with --save-files"
        )
