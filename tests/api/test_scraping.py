import csv
import json
from pathlib import Path
from urllib.parse import parse_qs

import pytest

import skitter
from support.command import fates, rows, start, wait_until
from support.command import skitter as command
from support.needs import need_data
from support.web import Reply, redirect

SPIDER = """
import skitter

def parse(page):
    if token := page.css("form input[name=token]::attr(value)").get():
        form = {"token": token, "password": "hunter" + "2000"}
        yield skitter.Request("/login", method="POST", data=form, context={"page": 1})
    for name in page.css(".row::text").getall():
        yield {"name": name, "page": page.context["page"]}
    if more := page.css("[data-next]::attr(data-next)").get():
        yield skitter.Request(more, context={"page": page.context["page"] + 1})
"""


def shop(web):
    cards = '<div class="product"><h2>{}</h2><a href="{}">more</a></div>'
    web.replies("/", Reply(body=cards.format("Sencha", "/2") + cards.format("=Assam", "/2")))
    web.replies("/2", Reply(body=cards.format("Oolong", "/")))


def test_selectors_to_csv(web):
    shop(web)
    selectors = ("--select", "name=h2::text", "--select", "link=a::attr(href)", "--select", "price=.price")
    done = command("crawl", web.url, "--each", ".product", *selectors, "-o", "p.csv")
    with open("p.csv", newline="") as file:
        assert [(row["name"], row["link"]) for row in csv.DictReader(file)] == [
            ("Sencha", f"{web.url}2"),
            ("'=Assam", f"{web.url}2"),
            ("Oolong", web.url),
        ]
    assert "price=.price matched nothing" in done.stderr


def test_new_selectors_on_a_stored_crawl_need_no_request(web, state):
    shop(web)
    skitter.crawl(web.url, state=state, delay=0, select={"x": "a"}, output="items.jsonl").run()
    web.log.clear()
    skitter.crawl(web.url, state=state, select={"name": "h2"}, output="items.jsonl").run()
    assert rows("items.jsonl") == [
        {"url": web.url, "name": "Sencha"},
        {"url": f"{web.url}2", "name": "Oolong"},
    ]
    assert web.log == []


def test_a_login_and_a_paged_listing_resume_after_a_kill(web):
    def log_in(seen):
        assert parse_qs(seen.body.decode()) == {"token": ["t0k"], "password": ["hunter2000"]}
        return redirect("/", 303, Set_Cookie="session=s3cr3t-session")

    def listing(seen):
        if "s3cr3t-session" not in seen.headers.get("Cookie", ""):
            return Reply(body='<form><input name="token" value="t0k"></form>')
        number = int(seen.path.partition("=")[2] or 1)
        more = f'<b data-next="/?page={number + 1}"></b>' if number < 8 else ""
        return Reply(body=f'<p class="row">tea {number}</p>{more}')

    web.handlers["/login"], web.fallback = log_in, listing
    Path("spider.py").write_text(SPIDER)
    words = (
        "crawl",
        web.url,
        "--parse",
        "spider:parse",
        "-o",
        "items.jsonl",
        "--state",
        "s",
        "--delay",
        "50ms",
    )
    process = start(*words)
    wait_until(lambda: web.seen("/?page=4"))
    process.kill()
    process.communicate()
    stored = b"".join(path.read_bytes() for path in Path().glob("s*") if path.suffix != ".py")
    assert b"hunter2000" not in stored and b"s3cr3t-session" not in stored

    command(*words)
    assert [(row["name"], row["page"]) for row in rows("items.jsonl")] == [
        (f"tea {n}", n) for n in range(1, 9)
    ]
    assert web.hits["/login"] == 1


def test_requests_carry_headers_bodies_and_priority(web, state):
    def parse(page):
        if page.depth == 0:
            yield skitter.Request("/low", priority=-1, data={"q": "green tea"})
            yield skitter.Request("/api", method="POST", json={"n": 1})
            yield skitter.Request("/api", method="POST", json={"n": 2})
            yield skitter.Request("/api", method="POST", json={"n": 2})
            yield skitter.Request("/high", priority=5, headers={"X-Kind": "tea"})
        elif page.content_type == "application/json":
            yield page.json()

    web.page("/")
    web.fallback = lambda seen: Reply(200, {"Content-Type": "application/json"}, seen.body or "{}")
    items = list(
        skitter.crawl(web.url, parse=parse, state=state, delay=0, host_concurrency=1, sitemaps=False)
    )
    assert web.paths == ["/", "/high", "/api", "/api", "/low?q=green+tea"]
    assert sorted(item["n"] for item in items if "n" in item) == [1, 2]
    assert [seen.headers["X-Kind"] for seen in web.log[2:]] == ["tea", None, None, None]
    assert [seen.method for seen in web.log[2:]] == ["GET", "POST", "POST", "GET"]


def test_a_form_is_not_sent_twice(web):
    web.page("/")
    web.replies("/order", Reply(500))
    summary = skitter.crawl(
        web.url, parse=lambda page: skitter.Request("/order", method="POST"), delay=0
    ).run()
    assert (summary.failed, web.hits["/order"]) == (1, 1)


def test_a_form_sealed_with_another_key_is_not_sent_empty(web):
    web.page("/")
    options = {
        "parse": lambda page: skitter.Request("/order", method="POST", data={"a": 1}),
        "state": "s",
        "delay": 0,
    }
    skitter.crawl(web.url, key_file="first.key", max_pages=1, **options).run()
    skitter.crawl(web.url, key_file="second.key", max_pages=None, **options).run()
    assert fates("s")[f"{web.url}order"]["reason"] == "user_code"
    assert web.paths == ["/"]


