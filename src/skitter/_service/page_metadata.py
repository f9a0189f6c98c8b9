"""A document's `metadata`, under the protocol's names."""

from __future__ import annotations

from http.client import responses
from itertools import islice
from typing import TYPE_CHECKING, Any

from skitter._extract.head import Head, first_line, meta_tags, web_url
from skitter._extract.page import Page

if TYPE_CHECKING:
    from turbohtml import Document

_MOST_TAGS = 100
_TEXTS = {
    "keywords": "keywords",
    "robots": "robots",
    "author": "author",
    "generator": "generator",
    "viewport": "viewport",
    "og:title": "ogTitle",
    "og:description": "ogDescription",
    "og:determiner": "ogDeterminer",
    "og:locale": "ogLocale",
    "og:site_name": "ogSiteName",
    "article:tag": "articleTag",
    "article:section": "articleSection",
    "dc.date": "dcDate",
    "dc.date.created": "dcDateCreated",
    "dc.description": "dcDescription",
    "dc.subject": "dcSubject",
    "dc.type": "dcType",
    "dcterms.audience": "dcTermsAudience",
    "dcterms.created": "dcTermsCreated",
    "dcterms.keywords": "dcTermsKeywords",
    "dcterms.subject": "dcTermsSubject",
    "dcterms.type": "dcTermsType",
}
_URLS = {"og:url": "ogUrl", "og:image": "ogImage", "og:audio": "ogAudio", "og:video": "ogVideo"}
_PROPERTIES = {
    "pages": "numPages",
    "author": "author",
    "keywords": "keywords",
    "created": "publishedTime",
    "modified": "modifiedTime",
}


def of_response(source: str, url: str, status: int, content_type: str | None) -> dict[str, Any]:
    metadata = {"sourceURL": source, "url": url, "statusCode": status, "contentType": content_type}
    return _known(metadata | {"error": responses.get(status, f"Status {status}") if status >= 400 else None})


def of_html(tree: Document, head: Head, title: str | None) -> dict[str, Any]:
    from skitter._extract.metadata import declared_dates

    tags = meta_tags(tree)
    metadata = {"title": title, "description": head.description, "language": head.language}
    metadata["canonical"] = head.canonical
    metadata["publishedTime"], metadata["modifiedTime"] = declared_dates(tree, tags, head.language)
    for name, value in islice(tags.items(), _MOST_TAGS):
        if name in _URLS:
            metadata[_URLS[name]] = web_url(head.base, value)
        elif name in _TEXTS:
            metadata[_TEXTS[name]] = first_line([value])
        # Only names with a prefix pass as they are, so that no page can set `statusCode` or `error`.
        if ":" in name and len(name) < 100:
            metadata[name] = first_line([value])
    return _known(metadata)


def of_file(page: Page) -> dict[str, Any]:
    metadata = {"title": page.title, "description": page.description, "language": page.language}
    return _known(metadata | {new: page.metadata.get(old) for old, new in _PROPERTIES.items()})


def _known(metadata: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metadata.items() if value}
