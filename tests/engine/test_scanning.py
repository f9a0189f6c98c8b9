"""Pages that are costly to scan cannot hold up the engine, or fill its memory."""

import asyncio
from contextlib import closing

import pytest

from skitter._engine.parser_pool import ParserPool, plan_for
from skitter._engine.scanning import Scanning
from skitter._extract.quick import quick_parser
from skitter._model.records import Job
from skitter._settings.settings import Settings
from support.needs import need_compiled

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"
PAGES = {
    "slow": "".join(f"<a href=é{number}>" for number in range(20_000)),
    "swelling": f"<base href=/{'d' * 1900}/>" + "".join(f"<a href={number}>" for number in range(4000)),
}


@pytest.mark.parametrize("kind", PAGES)
def test_what_one_turn_cannot_afford_goes_to_the_parsers(kind):
    need_compiled()

    async def story():
        settings = Settings(processes=1)
        scan = quick_parser(settings, ["title"], False).parse
        job = Job("http://site.test/", 200, HEAD, f"<!DOCTYPE html>{PAGES[kind]}".encode())
        with closing(ParserPool(settings, plan_for(settings, ["title"], False), lambda: None)) as pool:
            scanning = Scanning(scan, pool)
            scanning.submit([(None, job)] * 150)
            scanned = len(scanning.finished(has_room=True))
            assert 1 <= scanned <= 75 and scanning.backlog == 150 - scanned
            scanning.submit([(None, job)])
            assert len(scanning.finished(has_room=True)) == 1

    asyncio.run(story())
