"""Scrape a paged listing, such as the sample site's /teas/, into products.csv: python examples/products.py URL"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import skitter


@dataclass
class Product:
    name: str
    price: float


def products(page: skitter.Page) -> Iterator[Product | skitter.Request]:
    for card in page.css(".product"):
        yield Product(card.css("h2::text").get(""), float(card.css(".price::text").get("nan")))
    if more := page.css("a[rel=next]::attr(href)").get():
        yield skitter.Request(more)


summary = skitter.crawl(sys.argv[1], parse=products, follow=False, output="products.csv").run()
if summary.problem:
    sys.exit(summary.problem)
print(f"{summary.items} products from {summary.pages} pages are in products.csv")
