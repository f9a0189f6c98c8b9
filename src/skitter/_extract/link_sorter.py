"""Sorting a page's links into those to follow, those that it asks us not to, and assets to test."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skitter._extract import links
from skitter._model.extraction import Link
from skitter._model.packing import pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import LinkSet, Parsed
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from turbohtml import Document as Tree

_MEDIA_TAGS = ("img", "source", "video", "audio")


class LinkSorter:
    """Fills in the links of a `Parsed`. `asked` holds the page's robots directives."""

    def __init__(
        self, settings: Settings, resolver: links.LinkResolver, wants_links: bool, checks_links: bool
    ) -> None:
        self._settings = settings
        self._resolver = resolver
        self._checks_links = checks_links
        self._wants_details = checks_links or settings.media or not settings.bodies or wants_links

    def sort_html(
        self, tree: Tree, outline: links.Outline, body: bytes, charset: str, parsed: Parsed, asked: set[str]
    ) -> None:
        hrefs = links.hrefs_of(tree)
        self._count(len(hrefs) + len(outline.others))
        if self._wants_details or asked or b"nofollow" in body.lower() or charset.startswith("UTF-16"):
            details = links.links_of(
                tree, outline, charset, assets=self._checks_links or self._settings.media
            )
            anchors = links.targets_in(tree) if self._checks_links else None
            self._sort(details, anchors, parsed, asked)
            return
        if outline.others:
            hrefs += [link.url for link in outline.others]
        follow = list(self._resolver.resolve_all(outline.base, hrefs, charset))
        parsed.links = pack(LinkSet(follow, []))
        if self._settings.follow:
            parsed.follow = follow

    def sort_found(self, found: list[Link], base: str, parsed: Parsed, asked: set[str]) -> None:
        """The links that an extractor found in a document of another type."""
        self._count(len(found))
        self._sort(links.resolved(found, base), None, parsed, asked)

    def _sort(self, details: list[Link], anchors: list[str] | None, parsed: Parsed, asked: set[str]) -> None:
        """The careful way, for a page where the links are not all alike."""
        settings = self._settings
        follow, nofollow, assets = [], [], []
        for link in details:
            if link.rel in links.ASSET_TAGS and not (settings.media and link.rel in _MEDIA_TAGS):
                assets.append(link.url)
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

    def _count(self, found: int) -> None:
        if found > self._settings.max_links:
            raise PageError(Reason.TOO_MANY_LINKS, f"{found:,} links")
