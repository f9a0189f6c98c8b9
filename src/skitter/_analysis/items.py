"""Running selectors on stored pages."""

from __future__ import annotations

from collections.abc import Iterator

from skitter._extract.html import HTML, tree_of
from skitter._extract.links import Outline
from skitter._extract.parser import scraper_for
from skitter._extract.user_code import encode_item
from skitter._model.packing import decompress
from skitter._settings.settings import Settings
from skitter._store.reader import Reader


def scrape_stored(reader: Reader, settings: Settings) -> Iterator[tuple[int, list[bytes], list[str]]]:
    """For each stored HTML page: its URL's id, its items, and the selectors that matched."""
    scraper = scraper_for(settings)
    if scraper is None:
        return
    for row in reader.pages({"body"}):
        if row.content_type == HTML and row.body is not None:
            tree = tree_of(decompress(row.body), row.charset)[0]
            items, matched = scraper.scrape(tree, Outline(tree, row.url).base)
            yield row.url_id, [encode_item(row.url, item) for item in items], list(matched)


def never_matched(settings: Settings, matched: set[str]) -> list[str]:
    """A note for each selector that no page matched. When --each did not, the others never ran."""
    if settings.each and "--each" not in matched:
        return [f"--each {settings.each} matched nothing on any page"]
    entries = (entry for entry in settings.select if entry.partition("=")[0] not in matched)
    return [f"--select {entry} matched nothing on any page" for entry in entries]
