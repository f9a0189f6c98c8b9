"""Scrapy and Crawlee at their fastest: `peers.py scrapy|crawlee SEEDS_FILE OUTPUT`.

Each takes titles and links by XPath, keeps its own seen-set, stays on the page's origin, and holds
everything in memory. Neither reads robots.txt, checks certificates or stores bodies.
"""

from __future__ import annotations

import argparse
import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import urljoin

CONCURRENCY = 32


class Scraper:
    def __init__(self, seeds: list[str], output: TextIO) -> None:
        self.seeds, self.seen, self.output = seeds, set(seeds), output

    def scrape(self, url: str, status: int, root: Any) -> list[str]:
        """Write a page's record, and return its new links."""
        print(
            json.dumps({"url": url, "status": status, "title": root.findtext(".//title")}), file=self.output
        )
        origin = url[: url.index("/", len("https://")) + 1]
        hrefs = {href.partition("#")[0] for href in root.xpath("//a/@href", smart_strings=False)}
        links = {urljoin(url, href) for href in hrefs} - self.seen
        self.seen |= links
        return [link for link in links if link.startswith(origin)]


def with_scrapy(scraper: Scraper) -> None:
    import scrapy
    from scrapy.crawler import CrawlerProcess
    from scrapy.http import HtmlResponse

    class Spider(scrapy.Spider):
        name = "benchmark"

        async def start(self) -> AsyncIterator[scrapy.Request]:
            for seed in scraper.seeds:
                yield scrapy.Request(seed, dont_filter=True)

        def parse(self, response: Any) -> Iterator[scrapy.Request]:
            if isinstance(response, HtmlResponse):
                for link in scraper.scrape(response.url, response.status, response.selector.root):
                    yield scrapy.Request(link, dont_filter=True)

    process = CrawlerProcess(
        {
            "CONCURRENT_ITEMS": 1,
            "CONCURRENT_REQUESTS": CONCURRENCY,
            "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY,
            "COOKIES_ENABLED": False,
            "LOG_LEVEL": "ERROR",
            "METAREFRESH_ENABLED": False,
            "REFERER_ENABLED": False,
            # The default queue looks at every host for each request.
            "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
            "TELNETCONSOLE_ENABLED": False,
            "TWISTED_REACTOR": "twisted.internet.epollreactor.EPollReactor",
        }
    )
    process.crawl(Spider)
    process.start()


async def with_crawlee(scraper: Scraper) -> None:
    from crawlee import ConcurrencySettings
    from crawlee.configuration import Configuration
    from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
    from crawlee.http_clients import ImpitHttpClient
    from crawlee.storage_clients import MemoryStorageClient

    async def handle(context: ParselCrawlingContext) -> None:
        response = context.http_response
        if response.headers.get("content-type", "").startswith("text/html"):
            links = scraper.scrape(context.request.url, response.status_code, context.selector.root)
            if links:
                await context.add_requests(links)

    crawler = ParselCrawler(
        request_handler=handle,
        storage_client=MemoryStorageClient(),
        configuration=Configuration(log_level="ERROR"),
        http_client=ImpitHttpClient(persist_cookies_per_session=False, verify=False),
        # Fixed, since the autoscaler starts low and backs off from a busy CPU.
        concurrency_settings=ConcurrencySettings(CONCURRENCY, CONCURRENCY, desired_concurrency=CONCURRENCY),
        use_session_pool=False,
        retry_on_blocked=False,
        ignore_http_error_status_codes=[404],
    )
    await crawler.run(scraper.seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["scrapy", "crawlee"])
    parser.add_argument("seeds", type=Path)
    parser.add_argument("output")
    arguments = parser.parse_args()
    with open(arguments.output, "w") as output:
        scraper = Scraper(arguments.seeds.read_text().split(), output)
        if arguments.peer == "scrapy":
            with_scrapy(scraper)
        else:
            asyncio.run(with_crawlee(scraper))


if __name__ == "__main__":
    main()
