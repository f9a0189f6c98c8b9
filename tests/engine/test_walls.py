"""A wall against bots is no page, and no page's end."""

import gzip
import sqlite3
from contextlib import closing

import pytest

import skitter
from skitter._model.packing import compress
from support import command
from support.command import fates, rows
from support.crawls import QUICK, STATE, crawl
from support.templates import LINKS, TEMPLATES, in_template
from support.web import Reply, html

PROSE = "Walls keep robots out, and this essay explains at some length how they do it. " * 10


def page(title, body):
    return f"<!DOCTYPE html><html><head><title>{title}</title></head><body>{body}</body></html>"


CLOUDFLARE = page("Einen Moment…", "<p>Bitte warten</p><script>window._cf_chl_opt={cvId:'3'};</script>")
WALLS = {
    "cloudflare": Reply(200, {}, CLOUDFLARE),
    "compressed-503": Reply(503, {"Content-Encoding": "gzip"}, gzip.compress(CLOUDFLARE.encode())),
    "header": Reply(403, {"cf-mitigated": "challenge"}, "no"),
    "header-200": Reply(200, {"CF-Mitigated": "challenge"}, html("Wait")),
    "aws": Reply(202, {"x-amzn-waf-action": "challenge"}),
    "anubis": Reply(
        200,
        {},
        page(
            "Making sure you&#39;re not a bot!",
            '<meta name="robots" content="noindex,nofollow"><meta http-equiv="refresh" content="0; url=/pass">'
            f'<script id="anubis_challenge" type="application/json">{{}}</script><details>{PROSE}</details>',
        ),
    ),
    "datadome": Reply(403, {}, page("shop", '<script src="https://ct.captcha-delivery.com/c.js"></script>')),
    "perimeterx": Reply(403, {}, page("Denied", '<div id="px-captcha"></div>')),
    "imperva": Reply(
        200, {}, '<html><script src="/_Incapsula_Resource?SWJIYLWA=1"></script><body></body></html>'
    ),
    "akamai": Reply(
        403, {}, page("Access Denied", "No access on this server.<p>Reference&#32;&#35;18.1</p>")
    ),
    "kasada": Reply(429, {"x-kpsdk-ct": "1"}, page("", "<script>window.KPSDK={}</script>")),
    "captcha": Reply(
        200, {}, page("確認", '<form><div class="h-captcha" data-sitekey="1"></div><button>OK</form>')
    ),
    "picture": Reply(200, {}, page("Check", '<form><img src="/captcha.png"><input name="code"></form>')),
    "rendered": Reply(200, {}, page("Check", "<div id=c></div><script>grecaptcha.render('c')</script>")),
    "title": Reply(200, {}, page("Just a moment...", "<script>work()</script>")),
}
PAGES = {
    "quotes": page("On Cloudflare", '<code>window._cf_chl_opt</code> and <code>id="anubis_challenge"</code>'),
    "escaped": page("On Anubis", '<pre>&lt;script id="anubis_challenge"&gt;</pre>'),
    "demo": page("How captchas work", f'<p>{PROSE}</p><div class="g-recaptcha"></div>'),
    "contact": page("Contact", '<form><textarea name="m"></textarea><div class="g-recaptcha"></div></form>'),
    "protected": page("Tea", '<p>Green.</p><script src="/_Incapsula_Resource?SWJIYLWA=1"></script>'),
    "watched": page(
        "Tea", "<p>Green.</p><script>a.src='/cdn-cgi/challenge-platform/scripts/jsd/main.js'</script>"
    ),
    "poem": page("Just a moment", f"<p>{PROSE}</p><script>count()</script>"),
    "illustrated": page("Captchas", '<img src="/captcha-example.png"><p>One looks like this.</p>'),
    "searchable": page("Captchas", '<form><input name="q"></form><img src="captcha.png"><p>An example.</p>'),
    "described": page(
        "Walls", '<meta name="description" content="_cf_chl_opt"><h2 id="anubis_challenge">A</h2>'
    ),
    "styled": page("Tea", "<style>#px-captcha{}</style><script>window['bobcmn']=1</script><p>Green.</p>"),
    "badged": page("Tea", '<p>Green.</p><iframe src="//g.invalid/recaptcha/anchor?size=invisible"></iframe>'),
    "headed": page("Captchas", '<h1 id="captchas">Captchas</h1><p>They annoy people.</p>'),
}


