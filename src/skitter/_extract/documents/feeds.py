"""RSS and Atom. Each entry is a section of the Markdown, and a link to follow."""

from __future__ import annotations

import html
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, tostring

import turbohtml

from skitter._extract.documents.markup import escape, linked, one_line
from skitter._extract.documents.xml import parse_xml, text_of
from skitter._model.extraction import Extracted, Link, Source

# Prefixes of extensions that reuse the names of a feed's own elements.
_EXTENSIONS = ("media", "itunes", "googleplay")
_PAGING = ("next", "prev-archive")


def extract(source: Source) -> Extracted:
    root = parse_xml(source.body, source.charset)
    channel = next(root.iterfind("channel"), root)
    base = _join(source.url, root.get("xml:base", ""))
    title = _plain(_child(channel, "title"))
    description = _plain(_child(channel, "description", "subtitle"))
    markdown = [f"# {escape(title)}" if title else "", escape(description)]
    text = [title, description]
    links = []
    entries = [*root.iter("item"), *root.iter("entry")]
    for entry in entries:
        entry_base = _join(base, entry.get("xml:base", ""))
        heading = _plain(_child(entry, "title"))
        url = _join(entry_base, address) if (address := _address(entry)) else ""
        if url:
            links.append(Link(url, heading))
        if url.startswith(("http://", "https://")):
            markdown.append(f"## {linked(heading or url, url)}")
        elif heading:
            markdown.append(f"## {escape(heading)}")
        date = text_of(_child(entry, "pubDate", "published", "updated", "date"))
        content = _html(_child(entry, "encoded", "content", "description", "summary"), url or entry_base)
        markdown += [escape(date), content.to_markdown().strip()]
        text += [heading, date, content.to_text().strip()]
    for link in channel.iterfind("link"):
        if link.get("rel") in _PAGING and (href := link.get("href")):
            links.append(Link(_join(base, href), rel=link.attrib["rel"]))
    return Extracted(
        "\n\n".join(filter(None, markdown)),
        "\n".join(filter(None, text)),
        title=title or None,
        description=description or None,
        language=text_of(_child(channel, "language")) or root.get("xml:lang"),
        links=links,
        metadata={"entries": len(entries)},
    )


def _child(parent: Element, *names: str) -> Element | None:
    children = (child for name in names for child in parent.iterfind(name))
    own = (child for child in children if child.get(":prefix") not in _EXTENSIONS)
    return next((child for child in own if text_of(child) or child.find(".//img") is not None), None)


def _address(entry: Element) -> str:
    for link in entry.iterfind("link"):
        if link.get("rel", "alternate") == "alternate" and (url := link.get("href") or text_of(link)):
            return url.strip()
    guid = entry.find("guid")
    permanent = guid is not None and guid.get("isPermaLink") != "false"
    return text_of(guid) if permanent and text_of(guid).startswith(("http://", "https://")) else ""


def _join(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        return url


def _plain(element: Element | None) -> str:
    is_html = element is not None and element.get("type") == "html"
    return one_line(turbohtml.parse_fragment(text_of(element)).text) if is_html else text_of(element)


def _html(element: Element | None, base: str) -> turbohtml.Element:
    if element is None:
        return turbohtml.Element("div")
    if len(element):
        children = (tostring(child, encoding="unicode", method="html") for child in element)
        tree = turbohtml.parse_fragment(html.escape(element.text or "") + "".join(children))
    elif element.get("type", "text" if element.tag in ("content", "summary") else "html") == "text":
        tree = turbohtml.Element("div", children=[turbohtml.Text(element.text or "")])
    else:
        tree = turbohtml.parse_fragment(element.text or "")
    tree.remove("script, style")
    tree.rewrite_links(lambda url: _join(base, url))
    return tree
