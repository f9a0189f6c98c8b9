"""Answers that are valid only in part."""

from itertools import count

import pytest

import skitter
from support.crawls import crawl
from support.nginx import nginx_with_http2
from support.web import Reply, html, is_routine, redirect


def test_a_host_whose_http2_is_invalid_gets_http1(web, tmp_path):
    links = [f"/{number}" for number in range(5)]
    web.fallback = lambda seen: Reply(
        404 if is_routine(seen.path) else 200, {"Upgrade": "h2,h2c"}, html(seen.path, links)
    )
    with nginx_with_http2(tmp_path, f"location / {{ proxy_pass {web.origin}; }}") as server:
        done = crawl(server.url, cacert="ca.pem", retries=0)
        protocols = [protocol for _, _, protocol in server.requests()]
        web.replies(
            "/rows", Reply(200, {"Upgrade": "h2,h2c", "Content-Type": "application/x-ndjson"}, '{"n": 1}\n')
        )
        assert [*skitter.stream(server.url + "rows", cacert="ca.pem", retry_delay="10ms")] == [{"n": 1}]
    assert len(done.pages) == 6
    assert protocols[0] == "HTTP/2.0" and set(protocols[1:]) == {"HTTP/1.1"}


def test_a_part_that_was_not_asked_for_is_no_page(web):
    body = html("Part")
    ranges = {
        "/part": f"bytes 0-{len(body) - 1}/9000",
        "/bare": None,
        "/all": f"bytes 0-{len(body) - 1}/{len(body)}",
    }
    web.page("/", ranges)
    for path, given in ranges.items():
        web.replies(path, Reply(206, {"Content-Range": given}, body))
    web.replies("/robots.txt", Reply(206, {}, "User-agent: *"))
    done = crawl(web.url, retries=0)
    assert sorted(done.pages) == [web.url, web.url + "all"]
    assert done.summary.reasons == {"truncated": 2}
    assert list(crawl(web.url + "part", fresh=True, header="Range: bytes=0-99").pages) == [web.url + "part"]


@pytest.mark.parametrize("kind", ["for each page", "only the newest", "lasts one page"])
@pytest.mark.parametrize("through", ["", "/set"])
def test_no_page_is_lost_to_a_race_for_a_cookie(web, kind, through):
    paths, numbers, valid = [f"/{number}" for number in range(24)], count(), {}

    def serve(seen):
        if is_routine(seen.path):
            return Reply(404)
        page = seen.path.removeprefix(through)
        key = page if kind == "for each page" else ""
        if page == seen.path and seen.headers["Cookie"] == valid.get(key, "none"):
            if kind == "lasts one page":
                valid.pop(key, None)
            return Reply(body=html(seen.path))
        if through and page == seen.path:
            return redirect(through + page)
        valid[key] = cookie = f"pass={next(numbers)}"
        return Reply(302, redirect(page, Set_Cookie=f"{cookie}; Path=/").headers, wait=hash(cookie) % 4 / 200)

    web.fallback = serve
    done = crawl([web.origin + path for path in paths], host_concurrency=8)
    assert (len(done.pages), done.summary.failed) == (24, 0)
