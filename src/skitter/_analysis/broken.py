"""Broken links: each target that failed, with every page that links it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from skitter._analysis.graph import redirect_ends
from skitter._analysis.link_verdicts import JUDGED_REASONS, LinkVerdict, verdict_on
from skitter._analysis.pages import Pages
from skitter._extract.hrefs import BAD, is_hidden_email
from skitter._extract.page import Page
from skitter._model.reasons import Reason
from skitter._model.records import LinkSet
from skitter._model.urls import fingerprint, resolve
from skitter._policy.scope import matches
from skitter._store.reader import Reader

_STYLE_SHEETS = """page IS NULL AND reason IS NULL AND outcome = 'fetched'
    AND EXISTS (SELECT 1 FROM links WHERE url_id = urls.id)"""


class _Fault(NamedTuple):
    status: int | None
    reason: str


def accepted(reader: Reader, accept: Sequence[str] | None = None) -> Sequence[str]:
    """The ranges of statuses that pass: these, or else those of the last check."""
    return reader.facts().settings.get("accept", ()) if accept is None else accept


def broken_links(
    reader: Reader, fragments: bool, accept: Sequence[str] | None = None
) -> Iterator[dict[str, Any]]:
    """One row for each page and target. The status and reason are those at the end of any redirects."""
    ends = redirect_ends(reader)
    faults = _faults(reader, LinkVerdict.BROKEN, ends, accepted(reader, accept))
    return _links_to(reader, faults, ends, _Anchors(reader, ends) if fragments else None, with_bad=True)


def unchecked_links(reader: Reader, accept: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    """The same rows, for targets that may well work but that could not be verified."""
    ends = redirect_ends(reader)
    faults = _faults(reader, LinkVerdict.UNVERIFIED, ends, accepted(reader, accept))
    return _links_to(reader, faults, ends, None, with_bad=False)


def failed_seeds(reader: Reader) -> Iterator[dict[str, Any]]:
    """The same rows, for the seeds of a check that got no page, and so tested nothing."""
    if not reader.counts()["last_page"]:
        for seed in reader.urls("u.seed = 1 AND u.reason IS NOT NULL AND outcome <> 'fetched'"):
            yield {
                "source": seed.url,
                "target": seed.url,
                "text": "",
                "status": seed.status,
                "reason": seed.reason,
            }


def excused_failures(reader: Reader) -> Counter[str]:
    """By reason, the failed URLs that break no link: the unverified and the accepted."""
    accept = accepted(reader)
    failed = "outcome = 'failed' AND purpose <> 'guess'"
    rows = reader.scan("SELECT id, status, reason, detail FROM urls", "id", failed)
    return Counter(
        reason
        for _, status, reason, detail in rows
        if reason in JUDGED_REASONS and verdict_on(reason, status, detail, accept) is not LinkVerdict.BROKEN
    )


def _faults(
    reader: Reader, verdict: LinkVerdict, ends: dict[bytes, bytes], accept: Sequence[str]
) -> dict[bytes, _Fault]:
    condition = f"reason IN ({', '.join(repr(reason.value) for reason in JUDGED_REASONS)})"
    rows = reader.scan("SELECT id, key, status, reason, detail FROM urls", "id", condition)
    faults = {
        key: _Fault(status, reason)
        for _, key, status, reason, detail in rows
        if verdict_on(reason, status, detail, accept) is verdict
    }
    return faults | {key: faults[end] for key, end in ends.items() if end in faults}


def _sources(reader: Reader, ends: dict[bytes, bytes]) -> Iterator[tuple[str, int, LinkSet]]:
    """Each page, and then each style sheet that one still loads: an earlier check may have left others."""
    sheets = {
        key: (url_id, url)
        for url_id, key, url in reader.scan("SELECT id, key, url FROM urls", "id", _STYLE_SHEETS)
    }
    sheet_ids, loaded = {url_id for url_id, _ in sheets.values()}, []

    def note_sheets(link_set: LinkSet) -> None:
        for url, _, _ in (link_set.details or ()) if sheets else ():
            key = fingerprint(url.partition("#")[0])
            if sheet := sheets.pop(ends.get(key, key), None):
                loaded.append(sheet)

    for url_id, url, _, link_set in reader.link_sets():
        if url_id not in sheet_ids:
            note_sheets(link_set)
            yield url, url_id, link_set
    for url_id, url in loaded:
        if imported := reader.link_set(url_id):
            note_sheets(imported)
            yield url, url_id, imported


def _links_to(
    reader: Reader,
    faults: dict[bytes, _Fault],
    ends: dict[bytes, bytes],
    anchors: _Anchors | None,
    with_bad: bool,
) -> Iterator[dict[str, Any]]:
    facts = reader.facts()
    # A bad href has no row among the URLs, and only a check stores it.
    if not faults and not anchors and not (with_bad and facts.checks_links):
        return
    pages, routes = Pages(reader, ()), facts.settings.get("render", "never") != "never"
    excluded = [re.compile(pattern) for pattern in facts.settings.get("exclude", ())]
    for source, url_id, link_set in _sources(reader, ends):
        plain = [*link_set.follow, *link_set.nofollow]
        # A link's text may cost parsing the page again.
        if link_set.details is None and not anchors and faults.keys().isdisjoint(map(fingerprint, plain)):
            continue
        links = [(link.url, link.text) for link in pages.links(url_id, link_set.details)]
        rows: dict[str, dict[str, Any]] = {}
        for url, text in links or [(url, "") for url in plain]:
            page, _, fragment = url.partition("#")
            target = resolve(url, url, True) or page if routes and fragment else page
            fault = faults.get(fingerprint(target))
            if url.startswith(BAD):
                target = url.removeprefix(BAD)
                is_listed = with_bad and not any(matches(pattern, target) for pattern in excluded)
                fault = _Fault(None, Reason.BAD_URL.value) if is_listed else None
            elif not fault and anchors and anchors.lacks(page, fragment):
                target, fault = url, _Fault(None, Reason.MISSING_FRAGMENT.value)
            if fault and not is_hidden_email(url):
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
