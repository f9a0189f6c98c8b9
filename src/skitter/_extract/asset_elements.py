"""Where HTML names what a browser, a search engine or a link preview fetches. URLs come as they are written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from skitter._extract.links import ASSET_TAGS, one_line
from skitter._extract.styles import urls_in_css
from skitter._model.extraction import Link

if TYPE_CHECKING:
    from turbohtml import Document, Element

# The `rel` of an asset whose element is none of `ASSET_TAGS`.
OTHER_ASSET = "link"

_LOADED_RELS = frozenset({"stylesheet", "icon", "apple-touch-icon", "manifest", "preload", "modulepreload"})
# Not `preconnect` or `dns-prefetch`, which name a host, nor endpoints such as `pingback`.
_FURTHER_RELS = frozenset({
    "apple-touch-icon-precomposed", "apple-touch-startup-image", "mask-icon", "fluid-icon", "image_src",
    "search", "sitemap", "compression-dictionary",
})  # fmt: skip
_PAGE_RELS = frozenset({"canonical", "alternate", "amphtml", "prefetch", "prerender"})
_PREVIEW = re.compile(
    r"og:(?:image|video|audio)(?::url|:secure_url)?|twitter:(?:image\d?(?::src)?|player(?::stream)?)"
    r"|msapplication-(?:tileimage|config|\w+logo)|thumbnail|citation_pdf_url"
).fullmatch
_SCHEMA_IMAGES = frozenset({"image", "logo", "thumbnail", "thumbnailUrl", "contentUrl"})
_SVG_LOADERS = ("image", "use", "feImage", "script")
_SVG_PAINTS = ("fill", "stroke", "filter", "mask", "clip-path", "marker-start", "marker-mid", "marker-end")
_WITH_BACKGROUND = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th")
_FURTHER = ", ".join([
    "link", "meta[content]", "script", "style", "input[type=image i]", "iframe[srcdoc]", "svg *", "[style]",
    "[background]",
])  # fmt: skip
# A URL may hold commas, and ends at a space. Its descriptors then run to the next comma.
_CANDIDATES = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)", re.ASCII).findall


def assets_of(tree: Document) -> Iterator[Link]:
    """What the elements in `ASSET_TAGS` load. `rel` is the element's name."""
    for element in tree.iter_elements(ASSET_TAGS):
        tag, attr = element.tag, element.attr
        if tag == "link":
            sources = [attr("href")] if _rels(element) & _LOADED_RELS else []
        else:
            sources = [attr("data" if tag == "object" else "src"), attr("poster"), *_srcset(attr("srcset"))]
        for source in sources:
            if source and source.strip():
                yield Link(source, one_line(attr("alt") or ""), tag)


def further_assets_of(tree: Document, reads_frames: bool = True) -> Iterator[Link]:
    """What only a check looks for: in styles, SVG, hints, previews and structured data."""
    for element in tree.select(_FURTHER):
        for source in _sources(element):
            if source and source.strip():
                yield Link(source, one_line(element.attr("alt") or ""), OTHER_ASSET)
        # One level only, as each level would parse the same text again.
        if reads_frames and element.tag == "iframe" and (markup := element.attr("srcdoc")):
            # Only a check needs it, and a crawl that scans should not load the HTML parser.
            from skitter._extract.html import tree_of

            frame, _ = tree_of(markup.encode(errors="replace"), "utf-8")
            yield from assets_of(frame)
            yield from further_assets_of(frame, reads_frames=False)


def pages_named_in(tree: Document) -> Iterator[Link]:
    """Pages that are fetched with no click: the canonical one, translations, and those loaded ahead."""
    for element in tree.select("link[href], meta[property='og:url' i]"):
        is_link = element.tag == "link"
        if (not is_link or _rels(element) & _PAGE_RELS) and (
            url := element.attr("href" if is_link else "content")
        ):
            yield Link(url, "", OTHER_ASSET)


def _sources(element: Element) -> Iterator[str | None]:
    tag, attr = element.tag, element.attr
    kind = (attr("type") or "").partition(";")[0].strip().lower()
    yield from urls_in_css(attr("style") or "")
    if element.namespace.value == "svg":
        if tag in _SVG_LOADERS:
            yield attr("href") or attr("xlink:href")
        for paint in filter(None, map(attr, _SVG_PAINTS)):
            yield from urls_in_css(paint)
    if tag == "link":
        if _rels(element) & _FURTHER_RELS or attr("itemprop") in _SCHEMA_IMAGES:
            yield attr("href")
        if "preload" in _rels(element):
            yield from _srcset(attr("imagesrcset"))
    elif tag == "meta":
        names = f"{attr('property') or ''} {attr('name') or ''}".lower().split()
        # "none" is how a page declines msapplication-config.
        if (any(map(_PREVIEW, names)) or attr("itemprop") in _SCHEMA_IMAGES) and attr("content") != "none":
            yield attr("content")
    elif tag == "style" and kind in ("", "text/css"):
        yield from urls_in_css(element.text)
    elif tag == "script" and kind == "application/ld+json":
        yield from _json_ld_images(element.text)
    elif tag == "input" and kind == "image":
        yield attr("src")
    elif tag in _WITH_BACKGROUND:
        yield attr("background")


def _json_ld_images(text: str) -> Iterator[str]:
    try:
        stack: list[tuple[Any, bool]] = [(json.loads(text, strict=False), False)]
    except (ValueError, RecursionError):
        return
    while stack:
        value, is_image = stack.pop()
        if isinstance(value, list):
            stack += [(each, is_image) for each in value]
        elif isinstance(value, dict):
            is_image = is_image or value.get("@type") == "ImageObject"
            # A context maps these names to the vocabulary's own URLs.
            stack += [
                (each, key in _SCHEMA_IMAGES or (is_image and key == "url"))
                for key, each in value.items()
                if key != "@context"
            ]
        elif is_image and isinstance(value, str):
            yield value


def _rels(element: Element) -> set[str]:
    return set((element.attr("rel") or "").lower().split())


def _srcset(value: str | None) -> list[str]:
    return [url.rstrip(",") for url in _CANDIDATES(value or "")]
