"""The links of an HTML page, resolved as a browser resolves them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from skitter._extract.charsets import encode_query
from skitter._extract.labels import LABELS, METHODS, labelled_anchors, labels_in, labels_of
from skitter._extract.navigation import clicked_destination
from skitter._model.compiled import is_compiled
from skitter._model.extraction import Link
from skitter._model.text import storable
from skitter._model.urls import join_plain, resolve

if TYPE_CHECKING:
    from turbohtml import Document

LONGEST_TEXT = 300
_CACHED_LINKS = 20_000

_SAME_FROM_ANY_PAGE = re.compile(r"https?://|[\w./][^:]*$", re.ASCII).match
_REFRESH = re.compile(
    r"""\s*+([\d.]*+)(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S
)
# Not shortlink or amphtml, which name the same page again, nor a program's endpoint such as pingback or EditURI.
_FOLLOWED_RELS = frozenset(
    """next prev previous first last start top home up parent index contents toc chapter section subsection appendix
    glossary help license copyright author search archives bookmark privacy-policy terms-of-service canonical
    alternate""".split()  # noqa: SIM905
)
_ASSET_RELS = frozenset({"stylesheet", "icon", "preload", "prefetch", "edit"})
_DOCUMENT_TYPES = (
    *("text/html", "application/xhtml+xml", "application/pdf", "application/msword", "application/epub+zip"),
    *("application/vnd.openxmlformats-", "application/vnd.oasis."),
)
_DOCUMENT_NAME = re.compile(
    r"[^.]*|.*\.(?:[sx]?html?|php|aspx?|jsp|pdf|docx?|odt|epub|txt|\d+)", re.I
).fullmatch
_QUOTING = ("blockquote", "q", "ins", "del")
_DEEPEST_INLINE = 3
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
ASSET_TAGS = ("img", "script", "link", "source", "video", "audio", "track", "embed", "object")


class LinkResolver:
    """Resolves links. A site's pages share most of theirs, so answers are kept for each directory."""

    def __init__(self, keep_routes: bool = False) -> None:
        self._keep_routes = keep_routes
        self._by_directory: dict[str, dict[str, str | None]] = {}
        self._cached = 0
        self._join_all = None
        if is_compiled() and not keep_routes:
            from skitter._extract.joiner import join_all

            self._join_all = join_all

    def resolve_all(self, base: str, hrefs: Iterable[str], charset: str = "UTF-8") -> dict[str, None]:
        """The distinct http(s) URLs, in order, without fragments."""
        if self._join_all:
            return self._join_all(base, hrefs, charset, resolve_link)
        if self._cached > _CACHED_LINKS:
            self._by_directory.clear()
            self._cached = 0
        page = base.partition("?")[0].partition("#")[0]
        directory = page[: page.rindex("/") + 1]
        known = self._by_directory.setdefault(directory, {})
        size = len(known)
        urls: dict[str | None, None] = {}
        if not self._keep_routes:
            # Most of a manual's links differ only after the "#". It is kept, as a space before it counts.
            hrefs = {href[: href.find("#") + 1] or href: None for href in hrefs}
        for href in hrefs:
            url = known.get(href)
            if url is None:
                if "#" not in href[:-1] and (url := join_plain(directory, href.removesuffix("#"))):
                    known[href] = url
                else:
                    url = self._resolve(base, href, charset, known)
            urls[url] = None
        self._cached += len(known) - size + 1
        urls.pop(None, None)
        return urls  # type: ignore[return-value]

    def _resolve(self, base: str, href: str, charset: str, known: dict[str, str | None]) -> str | None:
        if href == "#":
            return base.partition("#")[0]
        url = resolve_link(base, href, charset, self._keep_routes)
        if href.isascii() and _SAME_FROM_ANY_PAGE(href):
            known[href] = url
        return url


def resolve_link(base: str, href: str, charset: str, keep_routes: bool = False) -> str | None:
    return resolve(base, href if href.isascii() else in_charset(href, charset), keep_routes)


def in_charset(href: str, charset: str) -> str:
    """A browser encodes a link's query in the page's charset, and its path in UTF-8."""
    target, mark, fragment = href.partition("#")
    path, question, query = target.partition("?")
    if not question or charset.startswith("UTF-"):
        return href
    return f"{path}?{encode_query(query, charset)}{mark}{fragment}"


