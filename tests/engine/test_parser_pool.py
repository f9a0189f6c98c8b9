import asyncio
import os
import signal

from skitter._engine.parser_pool import ParserPool, plan_for
from skitter._model.records import Job
from skitter._settings.settings import Settings

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def test_a_page_is_not_blamed_when_all_parsers_are_killed_at_once():
    async def story():
        settings, ready = Settings(processes=2), asyncio.Event()
        pool = ParserPool(settings, plan_for(settings, ["title"], False), ready.set)

        async def titles(count):
            pool.submit([(None, Job("http://site.test/", 200, HEAD, b"<html><title>Tea</title>"))] * count)
            found = []
            while len(found) < count:
                await ready.wait()
                ready.clear()
                found += [parsed for _, parsed in pool.finished()]
            return [parsed.document.title if parsed.document else parsed.reason for parsed in found]

        try:
            assert await titles(1) + await titles(2) == ["Tea"] * 3
            assert len(pool._processes) == 2
            for each in pool._processes:
                os.kill(each.process.pid, signal.SIGKILL)
                each.process.wait()
            assert await titles(1) == ["Tea"]
        finally:
            pool.close()

    asyncio.run(story())
