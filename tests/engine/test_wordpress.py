"""A real WordPress, crawled with default flags."""

import re
from collections import Counter
from contextlib import closing

import pytest

from support.command import rows, skitter
from support.wordpress import WordPress


@pytest.fixture(scope="module")
def running():
    with closing(WordPress()) as site:
        site.start()
        yield site


@pytest.fixture
def blog(running):
    running.make_public()
    running.forget_requests()
    return running


def posts_in(blog, done):
    return Counter(row["url"] for row in rows(done) if row["url"] in blog.posts)


@pytest.mark.parametrize("flags", [[], ["--ignore-robots"]], ids=str)
def test_every_post_once(blog, flags):
    done = skitter("crawl", blog.url, "--delay", 0, *flags)
    assert posts_in(blog, done) == Counter(blog.posts)
    assert max(Counter(blog.paths).values()) == 1
    assert not [p for p in blog.paths if re.search(r"replytocom|(tea-\d+|comments)/feed|wp-login|wp-json", p)]


def test_a_private_blog_is_crawled_whole_though_the_session_ends(blog):
    blog.make_private(end_sessions_after=15)
    fields = "--login-field", f"log={blog.user}", "--login-field", f"pwd={blog.password}"
    done = skitter("crawl", blog.url, "--delay", 0, "--login", blog.login_url, *fields)
    assert posts_in(blog, done) == Counter(blog.posts)
    assert [path for method, path in blog.requests if method == "POST"] == ["/wp-login.php"] * 2
    assert not [path for path in blog.paths if "action=logout" in path]
    assert not [row["url"] for row in rows(done) if "/wp-" in row["url"]]
