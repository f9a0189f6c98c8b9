"""Quick crawls through the API, and servers that misbehave below the level of HTTP."""

import time
from types import SimpleNamespace

import skitter
from support.command import fates
from support.web import Reply, html, is_routine

STATE = "crawl.skitter"
QUICK = {"state": STATE, "delay": 0, "retry_delay": "10ms", "processes": 1}


def crawl(seeds, **settings):
    """Crawl to the end. `pages` and `fates` are by URL."""
    run = skitter.crawl(seeds, **QUICK | settings)
    pages = list(run)
    by_url = {page.url: page for page in pages}
    assert len(by_url) == len(pages)
    return SimpleNamespace(pages=by_url, fates=fates(STATE), summary=run.summary)


def catch_all(links_of):
    """A fallback that answers every path with a page that links `links_of(path)`."""

    def answer(seen):
        if is_routine(seen.path):
            return Reply(404)
        return Reply(200, {}, html(seen.path, links_of(seen.path)))

    return answer


def sends(data):
    """A handler that writes these bytes and hangs up."""
    return lambda seen: seen.socket.sendall(data)


def drips(start, piece=b"x", every=0.05):
    """A handler that writes `start`, and then `piece` until the crawler hangs up."""

    def answer(seen):
        seen.socket.sendall(start)
        while True:
            seen.socket.sendall(piece)
            time.sleep(every)

    return answer
