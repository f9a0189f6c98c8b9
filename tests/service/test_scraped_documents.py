"""One page as a document, or as an error."""

import io
import socket
from contextlib import closing

import pytest
import xlsxwriter

from skitter._model.packing import pack
from skitter._service import tracking
from skitter._service.errors import ApiError
from support.needs import need_program
from support.service_calls import Calls
from support.tls import authority, serving
from support.web import Reply, html, redirect

DOT = "data:image/png;base64,iVBORw0KGgo="
PAGE = f"""<!DOCTYPE html><html lang="de"><head><title>Tee</title><meta name="description" content="Über Tee">
<meta property="og:title" content="Tee!"><meta property="og:image" content="/cup.png">
<meta property="article:published_time" content="2024-03-01T10:00:00Z"><meta name="error" content="forged">
<meta name="status_code" content="x"><script>track()</script></head><body><nav><a href="/menu#top">Menu</a></nav>
<main><h1>Tee</h1><p onclick="x()">Brew it <a href="hot">hot</a>, for <span class="price" data-id="7">3</span> or
<span class="price" data-id="">4</span> minutes.</p><p class="milk">Milk spoils it.</p>
<p><img src="{DOT}" data-src="leaf.jpg" alt="Leaf"> <img src="{DOT}" alt="Dot"></p></main></body></html>"""
SIGN_IN = '<form method="post"><input name="user"><input type="password" name="pass"><button>Sign in</button></form>'


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    with closing(Calls(tmp_path_factory.mktemp("data"))) as calls:
        yield calls


def failure(call, *arguments, **fields):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **fields)
    return caught.value.status, caught.value.code, str(caught.value)


def test_a_document_has_the_formats_asked_for_and_its_metadata(calls, web):
    web.replies("/", redirect("/tea/"))
    web.file("/tea/", PAGE, "text/html; charset=utf-8")
    plain = calls.scrape(web.origin)
    assert plain.keys() == {"markdown", "metadata"}
    assert f"[hot]({web.url}tea/hot)" in plain["markdown"] and "Menu" not in plain["markdown"]
    assert (
        plain["metadata"].items()
        >= {
            "sourceURL": web.origin,
            "url": web.url + "tea/",
            "statusCode": 200,
            "contentType": "text/html; charset=utf-8",
            "title": "Tee",
            "description": "Über Tee",
            "language": "de",
            "ogTitle": "Tee!",
            "ogImage": web.url + "cup.png",
        }.items()
    )
    assert (
        plain["metadata"]["publishedTime"].startswith("2024-03-01T10:00") and "error" not in plain["metadata"]
    )
    selector = {"selector": ".price", "attribute": "data-id"}
    formats = [
        "html",
        {"type": "rawHtml"},
        "links",
        "images",
        {"type": "attributes", "selectors": [selector]},
    ]
    rich = calls.scrape(web.url, formats=formats)
    assert "markdown" not in rich and rich["rawHtml"] == PAGE
    assert rich["links"] == [web.url + "menu", web.url + "tea/hot"]
    assert rich["images"] == [web.url + "tea/leaf.jpg"]
    assert rich["attributes"] == [selector | {"values": ["7", ""]}]
    assert f'<a href="{web.url}tea/hot">hot</a>' in rich["html"]
    assert not any(word in rich["html"] for word in ("Menu", "track()", "onclick", "data:image"))


def test_options_shape_the_content(calls, web):
    web.file("/", PAGE, "text/html; charset=utf-8")

    def markdown(**fields):
        return calls.scrape(web.url, **fields)["markdown"]

    assert "Menu" in markdown(onlyMainContent=False)
    assert markdown(includeTags=["nav", ".price"]).split() == [f"[Menu]({web.url}menu#top)", "3", "4"]
    assert markdown(includeTags=["html"], excludeTags=["main p", "nav"]) == "# Tee"
    assert "Milk" not in markdown(excludeTags=[".milk"]) and "Milk" in markdown()
    assert f"![Dot]({DOT})" in markdown(removeBase64Images=False) and DOT not in markdown()
    nothing = calls.scrape(web.url, includeTags=["table"])
    assert nothing["markdown"] == "" and "includeTags" in nothing["warning"]


def test_a_selector_that_takes_too_long_fails_its_own_page(calls, web):
    web.file("/long", "<!DOCTYPE html>" + "<p>x</p>" * 200_000, "text/html")
    web.page("/")
    slow = ":is(" + ",".join(["[a]"] * 240) + ")"
    status, _, message = failure(calls.scrape, web.url + "long", includeTags=[slow] * 100, timeout=25_000)
    assert status == 500 and "parse_timeout" in message
    assert calls.scrape(web.url)["markdown"]


