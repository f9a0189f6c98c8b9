"""`--links local`: once a folder is written, its files link each other."""

from __future__ import annotations

import os
import posixpath
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from skitter._analysis.heading_links import HeadingLinks
from skitter._extract.markdown_links import MarkdownLink, replace_definitions, replace_links
from skitter._io.outputs.folder import page_path
from skitter._io.outputs.registry import ChosenOutput
from skitter._io.outputs.relinking import has_local_links, linked_files, relink
from skitter._io.outputs.saved_files import saved_names
from skitter._model.urls import resolve
from skitter._store.reader import Reader

_MOST_HOPS = 50
_IN_URL = "%/:?#@!$&'*+,;=~"


def settle_links(reader: Reader, chosen: ChosenOutput, links: str | None, files: ChosenOutput | None) -> None:
    """Gives a folder the links that this command asks for. If it does not say, local links stay local."""
    if not chosen.is_folder:
        return
    root = Path(chosen.label)
    if not (links == "local" or (links is None and has_local_links(root))):
        relink(root, None)
        return
    saved = os.path.relpath(Path(files.label).resolve(), root.resolve()) if files else linked_files(root)
    with (
        saved_names(root / saved if saved else None) as name_of,
        closing(HeadingLinks(reader, root)) as headings,
    ):
        routes = reader.facts().settings.get("render", "never") != "never"

        @lru_cache(maxsize=50_000)
        def file_for(url: str, is_image: bool) -> tuple[str, str] | None:
            """Its path from the folder and, unless it is a saved file, its page's URL."""
            url = _end_of(reader, url)
            page, name = page_path(url), name_of(url)
            has_page = not is_image and (root / page).is_file()
            # Saved Markdown has the site's links, and its page has local ones.
            if saved and name and not (has_page and name.endswith((".md", ".markdown"))):
                return posixpath.normpath(f"{saved}/{name}"), ""
            return (page, url) if has_page else None

        def rewrite(page_url: str, markdown: str) -> tuple[str, set[str]]:
            folder, targets = root / posixpath.dirname(page_path(page_url)), set()

            def address(written: str, is_image: bool = False) -> str | None:
                url = resolve(page_url, written, routes)
                if url is None or written.startswith("#"):
                    return None
                fragment = "" if "#" in url else written.partition("#")[2]
                if found := file_for(url, is_image):
                    target, source = found
                    targets.add(target)
                    url = quote(os.path.relpath(root / target, folder), safe="/+")
                    if source and fragment:
                        fragment = headings.fragment(source, fragment)
                elif "://" in written:
                    return None
                return quote(f"{url}#{fragment}" if fragment else url, _IN_URL)

            def replace(link: MarkdownLink) -> str | None:
                url = address(link.url, link.is_image)
                return url and f"{'!' * link.is_image}[{link.text}]({url})"

            markdown = replace_definitions(markdown, page_url, address)
            return replace_links(markdown, page_url, replace), targets

        relink(root, rewrite, saved)


def _end_of(reader: Reader, url: str) -> str:
    """The URL as the crawl spells it, after any redirects."""
    for _ in range(_MOST_HOPS):
        row = reader.find([url]).get(url)
        if row is None:
            break
        if not (row.location and (row.outcome == "redirected" or row.reason == "mirror")):
            return row.url
        url = row.location
    return url
