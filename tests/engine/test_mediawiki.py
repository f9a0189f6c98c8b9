"""A real MediaWiki, crawled with default flags."""

import re
from collections import Counter
from contextlib import closing

import pytest

from support.command import rows, skitter
from support.mediawiki import MediaWiki


@pytest.mark.parametrize(("language", "short_urls"), [("en", True), ("ru", False)])
def test_every_article_once_and_few_other_requests(language, short_urls):
    with closing(MediaWiki(language, short_urls)) as wiki:
        wiki.start()
        urls = [row["url"] for row in rows(skitter("crawl", wiki.url, "--delay", 0, code=None))]
        assert Counter(url for url in urls if url in wiki.articles) == Counter(wiki.articles)
        assert len(wiki.paths) <= 2 * len(urls)
        assert not [path for path in wiki.paths if re.search("action=|oldid=|Special:|printable=", path)]
