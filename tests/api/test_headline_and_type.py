"""`headline`, `page_type` and --page-type, from a crawl to its exports."""

import json
from pathlib import Path

import pytest

import skitter as library
from support.command import rows, skitter
from support.crawls import QUICK, STATE, crawl
from support.web import Reply

PROSE = "<p>The river rose by two metres in the night, and the council has closed the lower bridge.</p>" * 8
FIELDS = "url,headline,page_type"


def story(headline="The river rises"):
    declared = json.dumps({"@type": "NewsArticle", "headline": headline, "datePublished": "2024-05-01"})
    return Reply(
        body=f"<title>{headline} | Valley Post</title><meta property=og:type content=article>"
        f"<script type=application/ld+json>{declared}</script>"
        f"<article><h1>{headline}</h1><time>1 May 2024</time>{PROSE}</article>"
    )


@pytest.fixture
def paper(web):
    web.replies("/", Reply(body="<a href=/news/river>News</a> <a href=/notes.txt>Notes</a>"))
    web.replies("/news/river", story())
    web.file("/notes.txt", "# Notes\n\nBring boots.", "text/plain")
    return web


def check(found, web):
    by_path = {row["url"].removeprefix(web.origin): (row["headline"], row["page_type"]) for row in found}
    assert by_path["/news/river"] == ("The river rises", "article")
    assert by_path["/notes.txt"] == ("Notes", "other")
    assert by_path["/"][0] is None


@pytest.mark.parametrize("options", [(), ("--no-bodies",)])
def test_a_crawl_that_asks_for_them_keeps_them_through_a_refresh(paper, options):
    check(rows(skitter("crawl", paper.url, "--delay", 0, "--fields", FIELDS, *options)), paper)
    assert rows(skitter("refresh", "--fields", "change,url")) == []
    check(rows(skitter("export", "pages", "--fields", FIELDS)), paper)


@pytest.mark.parametrize("fields", [None, "url"])
def test_they_are_read_from_the_body_later(paper, fields):
    pages = list(library.crawl(paper.url, fields=fields, **QUICK))
    assert not {"headline", "page_type"} & set(pages[0].to_dict())
    check([page.to_dict(*FIELDS.split(",")) for page in pages], paper)
    check(rows(skitter("export", "pages", "--fields", FIELDS)), paper)


@pytest.mark.parametrize("field", ["headline", "page_type"])
def test_without_bodies_an_export_says_why_it_cannot_give_them(paper, field):
    library.crawl(paper.url, bodies=False, **QUICK).run()
    assert f"{field} cannot be worked out" in skitter("export", "pages", "--fields", field, code=2).stderr


@pytest.mark.parametrize("fields", [None, "url"])
def test_other_types_are_followed_and_not_recorded(paper, fields):
    done = crawl(paper.url, page_type="Article", fields=fields)
    assert set(done.pages) == {paper.url + "news/river"}
    assert done.fates[paper.url]["reason"] == done.fates[paper.url + "notes.txt"]["reason"] == "filtered"
    with library.open(STATE) as stored:
        assert "not --page-type article" in stored.explain(paper.url).rule


def test_a_wider_filter_fetches_what_was_left_out(paper):
    Path("only.toml").write_text('page_type = ["article"]')
    assert len(rows(skitter("crawl", paper.url, "--delay", 0, "--config", "only.toml"))) == 1
    skitter("crawl", "--page-type", "article", "--page-type", "other,listing")
    assert paper.url + "notes.txt" in {row["url"] for row in rows(skitter("export", "pages"))}


def test_an_unknown_type_is_refused_with_the_known_ones():
    with pytest.raises(library.UsageError, match="'blog' is not one of article, documentation, forum"):
        library.Settings(page_type=["blog"])
