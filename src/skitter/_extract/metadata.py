"""What a page says about itself: meta tags, OpenGraph and JSON-LD."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from skitter._extract.content.addresses import absolute
from skitter._model.text import storable

if TYPE_CHECKING:
    from turbohtml import Document

LONGEST_VALUE = 2000
DEEPEST_JSON = 32

_DESCRIPTION = ("description", "og:description", "twitter:description", "dc.description")
_LANGUAGE = ("content-language", "og:locale", "dc.language", "language")
_AUTHOR = ("author", "article:author", "citation_author", "dc.creator", "dcterms.creator")
_PUBLISHED = (
    "article:published_time",
    "datepublished",
    "citation_publication_date",
    "citation_date",
    "dcterms.issued",
    "dc.date.issued",
    "dcterms.created",
    "dc.date",
    "pubdate",
    "date",
)
_MODIFIED = ("article:modified_time", "datemodified", "og:updated_time", "dcterms.modified", "last-modified")
_OPENGRAPH_URLS = {"url", "image", "image:url", "image:secure_url", "audio", "video", "video:url"}
# Their authors and dates are not the page's.
_ASIDES = {"Comment", "Review", "Answer", "WebSite", "ImageObject"}
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,4}(?![\w-])")
_DAY = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)")
_JSON_WRAPPER = re.compile(r"\A(?:\s|/[/*]|\*/|<!\[CDATA\[|<!--)+")


class Head(NamedTuple):
    description: str | None
    language: str | None
    canonical: str | None


def read_head(tree: Document, base_url: str) -> Head:
    """The description, the declared language (a BCP 47 tag) and the absolute canonical URL."""
    tags = _meta_tags(tree)
    declared = [tree.root.attr("lang"), tree.root.attr("xml:lang")] if tree.root else []
    link = tree.select_one("link[rel~=canonical i][href]")
    href = (link.attr("href") or "").strip() if link else ""
    canonical = absolute(base_url, href) if href else None
    return Head(
        description=_first(map(tags.get, _DESCRIPTION)),
        language=_first(map(_language, [*declared, *map(tags.get, _LANGUAGE)])),
        canonical=canonical if canonical and canonical.startswith("http") else None,
    )


def read_metadata(tree: Document, base_url: str) -> dict[str, Any]:
    """`author`, `published` and `modified` (ISO 8601) or None, `opengraph` (a dict), `json_ld` (a list)."""
    tags = _meta_tags(tree)
    json_ld = list(_json_ld(tree))
    things = list(_things(json_ld))
    published = [
        *(thing.get("datePublished") for thing in things),
        *map(tags.get, _PUBLISHED),
        _marked(tree, "[itemprop~=datePublished], time[pubdate], time.published, .dt-published"),
        _marked(tree, "article time[datetime]") if len(tree.select("article")) == 1 else None,
    ]
    modified = [
        *(thing.get("dateModified") for thing in things),
        *map(tags.get, _MODIFIED),
        _marked(tree, "[itemprop~=dateModified], time.updated, .dt-updated"),
    ]
    return {
        "author": _author(tree, tags, things),
        "published": _first(map(_moment, published)),
        "modified": _first(map(_moment, modified)),
        "opengraph": _opengraph(tags, base_url),
        "json_ld": json_ld,
    }


def _first(values: Iterable[str | None]) -> str | None:
    """The first value that is not blank, on one line."""
    lines = (" ".join(value[:LONGEST_VALUE].split()) for value in values if value)
    return next(map(storable, filter(None, lines)), None)


def _meta_tags(tree: Document) -> dict[str, str]:
    tags: dict[str, str] = {}
    for meta in tree.iter_elements("meta"):
        content = meta.attr("content")
        if content and not content.isspace():
            for attribute in ("name", "property", "http-equiv", "itemprop"):
                # Microdata in the body describes a product or a comment, not the page.
                if (name := meta.attr(attribute)) and (attribute != "itemprop" or meta.matches("head > *")):
                    tags.setdefault(name.strip().lower(), content)
    return tags


def _language(value: str | None) -> str | None:
    match = _LANGUAGE_TAG.match((value or "").strip())
    if not match:
        return None
    language, *rest = re.split("[-_]", match.group().lower())
    cased = (part.upper() if len(part) == 2 else part.title() if len(part) == 4 else part for part in rest)
    return "-".join([language, *cased])


def _opengraph(tags: dict[str, str], base_url: str) -> dict[str, str]:
    found = {}
    for name, content in tags.items():
        if name.startswith("og:"):
            key = storable(name[3:])
            if value := absolute(base_url, content) if key in _OPENGRAPH_URLS else _first([content]):
                found[key] = value
    return found


def _json_ld(tree: Document) -> Iterator[Any]:
    # Lenient, since sites wrap the JSON in comments, end it with ";" and leave line breaks in strings.
    decoder = json.JSONDecoder(strict=False)
    for script in tree.select('script[type^="application/ld+json" i]'):
        try:
            value = _json_safe(decoder.raw_decode(_JSON_WRAPPER.sub("", script.text))[0], DEEPEST_JSON)
        except (ValueError, RecursionError):
            continue
        yield from (item for item in _listed(value) if isinstance(item, dict))


def _json_safe(value: Any, depth: int) -> Any:
    """`value` with nothing that a JSON or SQL writer would refuse."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [_json_safe(item, depth - 1) for item in value] if depth else None
    if isinstance(value, dict):
        return {storable(key): _json_safe(item, depth - 1) for key, item in value.items()} if depth else None
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _things(json_ld: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for item in json_ld:
        for thing in (item, *_listed(item.get("@graph")), item.get("mainEntity")):
            if isinstance(thing, dict) and _ASIDES.isdisjoint(map(str, _listed(thing.get("@type")))):
                yield thing


def _author(tree: Document, tags: dict[str, str], things: list[dict[str, Any]]) -> str | None:
    names_by_id = {str(thing["@id"]): thing.get("name") for thing in things if "@id" in thing}

    def name(author: Any) -> str | None:
        if isinstance(author, dict):
            author = author.get("name") or names_by_id.get(str(author.get("@id")))
        return author if isinstance(author, str) and not author.startswith(("http:", "https:")) else None

    return _first(
        [
            *(", ".join(filter(None, map(name, _listed(thing.get("author"))))) for thing in things),
            *(name(tags.get(key)) for key in _AUTHOR),
            _marked(tree, "[itemprop~=author] [itemprop~=name]"),
            _marked(tree, "[itemprop~=author], a[rel~=author], .author .fn, .p-author"),
        ]
    )


def _marked(tree: Document, selector: str) -> str | None:
    element = tree.select_one(selector)
    if element is None:
        return None
    return element.attr("datetime") or element.attr("content") or element.text.strip()


def _moment(value: Any) -> str | None:
    """ISO 8601, with a time only if the page gave one."""
    if not isinstance(value, str):
        return None
    value = value.strip()[:100]
    for parse in (date.fromisoformat, datetime.fromisoformat, parsedate_to_datetime, _day):
        try:
            return parse(value).isoformat()
        except (ValueError, OverflowError):
            continue
    return None


def _day(value: str) -> date:
    if match := _DAY.match(value):
        return date(*map(int, match.groups()))
    return parsedate_to_datetime(f"{value} 00:00").date()
