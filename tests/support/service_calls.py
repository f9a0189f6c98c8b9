"""The service's scrape, map and jobs on a real shared engine, without the HTTP in front of them."""

import asyncio
import json
import threading
import uuid
from contextlib import closing

from firecrawl.v2.types import Document, LinkResult
from firecrawl.v2.utils.normalize import normalize_document_input

from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._job.opening import Mode
from skitter._job.run import Run
from skitter._model.secrets import Secrets
from skitter._service import options, scraping
from skitter._service.work import Workspace
from skitter._settings.settings import Settings, layered


def parsed(encoded):
    """The document, once the real client has accepted it."""
    document = json.loads(encoded)
    model = Document(**normalize_document_input(json.loads(encoded)))
    assert model.metadata.source_url == document["metadata"]["sourceURL"] and "url" not in document
    return document


class Calls:
    def __init__(self, data, **flags):
        self.data = data
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        defaults = {"allow_private": True, "delay": 0, "processes": 1, "key_file": str(data / "key")}

        async def start():
            return SharedEngine(Settings(**defaults | flags), Secrets())

        self.engine = self.wait(start())

    def begin(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def wait(self, work):
        return self.begin(work).result(50)

    def workspace(self, id=None):
        return Workspace(
            id or str(uuid.uuid4()), str(self.data), str(self.data / "files"), "http://localhost/files"
        )

    def scrape(self, url, id=None, **fields):
        return parsed(
            self.wait(scraping.scrape({"url": url, **fields}, self.engine, self.workspace(id), Stats()))
        )

    def mapping(self, url, **fields):
        return scraping.map_site({"url": url, **fields}, self.engine, Stats())

    def map(self, url, **fields):
        links, _ = self.wait(self.mapping(url, **fields))
        assert [LinkResult(**link).model_dump(exclude_none=True) for link in links] == links
        return links

    def crawl(self, url, flags=None, **fields):
        return self.run(options.crawl_work({"url": url, **fields}, self._server(flags), self.workspace()))

    def batch(self, urls, flags=None, **fields):
        return self.run(options.batch_work({"urls": urls, **fields}, self._server(flags), self.workspace()))

    def run(self, work, state=None):
        """The documents. `reasons` then says why other URLs gave none."""
        with closing(
            Run(Mode.CRAWL, work.seeds, layered(work.settings, Settings(state=state)), self.engine)
        ) as run:
            run.start()
            run.ended.wait()
            if run.error:
                raise run.error
            with closing(run.connect()) as db:
                self.reasons = dict(
                    db.query("SELECT url, reason FROM urls WHERE reason IS NOT NULL AND purpose = 'page'")
                )
                return [parsed(item) for (item,) in db.query("SELECT item FROM items ORDER BY seq")]

    def close(self):
        self.wait(self.engine.close())
        self.wait(self.loop.shutdown_default_executor())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    def _server(self, flags):
        return layered(self.engine.settings, Settings(**flags or {}))


def sitemap(*urls, index=False):
    root, entry = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    listed = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</{root}>'
    )
