"""The field `metadata`: a page's author and dates, its OpenGraph and its JSON-LD."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from skitter._extract.dates import moment_of
from skitter._extract.head import first_line, meta_tags, read_head, web_url
from skitter._extract.json_ld import listed, read_json_ld, things_in
from skitter._extract.published import date_published
from skitter._model.text import storable

if TYPE_CHECKING:
    from turbohtml import Document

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
    "article:published",
    "og:published_time",
    "parsely-pub-date",
    "sailthru.date",
    "publishdate",
    "publish-date",
    "publish_date",
    "published",
    "published-date",
    "published_time",
    "pubdate",
    "date",
)
_MODIFIED = ("article:modified_time", "datemodified", "og:updated_time", "dcterms.modified", "last-modified")
_OPENGRAPH_URLS = {"url", "image", "image:url", "image:secure_url", "audio", "video", "video:url"}


def read_metadata(tree: Document, base_url: str) -> dict[str, Any]:
    """`author`, `published` and `modified` (ISO 8601) or None, `opengraph` (a dict), `json_ld` (a list)."""
    tags = meta_tags(tree)
    json_ld = read_json_ld(tree)
    things = list(things_in(json_ld))
    month_first = read_head(tree, base_url).language in (None, "en", "en-US")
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
        "published": date_published(tree, base_url, _first_moment(published, month_first), month_first),
        "modified": _first_moment(modified, month_first),
        "opengraph": _opengraph(tags, base_url),
        "json_ld": json_ld,
    }


def declared_dates(
    tree: Document, tags: dict[str, str], language: str | None
) -> tuple[str | None, str | None]:
    """Published and modified, by JSON-LD and <meta> alone. To look for them in the text costs far more."""
    things, month_first = list(things_in(read_json_ld(tree))), language in (None, "en", "en-US")
    published, modified = (
        _first_moment(
            filter(None, [*(thing.get(key) for thing in things), *map(tags.get, names)]), month_first
        )
        for key, names in (("datePublished", _PUBLISHED), ("dateModified", _MODIFIED))
    )
    return published, modified


def _first_moment(values: Iterable[Any], month_first: bool) -> str | None:
    return first_line(moment_of(value, month_first) for value in values)


def _opengraph(tags: dict[str, str], base_url: str) -> dict[str, str]:
    found = {}
    for name, content in tags.items():
        if name.startswith("og:"):
            key = storable(name[3:])
            if value := web_url(base_url, content) if key in _OPENGRAPH_URLS else first_line([content]):
                found[key] = value
    return found


def _author(tree: Document, tags: dict[str, str], things: list[dict[str, Any]]) -> str | None:
    names_by_id = {str(thing["@id"]): thing.get("name") for thing in things if "@id" in thing}

    def name(author: Any) -> str | None:
        if isinstance(author, dict):
            author = author.get("name") or names_by_id.get(str(author.get("@id")))
        return author if isinstance(author, str) and not author.startswith(("http:", "https:")) else None

    return first_line(
        [
            *(", ".join(filter(None, map(name, listed(thing.get("author"))))) for thing in things),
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
