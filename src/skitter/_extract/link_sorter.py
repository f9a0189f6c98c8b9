"""Sorting a page's links into those to follow, those that it asks us not to, and assets to test."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract import links
from skitter._extract.assets import links_and_assets_of
from skitter._model.extraction import Link
from skitter._model.packing import pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import LinkSet, Parsed
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from turbohtml import Document as Tree

_MEDIA_TAGS = ("img", "source", "video", "audio")


def wants_details(settings: Settings, wants_links: bool, checks_links: bool) -> bool:
    """Whether each link's text is stored. Otherwise it is read from the stored body when somebody asks."""
    return checks_links or settings.media or not settings.bodies or wants_links


def may_hold_more_anchors(body: bytes, most: int) -> bool:
    """As it is written. The tree may have more, since it repeats an unclosed <a> in every block after it."""
    if len(body) // len("<a href>") <= most:
        return False
    tags = body.count(b"<")
    return tags > most and tags - body.count(b"</") > most


class LinkSorter:
    """Fills in the links of a `Parsed`. `asked` holds the page's robots directives."""

    def __init__(
        self, settings: Settings, resolver: links.LinkResolver, wants_links: bool, checks_links: bool
    ) -> None:
        self._settings = settings
        self._resolver = resolver
        self._checks_links = checks_links
        self._wants_details = wants_details(settings, wants_links, checks_links)

    def sort_html(
        self, tree: Tree, outline: links.Outline, body: bytes, charset: str, parsed: Parsed, asked: set[str]
    ) -> int:
        """Returns the number of distinct URLs that the page links, assets apart."""
        hrefs = links.hrefs_of(tree)
        room = self._settings.max_links - len(outline.others)
        if len(hrefs) > room and may_hold_more_anchors(body, room):
            self._count(len(hrefs) + len(outline.others))
        # The body of a noindex page is not stored.
        if self._wants_details or "noindex" in asked:
            if self._checks_links or self._settings.media:
                details = links_and_assets_of(tree, outline, charset, self._checks_links)
            else:
                details = links.links_of(tree, outline, charset)
            anchors = links.targets_in(tree) if self._checks_links else None
            return self._sort(details, anchors, parsed, asked)
        hrefs += [link.url for link in outline.others]
        marked: list[str] = []
        if "nofollow" in asked:
            hrefs, marked = [], hrefs
        elif not self._settings.ignore_robots and (
            links.has_nofollow(tree) or any("nofollow" in link.rel for link in outline.others)
        ):
            rels = links.hrefs_and_rels_of(tree) + [(link.url, link.rel) for link in outline.others]
            hrefs = [href for href, rel in rels if "nofollow" not in rel]
            marked = [href for href, rel in rels if "nofollow" in rel]
        followed = self._resolver.resolve_all(outline.base, hrefs, charset)
        refused = self._resolver.resolve_all(outline.base, marked, charset) if marked else {}
        follow, nofollow = list(followed), [url for url in refused if url not in followed]
        parsed.links = pack(LinkSet(follow, nofollow))
        if self._settings.follow:
            parsed.follow, parsed.nofollow = follow, nofollow
        return len(follow) + len(nofollow)

    def sort_found(self, found: list[Link], base: str, parsed: Parsed, asked: set[str]) -> None:
        """The links that an extractor found in a document of another type."""
        self._count(len(found))
        self._sort(links.resolved(found, base), None, parsed, asked)

    def _sort(self, details: list[Link], anchors: list[str] | None, parsed: Parsed, asked: set[str]) -> int:
        """The slower way, which keeps each link's text."""
        settings = self._settings
        follow, nofollow, assets = [], [], []
        for link in details:
            if link.rel in links.ASSET_TAGS and not (settings.media and link.rel in _MEDIA_TAGS):
                assets.append(link.url)
            elif self._checks_links:
                follow.append(link.url)
            elif not settings.ignore_robots and ("nofollow" in asked or "nofollow" in link.rel):
                nofollow.append(link.url)
            else:
                follow.append(link.url)
        # These links are absolute already, and only lose their fragments and repeats.
        base = "http://unused.invalid/"
        followed = self._resolver.resolve_all(base, follow)
        refused = [url for url in self._resolver.resolve_all(base, nofollow) if url not in followed]
        parsed.links = pack(LinkSet(list(followed), refused, list(details), anchors))
        if settings.follow:
            parsed.follow, parsed.nofollow = list(followed), refused
        if self._checks_links:
            parsed.assets = list(self._resolver.resolve_all(base, assets))
        return len(followed) + len(refused)

    def _count(self, found: int) -> None:
        if found > self._settings.max_links:
            raise PageError(Reason.TOO_MANY_LINKS, f"{found:,} links")
