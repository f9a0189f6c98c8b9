"""Reading a small text page with no parser process, whose start would take longer than the page."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from skitter._extract.sniff import HTML, TEXT, sniff
from skitter._model.codings import decode_body
from skitter._model.http import Head
from skitter._model.media_types import parse_content_type
from skitter._model.records import Job, Parsed
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from skitter._extract.parser import Parser

# Here no limit on time or memory applies.
_LARGEST = 512 * 1024
_TYPES = (HTML, TEXT, "text/markdown", "application/json")


class InlineParser:
    def __init__(self, settings: Settings, fields: Collection[str]) -> None:
        self._settings = settings
        self._fields = fields

    def parse(self, job: Job) -> Parsed | None:
        """None for what is left to a parser process: the user's code, a large page, a document, or any fault."""
        if self._settings.parse or self._settings.extractor:
            return None
        try:
            head = Head(job.head)
            body = decode_body(job.body, head.coding, _LARGEST)
            is_text = (
                len(body) <= _LARGEST and sniff(body, parse_content_type(head.content_type)[0]) in _TYPES
            )
            return self._parser.parse(job) if is_text else None
        except Exception:
            return None

    @cached_property
    def _parser(self) -> Parser:
        from skitter._extract.parser import Parser

        return Parser(self._settings, self._fields, checks_links=False, reads_sitemaps=False)