@pytest.mark.parametrize("fields", [None, "url,title"])
def test_walls_are_skipped_and_pages_about_them_are_not(web, fields):
    # Pages between the walls, so that the host gives something else too.
    web.page("/", [*list(WALLS)[:7], *PAGES, *list(WALLS)[7:]])
    for name, reply in WALLS.items():
        web.replies(f"/{name}", reply)
    for name, body in PAGES.items():
        web.replies(f"/{name}", Reply(200, {}, body))
    done = crawl(web.url, fields=fields, host_concurrency=1)
    assert set(done.pages) == {web.url, *(web.url + name for name in PAGES)}
    assert {name: done.fates[web.url + name]["reason"] for name in WALLS} == dict.fromkeys(WALLS, "challenge")
    assert set(web.hits.values()) == {1} and "/pass" not in web.hits
    assert "Anubis" in command.skitter("explain", web.url + "anubis", "--state", STATE).stdout


def test_a_host_with_nothing_but_walls_is_slowed_and_postponed_and_later_goes_on(web):
    urls = web.tree(41, fanout=40)
    real = dict(web.handlers)
    for path in real.keys() - {"/"}:
        web.replies(path, WALLS["cloudflare"])
    flags = "crawl", web.url, "--delay", 0, "--host-concurrency", 1, "--retry-delay", "40ms", "-o", "p.jsonl"
    assert "wall against bots" in command.skitter(*flags, code=4).stderr
    assert len(web.paths) < 25 and web.gaps()[-1] > 0.05
    web.handlers |= real
    command.skitter(*flags)
    assert sorted(row["url"] for row in rows("p.jsonl")) == sorted(urls)


def test_a_seed_behind_a_wall_is_not_a_success(web):
    web.replies("/", WALLS["header"])
    assert "wall against bots" in command.skitter("crawl", web.url, code=4).stderr


def test_a_wall_in_a_refresh_changes_nothing(web, state):
    urls = web.tree(4)
    skitter.crawl(web.url, **QUICK | {"state": state}).run()
    real = dict(web.handlers)
    for path, name in zip(real, ["cloudflare", "header", "anubis", "aws"], strict=True):
        web.replies(path, WALLS[name])
    assert rows(command.skitter("refresh", "--state", state, code=4)) == []
    with skitter.open(state) as stored:
        assert {page.url for page in stored.pages()} == urls
    web.handlers |= real
    assert rows(command.skitter("refresh", "--state", state)) == []


def test_a_sign_out_link_that_the_release_followed_is_not_requested_again(web, caplog):
    caplog.set_level("INFO", "skitter")
    web.tree(2)
    crawl(web.url)
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE crawl SET counts = json_remove(counts, '$.screened')")
        db.execute("UPDATE urls SET url = ? WHERE url = ?", (web.url + "logout", web.url + "p1"))
    refresh = skitter.refresh(**QUICK)
    assert list(refresh) == [] and refresh.summary.reasons == {"action": 1}
    assert "stored pages: 0 of 2" in caplog.text
    assert "/logout" not in web.paths


def test_what_the_release_stored_in_place_of_a_page_leaves_at_the_next_refresh(web):
    missing = html("Page not found")
    stand_ins = {"/wall": CLOUDFLARE, "/missing": missing}

    def serve(path, body):
        def answer(seen):
            return Reply(304) if seen.headers["If-None-Match"] else Reply(200, {"ETag": '"1"'}, body)

        web.replies(path, answer)

    serve("/", html("Home", stand_ins))
    for path in stand_ins:
        serve(path, html(path))
    crawl(web.url)
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE crawl SET counts = json_remove(counts, '$.screened')")
        for path, body in stand_ins.items():
            db.execute(
                "UPDATE pages SET body = ? WHERE url = ?", (compress(body.encode()), web.origin + path)
            )
            serve(path, body)
    web.fallback = lambda seen: Reply(404) if "." in seen.path else Reply(200, {}, missing)
    assert {page.change for page in skitter.refresh(**QUICK)} == {"gone"}
    assert [fates(STATE)[web.origin + path]["reason"] for path in stand_ins] == ["challenge", "soft_404"]
    with skitter.open(STATE) as stored:
        assert [page.url for page in stored.pages()] == [web.url]
    assert web.seen("/")[-1].status == 304


