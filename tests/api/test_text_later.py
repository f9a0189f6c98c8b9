"""`text` is stored only if a crawl asks for it. Every later reader must get the same all the same."""

import pytest

import skitter
from support.command import rows
from support.command import skitter as command
from support.crawls import QUICK, STATE
from support.web import Reply

PROSE = "The river rose by two metres in the night, and the council has closed the lower bridge."

every_crawl = pytest.mark.parametrize(
    "options", [{}, {"fields": "url"}, {"fields": "url,markdown"}, {"fields": "url,text"}, {"bodies": False}]
)


def story(word):
    return Reply(body=f"<h1>Flood</h1><p>{PROSE} It is <b>{word}</b>.</p>")


def text(word):
    return f"Flood\n\n{PROSE} It is {word}."


@every_crawl
def test_a_live_page_and_an_export_have_text_and_copies_are_known(web, options):
    web.replies("/a", story("high"))
    web.replies("/b", story("high"))
    pages = list(skitter.crawl([web.url + "a", web.url + "b"], **QUICK | options))
    assert [page.text for page in pages] == [text("high")] * 2
    assert pages[0].digest and pages[0].digest == pages[1].digest
    assert rows(command("export", "pages", "--unique", "--fields", "text")) == [{"text": text("high")}]


@every_crawl
def test_old_versions_keep_their_text(web, options):
    web.replies("/", story("high"), story("higher"), story("low"), Reply(404))
    skitter.crawl(web.url, **QUICK | options).run()
    for _ in range(3):
        skitter.refresh(STATE).run()
    changes = rows(command("export", "changes", "--fields", "change,text"))
    assert [tuple(change.values()) for change in changes] == [
        ("changed", text("higher")),
        ("changed", text("low")),
        ("gone", text("low")),
    ]


@pytest.mark.parametrize(("written", "read"), [("Plain", "Plain"), (None, "# Marked")])
def test_the_text_of_a_plugin_for_html_is_the_plugins(web, written, read):
    web.replies("/", story("high"))
    plugin = {"text/html": lambda source: skitter.Extracted("# Marked", written)}
    skitter.crawl(web.url, extractor=plugin, **QUICK).run()
    assert rows(command("export", "pages", "--fields", "text")) == [{"text": read}]
