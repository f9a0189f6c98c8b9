"""Sorting a page's links into those to follow, those that it asks us not to, and assets to test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from skitter._extract import labels, links
from skitter._extract.page_filter import media_families
from skitter._model.extraction import Link
from skitter._model.packing import pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Job, LinkSet, Parsed
from skitter._policy.actions import action_in
from skitter._policy.robots import heeded
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from turbohtml import Document as Tree

_MEDIA_TAGS = {"image/": ("img", "source"), "video/": ("video", "source"), "audio/": ("audio", "source")}


def wants_details(settings: Settings, wants_links: bool, checks_links: bool) -> bool:
    """Whether each link's text is stored. Otherwise it is read from the stored body when somebody asks."""
    return checks_links or bool(media_families(settings)) or not settings.bodies or wants_links


def actions_among(
    labelled: Iterable[tuple[str, str]], resolve: Callable[[str], str | None], page: str
) -> list[str]:
    """The URLs that a label shows to be actions, in sorted order. A page's link to itself is none."""
    found = set()
    for href, label in set(labelled):
        url = labels.says_action(label) and resolve(href)
        if url and url != page and (labels.acts(url, label, page) or action_in(url)):
            found.add(url)
    return sorted(found)


def may_hold_more_anchors(body: bytes, most: int) -> bool:
    """As it is written. The tree may have more, since it repeats an unclosed <a> in every block after it."""
    if len(body) // len("<a href>") <= most:
        return False
    tags = body.count(b"<")
    return tags > most and tags - body.count(b"</") > most


def set_actions_apart(found: LinkSet) -> None:
    """One link that says what it does outweighs the page's other links to that URL."""
    actions = set(found.actions)
    found.follow = [url for url in found.follow if url not in actions]
    found.nofollow = [url for url in found.nofollow if url not in actions]


def actions_of(tree: Tree, outline: links.Outline, hrefs: list[str], page: str, charset: str) -> list[str]:
    labelled = [*labels.labelled_anchors(tree), *outline.labelled]
    if not labelled:
        return []
    sent = Counter(href for href, label in labelled if label == labels.SENDS and labels.is_resource(href))
    if sent:
        written = Counter(hrefs)
        labelled = [(href, label) for href, label in labelled if not 0 < sent[href] < written[href]]
    return actions_among(labelled, lambda href: links.resolve_link(outline.base, href, charset), page)


class LinkSorter:
    """Fills in the links of a `Parsed`. `asked` holds the page's robots directives."""

    def __init__(
        self, settings: Settings, resolver: links.LinkResolver, wants_links: bool, checks_links: bool
    ) -> None:
        self._settings = settings
        self._resolver = resolver
        self._checks_links = checks_links
        self._wants_details = wants_details(settings, wants_links, checks_links)
        self._media_tags = {tag for family in media_families(settings) for tag in _MEDIA_TAGS[family]}
        self._heeds_nofollow = "nofollow" in heeded(settings)

    def sort_html(
        self,
        tree: Tree,
        outline: links.Outline,
        job: Job,
        body: bytes,
        charset: str,
        parsed: Parsed,
        asked: set[str],
    ) -> int:
        """Returns the number of distinct URLs that the page links, assets apart."""
        hrefs = links.hrefs_of(tree)
        outline.complete(tree)
        room = self._settings.max_links - len(outline.others)
        if len(hrefs) > room and may_hold_more_anchors(body, room):
            self._count(len(hrefs) + len(outline.others))
        actions = actions_of(tree, outline, hrefs, job.url, charset)
        # The body of a page that is not recorded is not stored.
        if self._wants_details or "noindex" in asked or parsed.reason:
            if self._checks_links or self._media_tags:
                from skitter._extract.assets import links_and_assets_of

                details = links_and_assets_of(tree, outline, charset, self._checks_links)
            else:
                details = links.links_of(tree, outline, charset)
            anchors = links.targets_in(tree) if self._checks_links else None
            return self._sort(details, anchors, actions, parsed, asked)
        hrefs += [link.url for link in outline.others]
        marked: list[str] = []
        if "nofollow" in asked:
            hrefs, marked = [], hrefs
        elif self._heeds_nofollow and (
            links.has_nofollow(tree) or any("nofollow" in link.rel for link in outline.others)
        ):
            rels = links.hrefs_and_rels_of(tree) + [(link.url, link.rel) for link in outline.others]
            hrefs = [href for href, rel in rels if "nofollow" not in rel]
            marked = [href for href, rel in rels if "nofollow" in rel]
        followed = self._resolver.resolve_all(outline.base, hrefs, charset)
        refused = self._resolver.resolve_all(outline.base, marked, charset) if marked else {}
        nofollow = [url for url in refused if url not in followed]
        return self._keep(LinkSet(list(followed), nofollow, None, None, actions), parsed)

    def sort_found(self, found: list[Link], base: str, parsed: Parsed, asked: set[str]) -> None:
        """The links that an extractor found in a document of another type."""
        self._count(len(found))
        self._sort(links.resolved(found, base), None, [], parsed, asked)

    def _sort(
        self,
        details: list[Link],
        anchors: list[str] | None,
        actions: list[str],
        parsed: Parsed,
        asked: set[str],
    ) -> int:
        """The slower way, which keeps each link's text."""
        follow, nofollow, assets = [], [], []
        for link in details:
            if link.rel in links.ASSET_TAGS and link.rel not in self._media_tags:
                assets.append(link.url)
            elif self._checks_links:
                follow.append(link.url)
            elif self._heeds_nofollow and ("nofollow" in asked or "nofollow" in link.rel):
                nofollow.append(link.url)
            else:
                follow.append(link.url)
        # These links are absolute already, and only lose their fragments and repeats.
        base = "http://unused.invalid/"
        followed = self._resolver.resolve_all(base, follow)
        refused = [url for url in self._resolver.resolve_all(base, nofollow) if url not in followed]
        if self._checks_links:
            parsed.assets = list(self._resolver.resolve_all(base, assets))
        return self._keep(LinkSet(list(followed), refused, list(details), anchors, actions), parsed)

    def _keep(self, found: LinkSet, parsed: Parsed) -> int:
        if found.actions:
            set_actions_apart(found)
        parsed.links = pack(found)
        if self._settings.follow:
            parsed.follow, parsed.nofollow, parsed.actions = found.follow, found.nofollow, found.actions or ()
        return len(found.follow) + len(found.nofollow) + len(found.actions)

    def _count(self, found: int) -> None:
        if found > self._settings.max_links:
            raise PageError(Reason.TOO_MANY_LINKS, f"{found:,} links")