def test_headers_stay_with_the_origin_and_the_language_goes_along(calls, web, new_web):
    other = new_web()
    web.replies("/", redirect(other.url))
    other.page("/")
    calls.scrape(web.url, headers={"X-Key": "hunter2"}, location={"languages": ["de-AT", "en"]})
    seen = [site.seen("/")[0].headers for site in (web, other)]
    assert [(h["X-Key"], h["Accept-Language"]) for h in seen] == [
        ("hunter2", "de-AT, en;q=0.9"),
        (None, "de-AT, en;q=0.9"),
    ]


def test_files_are_documents(calls, web):
    text = "BT /F 12 Tf 20 100 Td (Brewing tea) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(text)}>>stream\n{text}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    web.file("/a.pdf", f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF", "application/pdf")
    with xlsxwriter.Workbook(sheet := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["Sencha", "80 degrees"])
    web.file("/b.xlsx", sheet.getvalue(), "application/octet-stream")
    web.file("/c.json", '{"tea": "<b>"}', "application/json")
    web.file("/d.bin", bytes(range(256)), "application/octet-stream")
    pdf = calls.scrape(web.url + "a.pdf", formats=["markdown", "html", "rawHtml"], parsers=[])
    assert "Brewing tea" in pdf["markdown"] and pdf["html"] == "<p>Brewing tea</p>"
    assert pdf["metadata"]["numPages"] == 1 and "rawHtml" in pdf["warning"]
    assert "Sencha" in calls.scrape(web.url + "b.xlsx")["markdown"]
    assert calls.scrape(web.url + "c.json", formats=["rawHtml"])["rawHtml"] == '{"tea": "<b>"}'
    assert failure(calls.scrape, web.url + "d.bin")[:2] == (500, "SCRAPE_SITE_ERROR")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(404),
        Reply(403, {"Content-Type": None}),
        Reply(404, {"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\n"),
        Reply(410, {"Content-Type": "application/pdf"}, b"\x00\x01" * 99),
        Reply(500, body=html("Oops")),
    ],
)
def test_an_error_status_is_a_document(calls, web, reply):
    web.replies("/", reply)
    document = calls.scrape(web.url)
    assert document["metadata"]["statusCode"] == reply.status and document["metadata"]["error"]
    assert ("Oops" in document["markdown"]) if reply.status == 500 else document["markdown"] == ""
    assert web.hits["/"] == 1 + (reply.status == 500)


def test_a_soft_404_and_noindex_are_documents_with_a_warning(calls, web):
    web.fallback = lambda seen: Reply(body=html("Page not found", text="Sorry, this page was not found."))
    web.page("/meta", head='<meta name="ROBOTS" content="noindex">')
    web.page("/header", headers={"X-Robots-Tag": "noindex"})
    web.page("/other", headers={"X-Robots-Tag": "otherbot: noindex"})
    warnings = [
        calls.scrape(web.url + path).get("warning", "") for path in ("gone", "meta", "header", "other")
    ]
    assert (
        "soft 404" in warnings[0]
        and "noindex" in warnings[1]
        and "noindex" in warnings[2]
        and not warnings[3]
    )


def test_a_wall_and_a_sign_in_form_are_errors_that_name_the_reason(calls, web):
    web.replies("/wall", Reply(403, {"cf-mitigated": "challenge"}, html("Just a moment...")))
    web.replies("/members", redirect("/login?next=/members"))
    web.page("/account", title="Sign in", text=SIGN_IN)
    for path, reason in (("wall", "challenge"), ("members", "login_required"), ("account", "login_required")):
        status, code, message = failure(calls.scrape, web.url + path)
        assert (status, code) == (500, "SCRAPE_SITE_ERROR") and reason in message


def test_no_answer_has_its_code(calls, web, new_web):
    web.page("/slow", wait=30)
    assert failure(calls.scrape, web.url + "slow", timeout=1000)[:2] == (408, "SCRAPE_TIMEOUT")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert failure(calls.scrape, f"http://127.0.0.1:{closed.getsockname()[1]}/")[:2] == (
            500,
            "SCRAPE_SITE_ERROR",
        )
    secure = new_web(tls=serving(authority().issue_cert("127.0.0.1")))
    secure.page("/")
    assert calls.scrape(secure.url, skipTlsVerification=True)["markdown"]
    assert failure(calls.scrape, secure.url)[:2] == (500, "SCRAPE_SSL_ERROR")


