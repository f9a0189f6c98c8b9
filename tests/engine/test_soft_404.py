"""A "not found" page with status 200 is no page, once a made-up path has got the same."""

import itertools

import pytest

import skitter
from support import command
from support.crawls import QUICK, crawl
from support.templates import TEMPLATES, in_template
from support.web import Reply, html, redirect

MENU = "".join(f"<li>{word}</li>" for word in ["teas", "pots", "cups", "about", "contact", "delivery"]) * 40
NOT_FOUND = {
    "title": lambda path: html("Page not found", ["/from-missing"], f"There is nothing at {path}."),
    "german": lambda path: html("Seite nicht gefunden", ["/from-missing"], f"{path} gibt es nicht."),
    "japanese": lambda path: html("ページが見つかりません", ["/from-missing"], path),
    "path in title": lambda path: html(f"{path}: 404", ["/from-missing"], "Sorry"),
    "heading": lambda path: (
        f"<html><title>Shop</title><ul>{MENU}</ul><h1>Shop</h1><h2><b>Page</b> introuvable</h2>"
    ),
    "text": lambda path: f"<html><title>Shop</title><p>We couldn&#39;t find {path}</p></html>",
}


def made_up(web):
    return [
        path
        for path in web.paths
        if path not in web.handlers and "dead" not in path and "sitemap" not in path
    ]


def answer_all_with(web, body_of):
    numbers = itertools.count()
    web.fallback = lambda seen: Reply(200, {}, body_of(seen.path) + f"<!-- {next(numbers)} -->")


@pytest.mark.parametrize("fields", [None, "url,title"])
@pytest.mark.parametrize("kind", NOT_FOUND)
def test_missing_pages_are_not_recorded_or_followed(web, kind, fields):
    web.page("/", ["/dead-tea", "/essay", "/old/dead.html", "/tea"])
    web.page("/tea")
    web.page("/essay", title="Why you see 404 Page not found", text="A server says so when a link rots away.")
    answer_all_with(web, NOT_FOUND[kind])
    done = crawl(web.url, fields=fields)
    assert set(done.pages) == {web.url, web.url + "tea", web.url + "essay"}
    assert done.summary.reasons == {"soft_404": 2}
    assert len(made_up(web)) == 1 and "/from-missing" not in web.paths


def test_the_probe_keeps_the_pace_and_is_sent_only_for_a_suspect(web):
    web.page("/", ["/tea"])
    web.page("/tea")
    answer_all_with(web, NOT_FOUND["title"])
    crawl(web.url)
    assert made_up(web) == []
    web.log.clear()
    web.page("/", ["/dead", "/tea"])
    crawl(web.url, fresh=True, delay=0.2)
    assert len(made_up(web)) == 1 and min(web.gaps()) > 0.15


def test_a_page_about_404s_stays_on_a_site_with_real_ones(web):
    web.page("/", ["/essay"])
    web.page("/essay", title="Page not found")
    assert web.url + "essay" in crawl(web.url).pages


def test_a_home_page_that_unknown_paths_fall_back_to_is_a_page(web):
    answer_all_with(web, lambda path: html("Lost, not found: a novel", ["/real"]))
    web.page("/real")
    assert set(crawl(web.url).pages) == {web.url, web.url + "real"}


def test_page_404_of_a_site_that_answers_any_path(web):
    web.page("/", ["/rooms/17"])
    answer_all_with(web, lambda path: html("Room 404" if path == "/rooms/17" else "Room"))
    assert web.url + "rooms/17" in crawl(web.url).pages


def test_a_front_page_in_a_folder_that_unknown_paths_fall_back_to(web):
    answer_all_with(web, lambda path: html("Docs", text="</p><h2>Can't find what you need?</h2><p>"))
    assert list(crawl(web.url + "docs/").pages) == [web.url + "docs/"]


def test_in_a_legacy_charset_and_with_a_sign_in_box(web):
    web.page("/", ["/dead"])
    body = '<html><title>Чай</title><h1>Страница не найдена</h1><form><input type="password"></form></html>'
    headers = {"Content-Type": "text/html; charset=windows-1251"}
    web.fallback = lambda seen: Reply(200, headers, body.encode("cp1251"))
    assert crawl(web.url).summary.reasons == {"soft_404": 1}


