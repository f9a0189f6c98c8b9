"""Every place where HTML names a document is followed, and no other."""

import pytest

from support.crawls import catch_all, crawl

FOLLOWED = [
    "<link rel=canonical href=URL>",
    "<link rel=alternate hreflang=de href=URL>",
    "<link rel=alternate type=application/pdf href=URL>",
    "<link rel='Up' href=URL>",
    "<link rel=license href=URL>",
    "<object data=URL type=text/html></object>",
    "<embed src=URL.pdf>",
    "<blockquote cite=URL></blockquote>",
    "<img src=a.png longdesc=URL>",
    "<svg><a xlink:href=URL><text>Map</text></a></svg>",
    "<iframe srcdoc='<a href=URL>In</a>'></iframe>",
    "<noscript><a href=URL>Plain</a></noscript>",
    "<noframes><a href=URL>Plain</a></noframes>",
    "<div onclick=\"location.href='URL'\">Prices</div>",
    "<a href=# onclick=\"track(); window.open('URL', 'w'); return false\">Prices</a>",
    "<b onclick=\"return location.href='URL'\">Prices</b>",
    "<a href=\"javascript:window.location.assign('URL')\">Prices</a>",
]
LEFT = """<link rel=shortlink href=/?p=1><link rel=EditURI href=/xmlrpc.php?rsd><link rel=pingback href=/xmlrpc.php>
    <link rel=alternate type=application/json+oembed href=/oembed><link rel=https://api.w.org/ href=/wp-json/>
    <link rel=alternate type=application/x-wiki href=/edit><link rel=alternate type=application/json href=/json>
    <link rel=search type=application/opensearchdescription+xml href=/search><link rel='alternate stylesheet' href=/s>
    <link rel=author href=/me.png><object data=/a.svg></object><embed src=/a.swf><q cite='Ada Lovelace'></q>
    <script>var next = '/in-script'; function go() { location = '/in-function' }</script>
    <b onclick="load('/data')"></b><b onclick="location = '/item/' + id"></b><b onclick="xhr.open('GET', '/x')"></b>
    <b onclick="if (confirm('Sure?')) location = '/wipe'"></b>"""


@pytest.mark.parametrize("fields", [["url"], ["url", "links"]])
def test_documents_are_followed_and_endpoints_and_assets_are_not(web, fields):
    web.fallback = catch_all(lambda path: [])
    numbers = range(len(FOLLOWED))
    web.page("/", [f"/p{number}" for number in numbers], text=LEFT)
    for number in numbers:
        web.page(f"/p{number}", text=FOLLOWED[number].replace("URL", f"/to{number}"))
    crawl(web.url, fields=fields)
    expected = {"/", *(f"/{kind}{number}" for kind in ("p", "to") for number in numbers)}
    assert {path.removesuffix(".pdf") for path in web.paths} == expected