def outline_elements(agent: str) -> list[tuple[str, str, str]]:
    """(element, attribute, word): `Outline.add` needs to see an element only if that attribute has the word."""
    return [
        ("base", "href", ""),
        ("meta", "name", "robots"),
        ("meta", "name", agent),
        ("meta", "http-equiv", "refresh"),
        *(("link", "rel", rel) for rel in _FOLLOWED_RELS),
        ("area", "href", ""),
        ("frame", "src", ""),
        ("iframe", "src", ""),
        ("iframe", "srcdoc", ""),
        ("object", "data", ""),
        ("embed", "src", ""),
        *((tag, "longdesc", "") for tag in ("img", "iframe", "frame")),
        *((tag, "cite", "") for tag in _QUOTING),
    ]


_OUTLINE_TAGS = ("title", *{tag: None for tag, _, _ in outline_elements("")})


class Outline:
    """What one pass over a page's few special elements finds: title, base, robots tags and hidden links."""

    __slots__ = ("_agent", "_has_base", "_is_whole", "base", "labelled", "others", "robots", "title")

    def __init__(self, tree: Document | None, url: str, agent: str = "") -> None:
        """Without a tree, the caller brings the elements to `add`."""
        self.title: str | None = None
        self.base = url
        self.robots: list[str] = []
        self.others: list[Link] = []
        # (href, label), for labels that may name an action.
        self.labelled: list[tuple[str, str]] = []
        self._agent = agent
        self._has_base = self._is_whole = False
        for element in () if tree is None else tree.iter_elements(_OUTLINE_TAGS):
            if element.tag != "title":
                self.add(element.tag, element.attr)
            elif self.title is None and element.namespace.value == "html":
                self.title = title_of(element.text)

    def add(self, tag: str, attr: Callable[[str], str | None]) -> None:
        if tag == "meta":
            if name := attr("name"):
                if name.strip().lower() in ("robots", self._agent):
                    self.robots.append(attr("content") or "")
            elif (attr("http-equiv") or "").lower() == "refresh":
                self.add_refresh(attr("content") or "")
        elif tag == "link":
            rel = (attr("rel") or "").lower()
            if (href := attr("href")) and _links_document(rel.split(), attr("type"), href):
                self.others.append(Link(href, one_line(attr("title") or ""), rel))
        elif tag == "base":
            if not self._has_base and (href := attr("href")) is not None:
                self.base, self._has_base = (href and resolve(self.base, href)) or self.base, True
        elif tag in _QUOTING:
            self._add_address(attr("cite"), "cite")
        elif tag in ("object", "embed"):
            if (href := attr("data" if tag == "object" else "src")) and _is_document(attr("type"), href):
                self.others.append(Link(href, one_line(attr("title") or ""), "embedded"))
        else:
            if tag != "img" and (href := attr("href" if tag == "area" else "src")):
                rel = (attr("rel") or "").lower() if tag == "area" else tag
                self.others.append(Link(href, one_line(attr("alt") or attr("title") or ""), rel))
                if tag == "area" and "#" not in href:
                    labels = labels_in((name, attr(name)) for name in (*LABELS, *METHODS))
                    self.labelled += [(href, label) for label in labels]
            if tag != "area":
                self._add_address(attr("longdesc"), "longdesc")

    def _add_address(self, value: str | None, rel: str) -> None:
        """Authors often fill these attributes with a name or a sentence."""
        href = (value or "").strip()
        if len(href.split()) == 1 and ("/" in href or "." in href[:-1]) and _is_document(None, href):
            self.others.append(Link(href, "", rel))

    def complete(self, tree: Document, depth: int = 0) -> None:
        """Add the links that the scanner leaves to the tree: in scripts, drawings and inline documents."""
        if self._is_whole:
            return
        self._is_whole = True
        for element in tree.select('[onclick], a[href*="javascript:" i], svg a, iframe[srcdoc], noframes'):
            attr = element.attr
            hrefs = [(clicked_destination(code), "onclick") for code in _codes(attr("onclick"), attr("href"))]
            if element.tag == "a" and attr("href") is None:
                hrefs.append((attr("xlink:href"), ""))
            for href, rel in hrefs:
                if href:
                    text = one_line(element.text) or one_line(attr("value") or "")
                    self.others.append(Link(href, text, (attr("rel") or rel).lower()))
                    self.labelled += [(href, label) for label in labels_of(element) if "#" not in href]
            markup = element.text if element.tag == "noframes" else element.tag == "iframe" and attr("srcdoc")
            if markup and depth < _DEEPEST_INLINE:
                self._add_inline(markup, depth + 1)

    def _add_inline(self, markup: str, depth: int) -> None:
        from turbohtml import parse

        tree = parse(markup)
        inner = Outline(tree, self.base)
        inner.complete(tree, depth)
        self.others += resolved([*anchors_of(tree), *inner.others], inner.base)
        for href, label in (*labelled_anchors(tree), *inner.labelled):
            self.labelled.append((resolve(inner.base, href) or href, label))

    def add_refresh(self, instruction: str) -> None:
        if refresh := refresh_of(instruction):
            self.others.append(Link(refresh[1], "", "refresh"))