def test_a_redirect_to_the_not_found_page(web):
    web.page("/", ["/dead"])
    web.page("/error", title="Page not found")
    web.fallback = lambda seen: Reply(404) if "." in seen.path else redirect("/error")
    done = crawl(web.url)
    assert list(done.pages) == [web.url] and done.summary.reasons == {"soft_404": 1}


def test_a_page_that_turns_into_one_is_gone(web, state):
    web.page("/", ["/tea"])
    web.page("/tea")
    answer_all_with(web, NOT_FOUND["title"])
    options = QUICK | {"state": state}
    skitter.crawl(web.url, **options).run()
    del web.handlers["/tea"]
    assert [(page.url, page.change) for page in skitter.refresh(**options)] == [(web.url + "tea", "gone")]


def test_check_asks_as_a_browser_does_and_a_crawl_does_not(web):
    web.page("/", ["/picky"])
    web.replies(
        "/picky", lambda seen: Reply(200 if "text/html" in seen.headers["Accept"] else 404, {}, html("Hi"))
    )
    assert not skitter.check(web.url, **QUICK).run().reasons
    assert crawl(web.url, fresh=True).summary.reasons == {"http_status": 1}


def test_check_counts_it_as_broken_and_walls_and_forms_as_unverified(web, new_web):
    other = new_web("127.0.0.1")
    other.replies("/", Reply(403, {"cf-mitigated": "challenge"}))
    web.page("/", ["/dead", "/members", other.url])
    web.replies("/members", redirect("/login?next=/members"))
    answer_all_with(web, NOT_FOUND["title"])
    done = command.skitter("check", web.url, "--delay", 0, code=3)
    assert [(row["target"], row["reason"]) for row in command.rows(done)] == [(web.url + "dead", "soft_404")]
    assert "2 unverified" in done.stderr
    web.page("/", ["/members", other.url])
    command.skitter("check", web.url, "--delay", 0)


@pytest.mark.parametrize("fields", [None, "url,title"])
@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("main", "Sorry, we couldn&rsquo;t find {}."),
        ("landmarks", "Страница {} не найдена"),
        ("classes", "<span>404</span> Hier ist leider nur Leere."),
        ("plain", "La page demand&eacute;e n&#39;existe <b>pas</b>."),
    ],
)
def test_a_message_with_no_telling_title_or_heading(web, template, message, fields):
    pages = {"tea": "Green tea is not available in tins.", "picture": '<img src="/pot.png">', "pots": "Pots"}
    web.page("/", ["/dead", *pages])
    for name, content in pages.items():
        web.replies(f"/{name}", Reply(200, {}, in_template(template, f"<div>{content}</div>")))
    answer_all_with(web, lambda path: in_template(template, f"<div>{message.format(path)}</div>"))
    done = crawl(web.url, fields=fields)
    assert set(done.pages) == {web.url, *(web.url + name for name in pages)}
    assert done.fates[web.url + "dead"]["reason"] == "soft_404" and len(made_up(web)) == 1


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_that_says_so_on_every_page(web, template):
    def page(content):
        return in_template(template, f"<div>{content}</div><div>Can't find it? Call us.</div>")

    web.page("/", ["/photo", "/dead"])
    web.replies("/photo", Reply(200, {}, page('<img src="/pot.png">')))
    answer_all_with(web, lambda path: page("Not found"))
    assert set(crawl(web.url, fields="url,title").pages) == {web.url, web.url + "photo"}


@pytest.mark.parametrize(
    "content",
    [
        '<div class="code">404</div><div class="message">Not Found</div>',
        "<div><span>4</span><span>0</span><span>4</span></div><div>This page doesn&apos;t exist.</div>",
        "<div>Looks like you're lost. The page you are looking for has been moved or removed.</div>",
        "<DIV>THE REQUESTED PAGE COULD NOT BE LOCATED</DIV>",
        "<div>Die angeforderte Seite konnte leider nicht gefunden werden.</div>",
        "<div>No hemos podido encontrar la página que buscas.</div>",
        "<div>Nous ne trouvons pas la page que vous cherchez.</div>",
        "<div>Deze pagina kunnen we niet vinden.</div>",
        "<div>Такой страницы нет</div>",
        "<div>お探しのページは見つかりませんでした</div>",
        "<div>Aradığınız sayfa mevcut değil.</div>",
        '<img src="/lost.svg?v=1"><div>Sorry, this page isn’t available.</div>',
    ],
    ids=range(12),
)
def test_other_wordings(web, content):
    web.page("/", ["/dead", "/tea"])
    web.replies("/tea", Reply(200, {}, in_template("plain", "<div>Tea</div>")))
    answer_all_with(web, lambda path: in_template("plain", content))
    assert set(crawl(web.url, fields="url,title").pages) == {web.url, web.url + "tea"}


