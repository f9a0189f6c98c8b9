import json

import skitter as library
from support.command import skitter
from support.web import Reply


def test_a_sitemap_that_is_only_guessed_at_is_not_counted_as_queued(web):
    web.page("/", ["/a"])
    web.page("/a")
    web.replies("/sitemap.xml", Reply(200, wait=120))
    crawl = library.crawl(web.url, delay=0, state="a.skitter")
    for page in crawl:
        if page.url.endswith("/a"):
            break
    status = json.loads(skitter("status", "--json").stdout)
    assert (status["pages"], status["queued"], status["complete"]) == (2, 0, False)
