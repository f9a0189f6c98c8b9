"""A fragment of a page as Markdown, with nothing of it dropped as clutter."""

import turbohtml

from skitter._extract.content.normalise import normalise
from skitter._extract.content.render import render


def content_of(html, head="", whole_page=False):
    page = f"<!doctype html><head>{head}</head><body>{html}"
    body = turbohtml.parse(page, positions=False, allow_declarative_shadow_roots=False).find("body")
    normalise(body, whole_page=whole_page)
    return render(body, "https://example.com/a/page", text=True)


def markdown_of(html, head=""):
    return content_of(html, head).markdown
