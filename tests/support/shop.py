"""A shop whose products a test moves and edits, and what a refresh should then say."""

import hashlib
import json
from html import escape

from support.web import Reply

SELECTORS = {"each": ".product", "select": {"sku": "::attr(data-sku)", "price": ".price::attr(data-amount)"}}
FLAGS = ["--each", ".product", *(f"--select={name}={query}" for name, query in SELECTORS["select"].items())]


class Shop:
    """`pages` holds each path's prices by SKU. Neither is in the text, so a page's Markdown never changes."""

    def __init__(self, web, pages, etags=True):
        self.web, self.url, self.pages = web, web.url, pages
        # Paths that answer with this reply in place of their page, or only after so many seconds.
        self.faults, self.waits = {}, {}
        self.classes = {"product": "product", "price": "price"}
        self._etags = etags
        web.fallback = self._answer

    def move(self, sku, source, target):
        self.pages[target][sku] = self.pages[source].pop(sku)

    def _answer(self, seen):
        if seen.path in self.faults:
            return self.faults[seen.path]
        if seen.path != "/" and seen.path not in self.pages:
            return Reply(404)
        product, price = self.classes["product"], self.classes["price"]
        cards = [
            f'<div class="{product}" data-sku="{escape(sku)}"><i class="{price}" data-amount="{amount}"></i></div>'
            for sku, amount in [*self.pages.get(seen.path, {}).items()]
        ]
        links = [f'<a href="{path}">{path}</a>' for path in [*self.pages] if seen.path == "/"]
        body = f"<title>{seen.path}</title><p>The teas of {self.url}{seen.path}.</p>{''.join(cards + links)}"
        headers = {"ETag": f'"{hashlib.sha256(body.encode()).hexdigest()}"'} if self._etags else {}
        is_same = self._etags and seen.headers.get("If-None-Match") == headers["ETag"]
        return Reply(304 if is_same else 200, headers, body, self.waits.get(seen.path, 0.0))


def told(rows):
    """Each change as (change, key, price before, price after), sorted."""

    def price(item):
        item = json.loads(item) if isinstance(item, str) and item else item
        return int(item["price"]) if item else None

    return sorted(((r["change"], r["key"], price(r["before"]), price(r["after"])) for r in rows), key=repr)


def expected(before, after):
    """As `told`, from two mappings of SKU to price."""
    return sorted(
        (
            ("new" if sku not in before else "gone" if sku not in after else "changed", sku, old, new)
            for sku in before | after
            if (old := before.get(sku)) != (new := after.get(sku))
        ),
        key=repr,
    )
