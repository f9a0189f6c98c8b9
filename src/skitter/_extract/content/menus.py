"""A site's own menus, which are a third of a page's elements, taken out before anything else reads them."""

from __future__ import annotations

from itertools import islice

from turbohtml import Element

_MENUS = ("nav", "footer")
_CONTENT = ("h1", "main", "article", "pre", "table", "template")
_WITHIN_CONTENT = "main,article,blockquote,figure,[class*=tab]:is(nav)"
_TABS = "[role=tab],[data-toggle=tab],[data-bs-toggle=tab]"


def drop_menus(body: Element) -> None:
    """Only where there is no doubt. An unclosed <nav> takes in the page, and an index may be nothing else."""
    menus = list(body.iter_elements(_MENUS))
    if not menus:
        return
    paragraphs = [p for p in islice(body.iter_elements("p"), 30) if not p.closest("nav,footer")]
    if len(paragraphs) < 3:
        return
    for menu in menus:
        is_doubtful = menu.closest(_WITHIN_CONTENT) or next(menu.iter_elements(_CONTENT), None)
        if not is_doubtful and not any(islice(menu.iter_elements("p"), 3, 4)) and not menu.select_one(_TABS):
            menu.extract()
