"""From the fields that a scrape, a batch and a crawl's `scrapeOptions` have in common, to settings."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from skitter._service.actions import browser_settings
from skitter._service.document_parser import DocumentParser
from skitter._service.documents import DocumentWriter
from skitter._service.errors import ApiError
from skitter._service.fields import Format, Location, PageFields, formats_of, read_fields
from skitter._service.page_content import Extraction, check_selector
from skitter._service.tracking import Tracker
from skitter._service.work import Workspace
from skitter._settings import values
from skitter._settings.settings import Settings, given, layered

_MOST_HEADER_BYTES = 32 * 1024
# These would send the request to another site than robots.txt was read for, or break its framing.
_REFUSED_HEADERS = ("host", "content-length", "transfer-encoding", "upgrade", "proxy-authorization")
# These come along when a browser's request is copied, and are for libcurl to choose.
_DROPPED_HEADERS = ("connection", "keep-alive", "proxy-connection", "te", "expect", "accept-encoding")
_BROWSER_FIELDS = ("actions", "waitFor", "mobile")


def page_settings(
    body: Mapping[str, Any],
    server: Settings,
    workspace: Workspace,
    spellings: Mapping[str, str],
    within: str = "",
) -> Settings:
    """`spellings` gives seeds as they were typed."""
    page = read_fields(body, PageFields, within)
    formats = formats_of(page, within)
    extraction = _extraction(page, formats, server, within)
    own = Settings(
        _parser=DocumentParser,
        _accept_language=accept_language(page.location),
        header=_headers(page.headers, within),
        timeout=bounded(page.timeout and page.timeout / 1000, server, "timeout") or server.timeout,
        insecure=server.insecure if page.skip_tls_verification is None else page.skip_tls_verification,
        whole_page=extraction.whole_page,
    )
    try:
        browser = browser_settings(body, server, workspace)
    except ApiError as error:
        # Most of its messages begin with the field's name.
        is_of_field = str(error).startswith((*_BROWSER_FIELDS, "formats"))
        raise ApiError(error.status, f"{within * is_of_field}{error}") from None
    settings = layered(server, own, browser)
    tracker = None
    if tracked := next((each for each in formats if each.type == "changeTracking"), None):
        shaping = [tracked.tag, extraction, settings._accept_language, settings.insecure, settings.render]
        secrets = [sorted(map(_folded, own.header)), *(body.get(name) or None for name in _BROWSER_FIELDS)]
        secret = json.dumps(secrets, sort_keys=True) if any(secrets) else ""
        tracker = Tracker(workspace.data, workspace.id, json.dumps(shaping), secret, server.key_file)
    writer = DocumentWriter(
        frozenset(each.type for each in formats),
        extraction,
        tuple(pair for each in formats if each.type == "attributes" for pair in each.selectors),
        {url: typed for url, typed in spellings.items() if url != typed},
        tracker,
        # Requests that differ in nothing else share a parser.
        workspace if settings.render != "never" else None,
    )
    return layered(own, browser, Settings(parse=writer, _visit_field="changeTracking" if tracker else None))


def bounded(asked: float | None, server: Settings, name: str) -> Any:
    """What was asked for, or the server's limit if that is lower. Only a flag that was passed is a limit."""
    return min((limit for limit in (asked, given(server).get(name)) if limit is not None), default=None)


def accept_language(location: Location | None) -> str | None:
    tags = [tag.replace("_", "-") for tag in location.languages] if location else []
    ranked = [f"{tag};q=0.{10 - rank}" if rank else tag for rank, tag in enumerate(tags)]
    return ", ".join(ranked) or None


def _extraction(page: PageFields, formats: Sequence[Format], server: Settings, within: str) -> Extraction:
    selectors = {
        "includeTags": [selector for selector in page.include_tags if selector.strip()],
        "excludeTags": [selector for selector in page.exclude_tags if selector.strip()],
        "formats": [pair.selector for each in formats for pair in each.selectors],
    }
    for name, listed in selectors.items():
        for selector in listed:
            try:
                check_selector(selector)
            except ValueError as error:
                raise ApiError(400, f"The field {within}{name} is not valid: {error}.") from None
    whole_page = server.whole_page if page.only_main_content is None else not page.only_main_content
    keep, drop = ", ".join(selectors["includeTags"]), ", ".join(selectors["excludeTags"])
    return Extraction(whole_page, keep, drop, keeps_inline_images=not page.remove_base64_images)


def _headers(headers: Mapping[str, str], within: str) -> list[str]:
    """A name may be a secret too, if it was put in the wrong place, so a message gives only its number."""
    subject, lines = f"The field {within}headers", []
    for number, (name, value) in enumerate(headers.items(), 1):
        if (lower := name.strip().lower()) in _REFUSED_HEADERS:
            raise ApiError(400, f"{subject} may not set {lower.title()}.")
        if not (line := header_line(name, value)):
            raise ApiError(
                400, f"{subject} is not valid: number {number} has a bad name or a control character."
            )
        lines += [] if lower in _DROPPED_HEADERS else [line]
    if sum(len(line.encode()) for line in lines) > _MOST_HEADER_BYTES:
        raise ApiError(400, f"{subject} is longer than {_MOST_HEADER_BYTES:,} bytes.")
    return lines


def header_line(name: str, value: str) -> str | None:
    """None for a bad name or a control character."""
    try:
        return None if ":" in name else values.header(f"{name}: {value}")
    except ValueError:
        return None


def _folded(header: str) -> str:
    name, _, value = header.partition(":")
    return f"{name.lower()}:{value}"
