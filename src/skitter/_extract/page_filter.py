"""Which pages are recorded: --keep, --require, --type and --page-type. Each test gives why not, or None."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from skitter._model.errors import UsageError
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.reasons import PageError, Reason
from skitter._policy.scope import matches
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from skitter._extract.json_documents import Readable
    from skitter._extract.json_queries import JsonQuery
    from skitter._extract.queries import Query

_TYPE = re.compile(r"[\w!#$&^.+*-]+/[\w!#$&^.+*-]+")
# Under the names that sniffing gives them.
_ALIASES = {"application/xhtml+xml": "text/html", "text/xml": "application/xml", "image/jpg": "image/jpeg"}


def media_families(settings: Settings) -> tuple[str, ...]:
    """Those of images, audio and video that are downloaded."""
    asked = [kind.lower().partition("/")[0] + "/" for kind in settings.type]
    return tuple(f for f in MEDIA_FAMILIES if settings.media or any(fnmatchcase(f, kind) for kind in asked))


class PageFilter:
    def __init__(self, settings: Settings) -> None:
        self._keep = [re.compile(pattern) for pattern in settings.keep]
        self._types = [_checked_type(kind) for kind in settings.type]
        self._page_types = settings.page_type
        self._selectors = settings.require
        self._queries = [_compiled(selector) for selector in settings.require]

    def by_url_and_type(self, url: str, media_type: str) -> str | None:
        if self._keep and not any(matches(pattern, url) for pattern in self._keep):
            return f"no --keep matches: {' '.join(pattern.pattern for pattern in self._keep)}"
        if self._types and not self.names(media_type):
            return f"it is {media_type}, not --type {', '.join(self._types)}"
        return None

    def names(self, media_type: str) -> bool:
        return any(fnmatchcase(media_type, kind) for kind in self._types)

    def by_selectors(self, page: Readable) -> str | None:
        if not self._queries or any(_finds(query, page) for query in self._queries):
            return None
        return f"no --require matches: {', '.join(self._selectors)}"

    def by_page_type(self, page_type: str) -> str | None:
        if not self._page_types or page_type in self._page_types:
            return None
        return f"its type is {page_type}, not --page-type {', '.join(self._page_types)}"


def _checked_type(written: str) -> str:
    kind = written.partition(";")[0].strip().lower()
    if not _TYPE.fullmatch(kind):
        raise UsageError(
            f"--type: {written!r} is not a media type", "write it like application/pdf or image/*"
        )
    return _ALIASES.get(kind, kind)


def _compiled(selector: str) -> Query | JsonQuery:
    from skitter._extract.scraper import compile_selector

    return compile_selector(selector, "--require", within=False)


def _finds(query: Query | JsonQuery, page: Readable) -> bool:
    from skitter._extract.queries import Query

    try:
        if not isinstance(query, Query):
            from skitter._extract.json_queries import JsonScope

            # What JMESPath takes for true, which 0 is.
            values = (match.value for match in query.all(JsonScope(page.documents)))
            return any(value is not False and value not in ("", {}, []) for value in values)
        found = [] if page.tree is None else query.run(page.tree)
    except (ValueError, TypeError) as error:
        raise PageError(Reason.USER_CODE, f"the selector for --require failed: {error}") from None
    # An XPath may give a truth value, a number or a string in place of nodes.
    return any(
        each == each and bool(each) if type(each) in (bool, int, float, str) else True for each in found
    )
