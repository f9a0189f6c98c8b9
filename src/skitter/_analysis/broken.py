"""Broken links: each target that failed, with every page that links it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from skitter._analysis.graph import redirect_ends
from skitter._analysis.pages import Pages
from skitter._extract.page import Page
from skitter._model.reasons import Reason
from skitter._model.urls import fingerprint, resolve
from skitter._store.reader import Reader

# The other failures, such as a file that is too large to read, come after the link has answered.
_BROKEN = (
    *(
        Reason.HTTP_STATUS,
        Reason.BAD_URL,
        Reason.BAD_REDIRECT,
        Reason.REDIRECT_LOOP,
        Reason.TOO_MANY_REDIRECTS,
    ),
    *(Reason.DNS, Reason.CONNECT, Reason.TLS, Reason.CERTIFICATE, Reason.TIMEOUT, Reason.NETWORK),
    Reason.TRUNCATED,
)
_NOT_CHECKED = (
    *(Reason.RATE_LIMITED, Reason.ROBOTS, Reason.ROBOTS_UNAVAILABLE, Reason.PRIVATE_ADDRESS, Reason.PROXY),
    *(Reason.URL_TOO_LONG, Reason.HOST_BUDGET, Reason.BUDGET),
)


class _Fault(NamedTuple):
    status: int | None
    reason: str


def broken_links(reader: Reader, fragments: bool) -> Iterator[dict[str, Any]]:
    """One row for each page and target. The status and reason are those at the end of any redirects."""
    ends = redirect_ends(reader)
    faults = _faults(reader, _BROKEN, ends)
    return _links_to(reader, faults, _Anchors(reader, ends) if fragments else None)


def unchecked_links(reader: Reader) -> Iterator[dict[str, Any]]:
    """The same rows, for targets that may well work but that could not be asked."""
    return _links_to(reader, _faults(reader, _NOT_CHECKED, redirect_ends(reader)), None)


def _faults(reader: Reader, reasons: tuple[Reason, ...], ends: dict[bytes, bytes]) -> dict[bytes, _Fault]:
    condition = f"reason IN ({', '.join(repr(reason.value) for reason in reasons)})"
    rows = reader.scan("SELECT id, key, status, reason FROM urls", "id", condition)
    faults = {key: _Fault(status, reason) for _, key, status, reason in rows}
    return faults | {key: faults[end] for key, end in ends.items() if end in faults}


def _links_to(
    reader: Reader, faults: dict[bytes, _Fault], anchors: _Anchors | None
) -> Iterator[dict[str, Any]]:
    if not faults and not anchors:
        return
    pages, routes = Pages(reader, ()), reader.facts().settings.get("render", "never") != "never"
    for _, source, seq, link_set in reader.link_sets():
        plain = [*link_set.follow, *link_set.nofollow]
        # A link's text may cost parsing the page again.
        if link_set.details is None and not anchors and faults.keys().isdisjoint(map(fingerprint, plain)):
            continue
        links = [(link.url, link.text) for link in pages.links(seq, link_set.details)]
        rows: dict[str, dict[str, Any]] = {}
        for url, text in links or [(url, "") for url in plain]:
            page, _, fragment = url.partition("#")
            target = resolve(url, url, True) or page if routes and fragment else page
            fault = faults.get(fingerprint(target))
            if not fault and anchors and anchors.lacks(page, fragment):
                target, fault = url, _Fault(None, Reason.MISSING_FRAGMENT.value)
            if fault:
                row = rows.setdefault(target, {"source": source, "target": target, "text": text})
                row.update(fault._asdict(), text=row["text"] or text)
        yield from rows.values()


class _Anchors:
    def __init__(self, reader: Reader, ends: dict[bytes, bytes]) -> None:
        self._reader = reader
        self._ends = ends
        read = "outcome = 'fetched' AND purpose = 'page'"
        rows = reader.scan("SELECT id, key, page FROM urls", "id", read)
        self._pages = {key: (url_id, seq) for url_id, key, seq in rows}
        self._names = lru_cache(maxsize=2048)(self._read_names)

    def lacks(self, url: str, fragment: str) -> bool:
        """Whether a browser would find nothing to scroll to, in a page that was read."""
        name = fragment.partition(":~:")[0]
        if not name or name.startswith(("/", "!")) or unquote(name).lower() == "top":
            return False
        key = fingerprint(url)
        names = self._names(self._ends.get(key, key))
        return names is not None and name not in names and unquote(name) not in names

    def _read_names(self, key: bytes) -> frozenset[str] | None:
        from skitter._extract.links import targets_in

        url_id, seq = self._pages.get(key, (0, None))
        link_set = self._reader.link_set(url_id) if url_id else None
        if link_set and link_set.anchors is not None:
            return frozenset(link_set.anchors)
        row = self._reader.page(seq, {"body"}) if seq else None
        return frozenset(targets_in(page._tree)) if row and (page := Page(row))._has_html else None