@pytest.mark.parametrize("errno", [socket.EAI_NONAME, socket.EAI_AGAIN])
def test_a_name_that_does_not_resolve_has_its_code(calls, monkeypatch, errno):
    def fail(*_, **__):
        raise socket.gaierror(errno, "no answer")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    assert failure(calls.scrape, "http://nowhere.test/")[:2] == (500, "SCRAPE_DNS_RESOLUTION_ERROR")


def test_robots_txt_a_private_address_and_the_servers_exclude_are_403(web, new_web, tmp_path):
    inner = new_web()
    web.file("/robots.txt", "User-agent: *\nDisallow: /secret", "text/plain")
    web.replies("/inward", redirect(inner.url))
    web.replies("/sideways", redirect("/admin"))
    public = f"http://site.test:{web.port}/"
    with closing(
        Calls(tmp_path, allow_private=False, resolve="site.test:*:127.0.0.1", exclude="admin")
    ) as calls:
        for url in (public + "secret", inner.url, public + "inward", public + "sideways"):
            assert failure(calls.scrape, url)[0] == failure(calls.map, url, sitemap="skip")[0] == 403
        assert failure(calls.map, inner.url)[0] == 403
    assert not inner.log and set(web.paths) == {"/inward", "/sideways"}


def test_changes_are_tracked_as_refresh_would(calls, web):
    def change(reply=None, id=None, tag=None, **fields):
        if reply:
            web.replies("/", reply)
        formats = [{"type": "changeTracking", "modes": ["git-diff"], "tag": tag}]
        return calls.scrape(web.url, id, formats=formats, **fields)["changeTracking"]

    def page(price, stamp="10:00:00"):
        return Reply(body=html("Tea", text=f"It costs {price}.</p><p>Generated on 2024-03-01 {stamp}"))

    assert change(page(3)) == {"changeStatus": "new", "previousScrapeAt": None, "diff": None}
    same = change(page(3, "10:00:07"))
    assert same["changeStatus"] == "same" and same["previousScrapeAt"].endswith("Z")
    changed = change(page(4), id="job")
    assert changed["changeStatus"] == "changed" and "-It costs 3.\n+It costs 4." in changed["diff"]
    assert change()["changeStatus"] == "same" and change(id="job") == changed
    replies = Reply(403), Reply(404), Reply(410), page(4)
    assert [change(reply)["changeStatus"] for reply in replies] == ["same", "removed", "removed", "new"]
    others = (
        {"tag": "b"},
        {"onlyMainContent": False},
        {"headers": {"Cookie": "a"}},
        {"headers": {"Cookie": "b"}},
    )
    assert [change(**fields)["changeStatus"] for fields in others] == ["new"] * 4
    assert change(headers={"cookie": "a"})["changeStatus"] == "same"


def test_an_upgrade_or_a_damaged_file_is_no_change(web, tmp_path):
    with closing(Calls(tmp_path)) as calls:

        def status(text):
            web.page("/", text=text, head=f"<!-- {len(web.log)} -->")
            return calls.scrape(web.url, formats=["changeTracking"])["changeTracking"]["changeStatus"]

        status("Green")
        (file,) = (tmp_path / "tracked").iterdir()
        record = tracking._read(file)
        record.version.edition, record.version.markdown = "older", "as it was extracted then"
        file.write_bytes(pack(record))
        assert status("Green") == "same"
        file.write_bytes(b"")
        assert status("Black") == "new"


def test_a_rendered_page_is_a_document(calls, web, tmp_path):
    need_program("chromium")
    web.replies("/", redirect("/app"))
    script = "document.querySelector('div').innerHTML = '<h1>Tea</h1><p>Built <a href=/more>here</a>.</p>'"
    web.file(
        "/app",
        f'<!DOCTYPE html><title>App</title><div id="root"></div><script>{script}</script>',
        "text/html",
    )
    assert "built by scripts" in calls.scrape(web.url)["warning"]
    with closing(Calls(tmp_path, render="always")) as rendering:
        document = rendering.scrape(web.url, formats=["markdown", "links"])
    assert "Built [here]" in document["markdown"] and document["links"] == [web.url + "more"]
    assert document["metadata"]["sourceURL"] == web.url and "warning" not in document