def test_an_exception_fails_that_page_alone(web, caplog):
    def parse(page):
        yield {"title": page.title}
        if page.url.endswith("/p2"):
            raise KeyError("price")

    web.tree(4)
    summary = skitter.crawl(web.url, parse=parse, delay=0).run()
    assert (summary.items, summary.reasons) == (3, {"user_code": 1})
    assert "KeyError: 'price' (in parse, line" in caplog.text


def test_a_crawl_cannot_go_on_without_its_parse_function(web):
    web.tree(4)
    skitter.crawl(web.url, parse=lambda page: {"a": 1}, state="s", delay=0, max_pages=1).run()
    with pytest.raises(skitter.UsageError, match="made with a parse function"):
        skitter.crawl(web.url, state="s").run()


def test_an_extractor_plugin_reads_its_type_and_gives_links(web):
    def recipe(source):
        return skitter.Extracted(
            markdown=source.body.decode().upper(), title="Recipe", links=[skitter.Link("/next")]
        )

    web.file("/", "steep", "application/x-recipe")
    web.page("/next")
    first, second = skitter.crawl(web.url, extractor={"application/x-recipe": recipe}, delay=0)
    assert (first.title, first.markdown, second.url) == ("Recipe", "STEEP", f"{web.url}next")


def test_every_phrase_of_the_document_set_is_found_through_a_crawl(web):
    folder = need_data("documents")
    expected = json.loads((folder / "expected.json").read_text())
    names = {f"/{number}": name for number, name in enumerate(expected)}
    web.page("/", links=names)
    for path, name in names.items():
        web.file(path, (folder / name).read_bytes(), "application/octet-stream")
    pages = {page.url.removeprefix(web.origin): page for page in skitter.crawl(web.url, media=True, delay=0)}
    missing = [
        (name, phrase)
        for path, name in names.items()
        for phrase in expected[name]["phrases"]
        if " ".join(phrase.split()) not in " ".join(pages[path].text.split())
    ]
    assert missing == []
    assert set(pages) == {"/", *names}


def test_media_is_downloaded_only_on_request(web):
    import io

    from PIL import Image

    Image.new("RGB", (3, 2)).save(picture := io.BytesIO(), "PNG")
    web.replies(
        "/", Reply(body='<h1>Teas</h1><img src="/cup.png" alt="A cup of tea"><a href="/film">film</a>')
    )
    web.file("/cup.png", picture.getvalue(), "image/png")
    web.file("/film", b"\0\0\0\x18ftypisom" + bytes(100), "video/mp4")
    assert skitter.crawl(web.url, delay=0).run().reasons == {"media": 1}
    assert "/cup.png" not in web.paths
    cup = next(page for page in skitter.crawl(web.url, delay=0, media=True) if page.url.endswith(".png"))
    assert (cup.title, cup.metadata["width"], cup.metadata["height"]) == ("A cup of tea", 3, 2)


def test_a_form_field_that_is_none_is_left_out(web):
    def parse(page):
        if page.depth == 0:
            form = {"token": page.css("input::attr(value)").get(), "q": "tea", "page": 0}
            yield skitter.Request("/search", data=form)
            yield skitter.Request("/order", method="POST", data=list(form.items()))

    web.page("/")
    skitter.crawl(web.url, parse=parse, delay=0).run()
    assert "/search?q=tea&page=0" in web.paths
    assert web.seen("/order")[0].body == b"q=tea&page=0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": None}, "GET or POST"),
        ({"data": 3}, "a form, text or bytes"),
        ({"method": "POST", "data": {"a": 1}, "json": {}}, "not both"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(skitter.UsageError, match=message):
        skitter.Request("/", **options)


@pytest.mark.parametrize("name", ["site.py", "shop.v2.py"])
def test_a_parse_file_may_have_any_name_and_import_its_neighbours(web, name):
    web.page("/", title="Tea")
    Path("spiders").mkdir()
    Path("spiders/labels.py").write_text("PREFIX = '> '")
    Path("spiders", name).write_text(
        "from __future__ import annotations\nimport dataclasses, labels\n"
        "@dataclasses.dataclass\nclass Item:\n    title: str\n"
        "def parse(page): return Item(labels.PREFIX + page.title)"
    )
    done = command("crawl", web.url, "--parse", f"spiders/{name}:parse", "--delay", 0)
    assert rows(done) == [{"url": web.url, "title": "> Tea"}]


def test_selectors_read_xml_as_xml(web):
    def parse(page):
        for item in page.xpath("//item"):
            yield {
                "link": page.urljoin(item.xpath("link/text()").get()),
                "title": item.css("title::text").get(),
                "date": item.xpath("pubDate/text()").get(),
                "picture": item.css("content::attr(href)").get(),
            }

    feed = """
        <?xml version="1.0"?><rss version="2.0" xmlns="urn:feed" xmlns:m="urn:media"><channel><item>
        <title><![CDATA[<Green>]]> & caf&eacute;</title><m:content m:href="cup.png"/><link>/sencha</link>
        <pubDate>Monday</pubDate></item></channel></rss>"""
    web.file("/", feed, "application/rss+xml")
    assert list(skitter.crawl(web.url, parse=parse, depth=0, delay=0)) == [
        {
            "url": web.url,
            "link": f"{web.url}sencha",
            "title": "<Green> & café",
            "date": "Monday",
            "picture": "cup.png",
        }
    ]


def test_a_parse_function_sees_the_links_of_a_feed(web):
    entry = f"<item><title>Tea</title><link>{web.origin}/tea</link></item>"
    web.file("/", f"<rss><channel><title>News</title>{entry}</channel></rss>".encode(), "application/rss+xml")
    items = skitter.crawl(web.url, parse=lambda page: {"to": [link.url for link in page.links]}, delay=0)
    assert [item["to"] for item in items] == [[f"{web.origin}/tea"]]