WIDGET = '<div class="g-recaptcha" data-sitekey="1"></div>'
FRAMED_WALLS = {
    "widget": f"<p>Please confirm that you are not a robot.</p><form>{WIDGET}<button>Go</button></form>",
    "turnstile": '<h2>Подтвердите, что вы человек</h2><div class="cf-turnstile"></div>',
    "picture": '<form>Sicherheitsabfrage <img src="/Captcha.png"><input name="code"></form>',
    "headed": f'<h2>Security check</h2><img src="/shield.svg"><p>Thank you.</p><form>{WIDGET}</form>',
    "sum": '<form action="/captcha/answer">Mennyi 3 + 4? <input name="captcha"></form>',
    "japanese": '<p>ロボットではないことを確認してください</p><div class="h-captcha"></div>',
    "cloudflare": "<p>Hetki</p><script>(function(){window._cf_chl_opt = {}})()</script>",
    "vendor": '<p>Press and hold to confirm you are a human</p><div id="px-captcha"></div>',
}
FRAMED_PAGES = {
    "contact": f'<form>Are you human? <input name="email"><textarea name="m"></textarea>{WIDGET}</form>',
    "product": f"<p>Robot teapot, 12 €</p><form>{WIDGET}<button>Buy</button></form>",
    "list": f"<ul>{LINKS}</ul><form>{WIDGET}<button>More</button></form><p>Protected by reCAPTCHA</p>",
    "essay": f"<p>Prove that you are human. {PROSE}</p>{WIDGET}",
    "unseen": '<p>Closed on Sundays.</p><div class="g-recaptcha" data-size="invisible"></div>',
    "newsletter": '<form><input name="email"><img src="/captcha.png"><input name="captcha"></form>',
    "photo": f'<img src="/pot.png"><form>{WIDGET}<button>Like</button></form>',
    "listed": f"<h2>Ada Lovelace</h2><p>To see her number, show that you are human.</p>{WIDGET}",
    "defined": f"<h2>What is a captcha?</h2><p>It asks you to prove that you are human.</p>{WIDGET}",
    "pop-up": f'<p>Closed on Sundays.</p><div class="modal"><div>Not a robot?</div>{WIDGET}</div>',
    "footed": f"<p>Closed on Sundays.</p><footer><form>Not a robot? {WIDGET}</form></footer>",
}


@pytest.mark.parametrize("fields", [None, "url,title"])
@pytest.mark.parametrize("template", TEMPLATES)
def test_a_captcha_inside_the_sites_template(web, template, fields):
    web.page("/", [*FRAMED_PAGES, *FRAMED_WALLS])
    for name, content in (FRAMED_WALLS | FRAMED_PAGES).items():
        web.replies(f"/{name}", Reply(200, {}, in_template(template, content)))
    done = crawl(web.url, fields=fields)
    assert set(done.pages) == {web.url, *(web.url + name for name in FRAMED_PAGES)}
    assert {done.fates[web.url + name]["reason"] for name in FRAMED_WALLS} == {"challenge"}


def test_a_wall_in_place_of_a_style_sheet_is_unverified(web):
    sheets = {"/wall.css": CLOUDFLARE, "/source.css": page("Source", "<pre>p { color: red }</pre>")}
    web.page("/", head="".join(f'<link rel="stylesheet" href="{path}">' for path in [*sheets, "/a.css"]))
    for path, body in sheets.items():
        web.replies(path, Reply(200, {}, body))
    web.file("/a.css", "#px-captcha { color: red }", "text/css")
    assert skitter.check(web.url, **QUICK).run().reasons == {"challenge": 1}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (WALLS["compressed-503"], "challenge"),
        (WALLS["kasada"], "challenge"),
        (Reply(503, {}, page("Down", "Back soon")), "robots_unavailable"),
    ],
)
def test_a_wall_in_place_of_robots_txt_is_named(web, reply, reason):
    web.page("/")
    web.replies("/robots.txt", reply)
    assert [host.reason for host in crawl(web.url).summary.postponed] == [reason]
    assert {seen.path for seen in web.log} == {"/robots.txt"}


@pytest.mark.parametrize(
    ("status", "body", "charset"),
    [
        (200, '<script>location.replace("/a/_____tmd_____/punish?x5secdata=1")</script>', "utf-8"),
        (403, page("Even geduld", '<script src="/hcdn-cgi/jschallenge"></script>'), "utf-8"),
        (468, page("雷池", '<script src="/.safeline/challenge/v2/challenge.js"></script>'), "utf-8"),
        (247, "<html><script>;;window.rbzns={};winsocks();</script></html>", "utf-8"),
        (200, "<html><script>document.cookie=toHex(slowAES.decrypt(c,2,a,b))</script></html>", "utf-8"),
        (503, page("Limited", f"<p>{PROSE}</p><em>Generated by Wordfence at noon.</em>"), "utf-8"),
        (429, in_template("landmarks", f"<form>{WIDGET}</form><p>{PROSE}</p>"), "utf-8"),
        (200, in_template("plain", f"<p>Докажите, что вы не робот</p>{WIDGET}"), "cp1251"),
    ],
    ids=["alibaba", "hostinger", "safeline", "reblaze", "testcookie", "wordfence", "explained", "cp1251"],
)
def test_walls_of_other_makers(web, status, body, charset):
    headers = {"Content-Type": f"text/html; charset={charset}"}
    web.page("/", ["/wall", "/forbidden"])
    web.replies("/wall", Reply(status, headers, body.encode(charset)))
    web.replies("/forbidden", Reply(403, {}, in_template("main", FRAMED_PAGES["contact"])))
    done = crawl(web.url, fields="url,title")
    assert [done.fates[web.url + path]["reason"] for path in ("wall", "forbidden")] == [
        "challenge",
        "http_status",
    ]


