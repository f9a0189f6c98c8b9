import random

import pytest

import skitter
from support.crawls import QUICK, STATE
from support.web import Reply

POSTS = {"/2030/01/tea/": "Green tea", "/?p=7": "Кофе", "/2030/02/cocoa/": "Cocoa"}


def paragraphs(seed, count=4):
    rng = random.Random(seed)
    return "".join(
        f"<p>{' '.join(f'word{rng.randrange(5000)}' for _ in range(40))}.</p>" for _ in range(count)
    )


def serve(web, path, title, main, head=""):
    menu = '<nav><a href="/">Blog</a> <a href="/rubrik/">News</a></nav>'
    web.replies(
        path, Reply(body=f"<meta charset=utf-8><title>{title}</title>{head}{menu}<main>{main}</main>")
    )


def quoted(path, count=4):
    return f'<article><h2><a href="{path}">{POSTS[path]}</a></h2>{paragraphs(path, count)}</article>'


def unique(web, paths, **options):
    seeds = [path if "//" in path else web.origin + path for path in paths]
    skitter.crawl(seeds, host_concurrency=1, **QUICK | options).run()
    with skitter.open(STATE) as stored:
        return {page.url.removeprefix(web.origin) for page in stored.pages(unique=True)}


@pytest.fixture
def blog(web):
    for path, title in POSTS.items():
        serve(web, path, f"{title} | Blog", f"<article><h1>{title}</h1>{paragraphs(path)}</article>")
    return web


@pytest.mark.parametrize("fields", [(), "url"])
@pytest.mark.parametrize("step", [1, -1])
def test_articles_stay_and_the_listings_that_quote_them_go(blog, step, fields):
    tea, coffee, cocoa = POSTS
    listings = {
        "/": POSTS,
        "/rubrik/": [coffee],
        "/tag/hot/": [tea, cocoa],
        "/2030/01/": [tea],
        "/?cat=2": [tea],
    }
    for path, posts in listings.items():
        serve(blog, path, "Blog", "".join(map(quoted, posts)))
    assert unique(blog, [*listings, *POSTS][::step], fields=fields) == set(POSTS)
    with skitter.open(STATE) as stored:
        assert {row["duplicate_of"].removeprefix(blog.origin) for row in stored.duplicates()} <= set(POSTS)


def test_a_home_page_with_one_post_goes(blog):
    serve(blog, "/", "Blog", quoted("/?p=7"))
    assert unique(blog, ["/"]) == {"/?p=7"}


@pytest.mark.parametrize("heading", ["<h2>Green tea</h2>", ""])
def test_a_listing_with_a_title_of_its_own_and_only_a_link_to_read_on_goes(blog, heading):
    tea = "/2030/01/tea/"
    more = f"<p><a href='{tea}#more'>Weiterlesen</a> in unserem Archiv.</p>"
    serve(blog, "/rubrik/", "Neues", f"<h1>Neues</h1>{heading}{paragraphs(tea)}{more}")
    assert unique(blog, ["/rubrik/", tea], depth=1) == {tea}


def test_an_article_that_links_to_its_reprint_stays(web):
    serve(
        web,
        "/tea",
        "Tea",
        f"<h1>Tea</h1>{paragraphs(1)}<p>Also in <a href=/press/2030/tea>the press</a>.</p>",
    )
    serve(web, "/press/2030/tea", "Tea | Press", f"<h1>Tea</h1>{paragraphs(1)}")
    assert unique(web, ["/tea"]) == {"/tea"}


def test_teasers_and_a_page_with_its_own_words_stay(blog):
    serve(blog, "/", "Blog", "".join(quoted(path, 1) for path in POSTS))
    serve(blog, "/rubrik/", "Review", f"<h1>Review</h1>{paragraphs('own', 8)}{quoted('/?p=7')}")
    assert unique(blog, ["/"]) == {"/", "/rubrik/", *POSTS}


@pytest.mark.parametrize("step", [1, -1])
def test_views_variants_and_a_mirror_s_copies_go(web, step):
    views = [
        "/print/tea",
        "/teas/green?print=1",
        "/teas/green?share=x",
        "/teas/green/amp/",
        "/teas/green?a=1",
    ]
    for path in [*views, "/teas/green"]:
        serve(web, path, "Tea", f"<h1>Tea</h1>{paragraphs(1)}")
    urls = [
        f"http://{name}:{web.port}{path}"
        for name in ("mirror.a.test", "www.longer-name.test")
        for path in [*views, "/teas/green"]
    ]
    assert unique(web, urls[::step], resolve="*:*:127.0.0.1", depth=0, merge_mirrors=False) == {urls[-1]}
