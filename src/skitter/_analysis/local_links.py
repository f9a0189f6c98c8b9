"""`--links local`: once a folder is written, its files link each other."""

from __future__ import annotations

import os
import posixpath
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from skitter._extract.markdown_links import MarkdownLink, replace_links
from skitter._io.outputs.folder import page_path
from skitter._io.outputs.registry import Chosen
from skitter._io.outputs.relinking import relink
from skitter._io.outputs.saved_files import saved_names
from skitter._model.urls import resolve
from skitter._store.reader import Reader

_MOST_HOPS = 50
_IN_URL = "%/:?#@!$&'*+,;=~"


def settle_links(reader: Reader, chosen: Chosen, links: str, files: Chosen | None) -> None:
    """Gives a folder the links that this command asks for, whichever an earlier one left."""
    if not chosen.is_folder:
        return
    root = Path(chosen.label)
    if links != "local":
        relink(root, None)
        return
    saved = Path(files.label) if files else None
    with saved_names(saved) as name_of:

        def saved_at(url: str) -> str | None:
            name = name_of(url)
            return os.path.relpath(saved.resolve() / name, root.resolve()) if saved and name else None

        routes = reader.facts().settings.get("render", "never") != "never"

        @lru_cache(maxsize=50_000)
        def file_for(url: str, is_image: bool) -> str | None:
            url = _end_of(reader, url)
            page = page_path(url)
            return saved_at(url) or (page if not is_image and (root / page).is_file() else None)

        def rewrite(page_url: str, markdown: str) -> tuple[str, set[str]]:
            folder, targets = root / posixpath.dirname(page_path(page_url)), set()

            def replace(link: MarkdownLink) -> str | None:
                url = resolve(page_url, link.url, routes)
                if url is None:
                    return None
                fragment = "" if "#" in url else "".join(link.url.partition("#")[1:])
                if target := file_for(url, link.is_image):
                    targets.add(target)
                    url = quote(os.path.relpath(root / target, folder), safe="/+")
                elif "://" in link.url:
                    return None
                return f"{'!' * link.is_image}[{link.text}]({quote(url + fragment, _IN_URL)})"

            return replace_links(markdown, page_url, replace), targets

        relink(root, rewrite)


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