def test_a_notice_that_is_not_the_pages_whole_message_causes_no_probe(web):
    pages = {
        "menu": "<nav>Not found?</nav><a href='/'>Page not found</a>Tea",
        "hidden": '<div id="app"></div><div hidden>Oops, page not found</div>',
        "long": "<p>The thief was not found.</p>" + "<p>They looked in every teapot of the town.</p>" * 80,
    }
    web.page("/", pages)
    for name, content in pages.items():
        web.replies(f"/{name}", Reply(200, {}, in_template("plain", content)))
    assert len(crawl(web.url, fields="url,title").pages) == 4 and made_up(web) == []


@pytest.mark.parametrize(
    ("charset", "content_type", "head"),
    [
        ("utf-8", "text/html", ""),
        ("euc-jp", "text/html; charset=euc-jp", ""),
        ("shift_jis", "text/html", '<meta charset="shift_jis">'),
    ],
)
def test_the_first_suspect_may_be_in_another_charset(web, charset, content_type, head):
    web.page("/", ["/essay"])
    web.page("/essay", ["/dead"], title="Why you see 404 Page not found")
    body = html("ページが見つかりません", head=head).encode(charset)
    web.fallback = lambda seen: Reply(200, {"Content-Type": content_type}, body)
    assert set(crawl(web.url).pages) == {web.url, web.url + "essay"}


WORDS = [a + b for a in "abcdefghijklmnopqrst" for b in ("tea", "pot", "cup", "tin", "leaf", "mint")]
LONG_MENU = f"<div>{' '.join(WORDS)}</div>"


@pytest.mark.parametrize(
    ("frame", "missing", "real"),
    [
        ("<h1>Page not found</h1>", "", "<p>An essay on the most seen page of the web, and its design.</p>"),
        ("<h1>Shop</h1><h2>Can't find it? Call us</h2>", "Page not found", "Green tea, 12 €"),
        (
            "<h1>Shop</h1><h2>Can't find it? Call us</h2>",
            "",
            "<a href=/>Green, black, white, red or mint tea</a>",
        ),
    ],
    ids=["essay", "product", "list"],
)
def test_a_long_template_does_not_make_a_page_the_same_as_a_missing_one(web, frame, missing, real):
    web.page("/", ["/real", "/dead"])
    web.replies("/real", Reply(200, {}, f"<html>{frame}{LONG_MENU}<div>{real}</div></html>"))
    answer_all_with(web, lambda path: f"<html>{frame}{LONG_MENU}<div>{missing}</div></html>")
    assert set(crawl(web.url, fields="url,title").pages) == {web.url, web.url + "real"}


@pytest.mark.parametrize("fields", [None, "url,title"])
@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html", "<h1>Page not found</h1>You may like <a href=/>{}</a>"),
        ("text/html", "<h1>Page not found</h1>We looked everywhere, sorry. Word of the day: {:.20}"),
        ("text/html", f"<h1>Shop</h1><h1>Page not found</h1>{LONG_MENU * 6}"),
        ("text/html", "<meta http-equiv=refresh content='5; url=/'><h1>Page not found</h1>"),
        ("text/plain", "404 page not found"),
    ],
    ids=["suggestions", "a changing line", "second h1", "leads home", "plain text"],
)
def test_other_shapes(web, content_type, body, fields):
    web.page("/", ["/dead", "/log.txt"])
    web.file("/log.txt", "make: cc: not found", "text/plain")
    words = iter(WORDS)
    web.fallback = lambda seen: Reply(
        200, {"Content-Type": content_type}, body.format(" ".join(itertools.islice(words, 12)))
    )
    done = crawl(web.url, fields=fields, sitemaps=False)
    assert set(done.pages) == {web.url, web.url + "log.txt"} and done.summary.reasons == {"soft_404": 1}
