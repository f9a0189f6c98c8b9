"""An HTML page's content as a request shapes it. This runs in a parser process."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from skitter._model.text import storable

if TYPE_CHECKING:
    from turbohtml import Document, Element

    from skitter._service.fields import AttributeSelector

SELECTOR_SECONDS = 2.0
# These have their own line, or their place in a table or a list.
_PLACED = frozenset(
    {"html", "body", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "tfoot", "caption"}
)
_UNWANTED_ATTRIBUTES = ("on", "style", "srcset", "srcdoc", "formaction")


class Extraction(NamedTuple):
    whole_page: bool = False
    # Lists of CSS selectors.
    keep: str = ""
    drop: str = ""
    keeps_inline_images: bool = False


class Shaped(NamedTuple):
    markdown: str = ""
    html: str = ""


def check_selector(selector: str) -> None:
    """Raises ValueError."""
    from turbohtml import Element

    Element("p").select(selector)


def shape(tree: Document, base: str, how: Extraction, wants_html: bool) -> Shaped | None:
    """Consumes the tree. None if nothing in it is to be kept."""
    from skitter._extract.content import find_content
    from skitter._extract.content.render import render

    if (how.keep or how.drop) and not _narrow(tree, how):
        return None
    body = tree.find("body")
    if body is None:
        return Shaped()
    inline = _InlineImages(body) if how.keeps_inline_images else None
    # What a selector asks for is content, even if it looks like a menu.
    root, has_embeds = find_content(tree, body, base, how.whole_page or bool(how.keep))
    html = _as_html(deepcopy(root), base) if wants_html else ""
    markdown = render(root, base, text=False, has_embeds=has_embeds).markdown
    return Shaped(*(storable(inline.restore(text) if inline else text) for text in (markdown, html)))


def images_of(tree: Document, base: str, keeps_inline: bool) -> list[str]:
    from skitter._extract.content.media import choose_source
    from skitter._extract.head import web_url

    found = []
    for image in tree.iter_elements(("img", "video")):
        if image.tag == "img":
            choose_source(image)
        if source := (image.attr("src" if image.tag == "img" else "poster") or "").strip():
            found.append(source if keeps_inline and _is_inline(source) else web_url(base, source))
    return list(dict.fromkeys(filter(None, found)))


def attributes_of(tree: Document, selectors: Sequence[AttributeSelector]) -> list[list[str]]:
    """The values for each selector, as they are written."""
    with _time_limit():
        return [
            [
                value
                for element in tree.select(each.selector)
                if (value := element.attr(each.attribute.lower())) is not None
            ]
            for each in selectors
        ]


@contextmanager
def _time_limit() -> Iterator[None]:
    """Bring forward the alarm of --parse-timeout, so that a caller's selector cannot hold a shared parser for long."""
    left = signal.getitimer(signal.ITIMER_REAL)[0]
    signal.setitimer(signal.ITIMER_REAL, min(left, SELECTOR_SECONDS))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, left)


def _narrow(tree: Document, how: Extraction) -> bool:
    from turbohtml import Element

    # Both are matched first, since taking elements out changes what a selector matches.
    with _time_limit():
        kept, dropped = (tree.select(selectors) if selectors else [] for selectors in (how.keep, how.drop))
        if kept:
            tree.prune(how.keep)
    matched = set(kept)
    for element in [each for each in kept if each.tag not in _PLACED and matched.isdisjoint(each.ancestors)]:
        # Otherwise neighbours run together, now that the text between them is gone.
        element.wrap(Element("div"))
    for element in dropped:
        element.extract()
    return bool(kept or not how.keep)


def _as_html(root: Element, base: str) -> str:
    from skitter._extract.content.inline import INLINE_TAGS, prepare_inline

    prepare_inline(list(root.iter_elements(tuple(INLINE_TAGS))), base)
    for element in root.iter_elements(include_self=True):
        for name in [name for name in element.attrs if name.startswith(_UNWANTED_ATTRIBUTES)]:
            del element.attrs[name]
        if element.tag != "a":
            element.attrs.pop("href", None)
    return (root.inner_html if root.tag == "body" else root.html).strip()


def _is_inline(source: str) -> bool:
    return source[:11].lower() == "data:image/"


class _InlineImages:
    """The extractor drops `data:` images, so each passes through it under a URL that no page can guess."""

    def __init__(self, body: Element) -> None:
        from skitter._extract.content.media import choose_source

        self._prefix = f"https://{os.urandom(8).hex()}.invalid/"
        self._sources: list[str] = []
        for image in body.iter_elements("img"):
            choose_source(image)
            if _is_inline(source := (image.attr("src") or "").strip()):
                image.attrs["src"] = f"{self._prefix}{len(self._sources)}"
                self._sources.append(quote(source, safe=":/;,=+%", errors="replace"))

    def restore(self, text: str) -> str:
        return re.sub(re.escape(self._prefix) + r"(\d+)", lambda match: self._sources[int(match[1])], text)
