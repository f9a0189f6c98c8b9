"""All that a check tests on a page or in a style sheet: links, assets, and hrefs that are broken as written."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from skitter._extract.asset_elements import OTHER_ASSET, assets_of, further_assets_of, pages_named_in
from skitter._extract.hrefs import BAD, is_bad, is_hidden_email
from skitter._extract.links import Outline, anchors_of, hrefs_of, links_of, resolved
from skitter._extract.sniff import HTML, sniff
from skitter._extract.styles import decode_css, urls_in_css
from skitter._model.extraction import Link
from skitter._model.http import Head
from skitter._model.media_types import parse_content_type
from skitter._model.packing import pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Job, LinkSet, Parsed
from skitter._model.text import storable
from skitter._policy.actions import action_in
from skitter._policy.markup import title_in
from skitter._policy.walls import wall_in

if TYPE_CHECKING:
    from turbohtml import Document

CSS = "text/css"


def links_and_assets_of(tree: Document, outline: Outline, charset: str, checks_links: bool) -> list[Link]:
    """An asset's `rel` is one of `ASSET_TAGS`."""
    base, links = outline.base, links_of(tree, outline, charset)
    if not checks_links:
        return links + resolved(assets_of(tree), base, charset)
    hrefs = {*hrefs_of(tree), *(link.url for link in outline.others)}
    if any(is_bad(href, base) for href in hrefs):
        written = [*anchors_of(tree), *outline.others]
        judged = _judged(written, base, charset)
        # A typo such as `http//host` has been resolved to a path, which must not be requested.
        misread = {link.url for link in resolved(written, base, charset)} - {link.url for link in judged}
        links = [link for link in links if link.url not in misread]
        links += [link for link in judged if link.url.startswith(BAD)]
    links += _judged(_fetched([*assets_of(tree), *further_assets_of(tree)]), base, charset)
    # An asset is requested whatever its URL says, so one that would sign out is passed on as a link.
    links += [
        page._replace(rel="") if not page.url.startswith(BAD) and action_in(page.url) else page
        for page in _judged(_fetched(pages_named_in(tree)), base, charset)
    ]
    return [link for link in dict.fromkeys(links) if not is_hidden_email(link.url)]


def read_style_sheet(job: Job, body: bytes) -> Parsed:
    """A URL that only ends in `.css`, such as a page that shows a sheet's source, has answered and is not read."""
    declared, charset = parse_content_type(Head(job.head).content_type)
    media_type = sniff(body, declared)
    if media_type == HTML and (wall := wall_in(body, title_in(body), job.status)):
        raise PageError(Reason.CHALLENGE, wall)
    if media_type not in (CSS, "text/plain"):
        return Parsed()
    written = (Link(url, "", OTHER_ASSET) for url in urls_in_css(decode_css(body, charset)))
    links = _judged(_fetched(written), job.url, "UTF-8")
    assets = {link.url.partition("#")[0]: None for link in links if not link.url.startswith(BAD)}
    return Parsed(links=pack(LinkSet([], [], list(links))), assets=list(assets))


def _fetched(assets: Iterable[Link]) -> list[Link]:
    """An empty URL and a bare `#id` cause no request."""
    return [asset for asset in assets if asset.url.strip()[:1] not in ("", "#")]


def _judged(written: list[Link], base: str, charset: str) -> list[Link]:
    """The good ones resolved, and the bad ones marked."""
    bad = {link: None for link in written if is_bad(link.url, base)}
    marked = [Link(BAD + storable(url.strip()), storable(text), storable(rel)) for url, text, rel in bad]
    return resolved((link for link in written if link not in bad), base, charset) + marked