def refresh_of(instruction: str) -> tuple[float, str] | None:
    """The seconds to wait and the href, if a refresh names one."""
    to = _REFRESH.match(instruction)
    return (float(to[1].partition(".")[0] or 0), to[2] or to[3] or to[4] or "") if to else None


def _codes(onclick: str | None, href: str | None) -> list[str]:
    is_script = href and href.lstrip(" \t\n\r")[:11].lower() == "javascript:"
    return [code for code in (onclick, href if is_script else None) if code]


def _links_document(rels: list[str], media_type: str | None, href: str) -> bool:
    if _FOLLOWED_RELS.isdisjoint(rels) or not _ASSET_RELS.isdisjoint(rels):
        return False
    if "alternate" in rels and (media_type or "").lower().startswith(_FEED_TYPES):
        return True
    # These name a page by definition, whatever its address looks like.
    return not {"next", "prev", "previous", "canonical"}.isdisjoint(rels) or _is_document(media_type, href)


def _is_document(media_type: str | None, href: str) -> bool:
    if media_type and media_type.strip():
        return media_type.strip().lower().startswith(_DOCUMENT_TYPES)
    path = href.strip().partition("#")[0].partition("?")[0]
    is_origin = "//" in path and path.count("/") == 2
    return is_origin or _DOCUMENT_NAME(path.rpartition("/")[2].strip(".")) is not None


def title_of(text: str) -> str:
    return storable(" ".join(text[:2000].split()))


def hrefs_of(tree: Document) -> list[str]:
    hrefs: list[str] = tree.xpath("//a/@href")  # type: ignore[assignment]
    return hrefs


def hrefs_and_rels_of(tree: Document) -> list[tuple[str, str]]:
    return [(a.attr("href") or "", (a.attr("rel") or "").lower()) for a in tree.select("a[href]")]


def has_nofollow(tree: Document) -> bool:
    return tree.select_one("a[rel*=nofollow i]") is not None


def anchors_of(tree: Document) -> Iterator[Link]:
    """Each `<a>` as it is written. A link that is only a picture takes the picture's words."""
    for anchor in tree.select("a[href]"):
        text = one_line(anchor.text)
        if not text:
            picture = anchor.select_one("img[alt]")
            text = one_line(
                (picture and picture.attr("alt")) or anchor.attr("aria-label") or anchor.attr("title") or ""
            )
        yield Link(anchor.attr("href") or "", text, (anchor.attr("rel") or "").lower())


def resolved(links: Iterable[Link], base: str, charset: str = "UTF-8") -> list[Link]:
    """The distinct links that lead to http(s) URLs, with their fragments."""
    found: dict[Link, None] = {}
    for link in dict.fromkeys(links):
        if url := resolve(base, in_charset(link.url, charset)):
            _, mark, fragment = link.url.strip().partition("#")
            found[Link(url + mark + storable(fragment), storable(link.text), storable(link.rel))] = None
    return list(found)


def links_of(tree: Document, outline: Outline, charset: str) -> list[Link]:
    outline.complete(tree)
    return resolved([*anchors_of(tree), *outline.others], outline.base, charset)


def targets_in(tree: Document) -> list[str]:
    """The names that a fragment can point at."""
    names: list[str] = tree.xpath("//@id | //a/@name")  # type: ignore[assignment]
    return list(dict.fromkeys(map(storable, names)))


def one_line(text: str) -> str:
    return " ".join(text[: 4 * LONGEST_TEXT].split())[:LONGEST_TEXT]
