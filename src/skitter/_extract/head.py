"""What a page's <meta>, <link> and <base> tags declare. Every page whose content is read passes here."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ada_url import URL, join_url

from skitter._model.text import storable
from skitter._model.urls import resolve

if TYPE_CHECKING:
    from turbohtml import Document, Element

LONGEST_VALUE = 2000
_LONGEST_URL = 2048

_DESCRIPTION = ("description", "og:description", "twitter:description", "dc.description")
_LANGUAGE = ("content-language", "og:locale", "dc.language", "language")
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,4}(?![\w-])")


class Head(NamedTuple):
    description: str | None
    language: str | None
    canonical: str | None
    base: str


def read_head(tree: Document, url: str) -> Head:
    """The description, the declared language (a BCP 47 tag), the canonical URL, and what links are relative to."""
    tags: dict[str, str] = {}
    href = base = None
    for element in tree.iter_elements(("meta", "link", "base")):
        if (tag := element.tag) == "meta":
            _add_meta(element, tags)
        elif tag == "base":
            base = element.attr("href") if base is None else base
        elif href is None and "canonical" in (element.attr("rel") or "").lower().split():
            href = element.attr("href")
    base = (base and resolve(url, base)) or url
    root = tree.root
    language = _language(root.attr("lang")) or _language(root.attr("xml:lang")) if root else None
    return Head(
        first_line(map(tags.get, _DESCRIPTION)),
        language or first_line(_language(tags.get(name)) for name in _LANGUAGE),
        web_url(base, href) if href and not href.isspace() else None,
        base,
    )


def meta_tags(tree: Document) -> dict[str, str]:
    """The first value of each, by lower-case name."""
    tags: dict[str, str] = {}
    for meta in tree.iter_elements("meta"):
        _add_meta(meta, tags)
    return tags


def first_line(values: Iterable[str | None]) -> str | None:
    """The first value that is not blank, on one line."""
    for value in values:
        if value and (line := " ".join(value[:LONGEST_VALUE].split())):
            return storable(line)
    return None


def web_url(base_url: str, reference: str) -> str | None:
    """`reference` as an absolute http(s) URL without credentials, or None."""
    if len(reference) > _LONGEST_URL:
        return None
    try:
        url = join_url(base_url, reference.strip())
    except ValueError:
        return None
    if not url.startswith(("https:", "http:")):
        return None
    if "@" not in url:
        return url
    parts = URL(url)
    parts.username = parts.password = ""
    return parts.href


def _add_meta(meta: Element, tags: dict[str, str]) -> None:
    attr = meta.attr
    content = attr("content")
    if not content or content.isspace():
        return
    for name in (attr("name"), attr("property"), attr("http-equiv")):
        if name:
            tags.setdefault(name.strip().lower(), content)
    # Microdata in the body describes a product or a comment, not the page.
    if (name := attr("itemprop")) and meta.matches("head > *"):
        tags.setdefault(name.strip().lower(), content)


def _language(value: str | None) -> str | None:
    return _language_tag(value.strip()[:50]) if value else None


@lru_cache(maxsize=256)
def _language_tag(value: str) -> str | None:
    match = _LANGUAGE_TAG.match(value)
    if not match:
        return None
    language, *rest = re.split("[-_]", match.group().lower())
    cased = (part.upper() if len(part) == 2 else part.title() if len(part) == 4 else part for part in rest)
    return "-".join([language, *cased])