SCRIPT = "<script>work()</script>"
MORE_WALLS = {
    "imunify": (200, page("Einen Moment bitte", '<form id="wsidchk-form" action="/z0f"></form>')),
    "azure": (403, page("Azure WAF", '<script src="/.azwaf/jsc/challenge.js"></script>')),
    "bunny": (403, page("Connecting", '<script src="/.bunny-shield/assets/shield-challenge.js"></script>')),
    "qrator": (401, page("", '<script src="/__qrator/qauth.js"></script>')),
    "firewall": (403, page("Access denied | Shop", "<h1>Error 1020</h1>")),
    "cloudfront": (403, page("ERROR", "<h2>The request could not be satisfied.</h2>Request blocked. Sorry.")),
    "json": (403, '{"url": "https://geo.captcha-delivery.com/captcha/"}'),
    "imperva": (200, page("Pardon", f"{PROSE}<script>window.reeseSkipExpirationCheck = true</script>")),
    "akamai": (200, page("Access Denied", "No access on this server.<p>Reference&#32;&#35;18.1</p>")),
    "untitled": (
        503,
        page("shop.test", f"<h1>Checking your browser before accessing shop.test</h1>{SCRIPT}"),
    ),
    "russian": (200, page("Магазин", f"<p>Проверяем ваш браузер</p>{SCRIPT}")),
    "titled": (200, page("Are you a robot?", f"<p>Please enable JavaScript.</p>{SCRIPT}")),
    "cap": (200, page("Check", '<cap-widget data-cap-api-endpoint="/cap/"></cap-widget>')),
    "button": (200, page("Shop", '<button class="g-recaptcha">I am not a robot</button>')),
    "finnish": (200, page("Kauppa", f"<p>{'Vahvista ensin, ettet ole botti tai robotti. ' * 4}</p>{WIDGET}")),
}
SENTENCE = "<p>Our revenue grew by a tenth this year, and we opened two new shops on the high street of Kettleton.</p>"
MORE_PAGES = {
    "pictured": page("Loops", '<img src="/cf-browser-verification.png" alt="The _cf_chl_opt page">'),
    "json-ld": page(
        "Walls", 'Notes<script type="application/ld+json">{"about": "window._cf_chl_opt"}</script>'
    ),
    "hydrated": page("Walls", '<p>See anubis_challenge</p><script>push("See anubis_challenge")</script>'),
    "anchored": page("Walls", '<div id="bm-verify"><h2>bm-verify</h2><dl><dt id="px-captcha">A</dl></div>'),
    "guarded": page("Tea", '<p>Green.</p><script src="https://check.ddos-guard.net/check.js"></script>'),
    "song": page("Just a Moment", f"<h1>Just a Moment</h1><p>A song by Ada.</p>{SCRIPT}"),
    "film": page("Are You Human?", f"<p>A drama about a robot, in 36 episodes.</p>{SCRIPT}"),
    "quoted": page(
        "Help", f"<p>If it says “Checking your browser before accessing”, be patient.</p>{SCRIPT}"
    ),
    "download": page("Annual report", f"{SENTENCE}<form>{WIDGET}<button>Download</button></form>"),
    "buy": page(
        "Teapot", '<p>12 €</p><form><button class="g-recaptcha" data-sitekey="1">Buy</button></form>'
    ),
    "denied": page("Access denied", "<p>A thriller by Ada.</p>"),
}


@pytest.mark.parametrize("fields", [None, "url,title"])
def test_a_mark_counts_only_where_it_works_and_a_title_only_over_a_check(web, fields):
    # Pages between the walls, so that the host gives something else too.
    web.page("/", [*list(MORE_WALLS)[:8], *MORE_PAGES, *list(MORE_WALLS)[8:]])
    for name, (status, body) in MORE_WALLS.items():
        web.replies(f"/{name}", Reply(status, {}, body))
    for name, body in MORE_PAGES.items():
        web.replies(f"/{name}", Reply(200, {}, body))
    done = crawl(web.url, fields=fields, host_concurrency=1)
    reasons = {name: done.fates[web.url + name]["reason"] for name in MORE_WALLS | MORE_PAGES}
    assert reasons == dict.fromkeys(MORE_WALLS, "challenge") | dict.fromkeys(MORE_PAGES)
