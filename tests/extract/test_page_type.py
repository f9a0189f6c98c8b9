"""The kind of a page, on small pages in several languages and on real manuals."""

import json

import pytest
import turbohtml

from skitter._extract.page_type import page_type_of
from support.needs import need_site

SENTENCES = {
    "en": "The river rose by two metres in the night, and the council has closed the lower bridge. ",
    "de": "Der Fluss stieg in der Nacht um zwei Meter, und die Stadt hat die untere Brücke gesperrt. ",
    "ru": "За ночь река поднялась на два метра, и нижний мост закрыт. ",
    "zh": "河水一夜之间上涨了两米，市政府已经关闭了下游的桥梁，请居民绕行。",
}


def type_of(html, path="/x"):
    return page_type_of(turbohtml.parse(html), "https://site.example" + path)


def declared(kind):
    return f"<script type=application/ld+json>{json.dumps({'@type': kind, 'name': 'x'})}</script>"


def article(text):
    paragraphs = f"<p>{text * 4}</p>" * 10
    return f"<article><h1>{text}</h1><p class=byline>Ada <time>2024-05-01</time></p>{paragraphs}</article>"


def documentation(text):
    section = (
        f"<h2 id=a>open()</h2><p>{text}<code>path</code> <code>mode</code></p><pre><code>open(x)</code></pre>"
    )
    return f"<main><h1>io</h1>{section * 8}</main>"


def forum(text):
    post = (
        "<div class=post><a class=username href=/u/1>ada</a> <time>2024-05-01 10:15</time>"
        f"<div class=message>{text * 2}</div><a class=reply href=#r>+</a></div>"
    )
    return f"<h1>{text}</h1><div class=thread>{post * 8}</div>"


def product(text):
    return (
        f"<div class=product><h1>K2</h1><img src=a.jpg><span class=price>49,00 €</span><p>{text * 2}</p>"
        "<span class=sku>K2-1</span><form class=cart><input class=quantity><button>+</button></form></div>"
    )


def listing(text):
    card = (
        f"<li class=card><a href=/1><img src=a.jpg><h3>{text[:45]}</h3></a><span class=price>9 €</span></li>"
    )
    return f"<h1>K</h1><ul class=grid>{card * 24}</ul><div class=pagination><a href=?page=2>2</a></div>"


@pytest.mark.parametrize("language", SENTENCES)
@pytest.mark.parametrize("page", [article, documentation, forum, product, listing])
def test_structure_tells_the_type_in_any_language(page, language):
    assert type_of(page(SENTENCES[language])) == page.__name__


@pytest.mark.parametrize("text", SENTENCES.values(), ids=list(SENTENCES))
def test_a_short_story_is_an_article(text):
    paragraphs = f"<p>{text * 2}</p>" * 4
    assert type_of(f"<article><h1>{text}</h1><p>Ada, 2024-05-01</p>{paragraphs}</article>") == "article"


@pytest.mark.parametrize(
    ("kind", "page_type"),
    [
        ("NewsArticle", "article"),
        ("BlogPosting", "article"),
        ("APIReference", "documentation"),
        ("DiscussionForumPosting", "forum"),
        ("QAPage", "forum"),
        ("Product", "product"),
        ("CollectionPage", "listing"),
        ("ContactPage", "other"),
    ],
)
def test_a_plain_page_is_what_it_declares(kind, page_type):
    assert type_of(f"{declared(kind)}<h1>K2</h1><p>{SENTENCES['en']}</p>") == page_type


@pytest.mark.parametrize(
    ("path", "page_type"),
    [
        ("/noticias/2024/05/01/el-rio-sube-dos-metros", "article"),
        ("/de/dokumentation/start", "documentation"),
        ("/foro/tema/12345", "forum"),
        ("/produkt/k2", "product"),
        ("/kategorie/schuhe", "listing"),
        ("/impressum", "other"),
    ],
)
def test_the_words_of_a_url_count_in_several_languages(path, page_type):
    assert type_of(f"<h1>K2</h1><p>{SENTENCES['en'] * 2}</p>", path) == page_type


@pytest.mark.parametrize(
    "head",
    [
        "<meta name=generator content='javadoc/ClassWriterImpl'>",
        "<meta name=GENERATOR content='DocBook XSL Stylesheets V1.79'>",
        "<meta name=generator content='Doxygen 1.9.4'>",
        "<script src='../_static/documentation_options.js?v=1'></script>",
    ],
)
def test_whatever_a_tool_for_manuals_writes_is_documentation(head):
    assert type_of(head + listing(SENTENCES["en"])) == "documentation"


@pytest.mark.parametrize(
    "html",
    [
        "",
        "<p>Hello",
        "<div id=root></div><script src=app.js></script>",
        "<frameset><frame src=a></frameset>",
        "<h1>Sign in</h1><form><input name=user><input type=password><button>Go</button></form>",
        "<div>" * 5000,
        '<script type=application/ld+json>{"@type": [null, {}, 3]}</script><p itemtype class>',
    ],
    ids=range(7),
)
@pytest.mark.parametrize("path", ["/", "/x.html"])
def test_a_page_that_says_nothing_is_other(html, path):
    assert type_of(html, path) == "other"


@pytest.mark.parametrize(
    "site", ["openjdk-17-doc", "python3.11-doc", "postgresql-doc-15", "debian-reference-zh-cn"]
)
def test_debians_manuals_are_documentation(site):
    files = sorted(need_site(site).rglob("*.html"))
    sample = files[:: len(files) // 20 + 1]
    assert {type_of(file.read_bytes(), "/" + file.name) for file in sample} == {"documentation"}
