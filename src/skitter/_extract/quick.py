"""Whether a crawl's pages can be read by the compiled scanner, with no tree."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from skitter._model.compiled import is_compiled
from skitter._model.fields import CONTENT_FIELDS
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from skitter._extract.quick_parser import QuickParser


def quick_parser(settings: Settings, fields: Collection[str], checks_links: bool) -> QuickParser | None:
    """None if nothing is compiled, or if the crawl needs a tree of every page. The arguments are `Parser`'s."""
    if not is_compiled() or not CONTENT_FIELDS.isdisjoint(fields):
        return None
    # Only a parser process can tell whether the user's own code loads.
    if settings.select or settings.each or settings.parse or settings.extractor or settings.render != "never":
        return None
    if settings.require or settings.page_type or settings.next:
        return None
    from skitter._extract.extractors import is_plugin_installed
    from skitter._extract.link_sorter import wants_details
    from skitter._extract.quick_parser import QuickParser
    from skitter._extract.sniff import HTML

    if wants_details(settings, "links" in fields, checks_links) or is_plugin_installed(HTML):
        return None
    return QuickParser(settings)
