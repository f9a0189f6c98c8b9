import pytest
import turbohtml

from skitter._extract.headline import headline_of
from skitter._extract.page_type import page_type_of

URL = "https://www.valleypost.example/news/1"


@pytest.mark.parametrize(
    ("html", "headline"),
    [
        ("<title>The river rises | Daily News</title>", "The river rises"),
        ("<title>Valley Post - Floods</title>", "Floods"),
        ("<title>Q&amp;A - why the river rose so fast</title>", "Q&A - why the river rose so fast"),
        ("<title>Floods · Gazette</title><h1>Gazette</h1><h2>Floods</h2>", "Floods"),
        ("<title>Flood - day two - Gazette</title><h1>Flood — day two</h1>", "Flood — day two"),
        ("<meta property=og:site_name content=Gazette><title>Gazette » Flood</title><h1>Gazette</h1>", "Flood"),
        ("<title>Gazette</title><h1><a href=/>Gazette</a></h1><article><h1>Floods</h1></article>", "Floods"),
        ("<title>Valley Post</title><h1>The river rises</h1>", "The river rises"),
        ("<title>River rises today - Gazette</title><h1>The river rises today</h1>", "The river rises today"),
        ("<title>Flood insurance | Gazette</title><h1>Sleep well tonight</h1>", "Flood insurance"),
        ("<title>The river rises</title><h1>THE RIVER<br>RISES</h1>", "The river rises"),
        ("<h1>Install<a class=headerlink href=#install>¶</a><button>Copy</button></h1>", "Install"),
        ("<h1><a href=#a>#</a> The <em>river</em></h1>", "The river"),
        ("<title>河水上涨两米以上_山谷新闻网</title>", "河水上涨两米以上"),
        ("<title>河水上涨-新闻-山谷网</title><h1>河水上涨</h1>", "河水上涨"),
        ("<title>川が増水｜谷新聞</title>", "川が増水"),
        ("<title>הנהר עולה על גדותיו | חדשות</title>", "הנהר עולה על גדותיו"),
        ("<title>Река вышла из берегов — Вести</title>", "Река вышла из берегов"),
        ("<title>Нью-Йорк</title>", "Нью-Йорк"),
        ("<title>Matrix&lt; Array&lt; T > > Class</title>", "Matrix< Array< T > > Class"),
        ("<title>Matrix&lt; Scalar > Class > Manual</title>", "Matrix< Scalar > Class"),
        ('<script type=application/ld+json>{"headline": "Rain &amp; wind"}</script><title>News</title>', "Rain & wind"),
        ("<title>Floods - The Book of Rivers</title><h1>The Book of Rivers</h1><h2>Floods</h2>", "Floods"),
        ("<title>Floods - What next</title><h1>Floods</h1><h2>What next</h2>", "Floods - What next"),
        ("<h1>Flood in&shy;surance</h1>", "Flood insurance"),
        ("<title>Valley Post</title>", "Valley Post"),
        ("<svg><title>An icon</title></svg><h1> </h1>", None),
        ("", None),
    ],
)  # fmt: skip
def test_headline(html, headline):
    assert headline_of(turbohtml.parse(html), URL) == headline


def test_the_url_tells_which_heading_is_the_headline():
    tree = turbohtml.parse("<title>All the news</title><h1>Cookies</h1><h1>The river rises</h1>")
    assert headline_of(tree, "https://example.com/the-river-rises/") == "The river rises"


@pytest.mark.parametrize("read", [headline_of, page_type_of])
def test_the_tree_is_left_as_it_was(read):
    tree = turbohtml.parse(
        "<title>A | B</title><nav>x</nav><h1>A<button>Copy</button></h1><script>1</script>"
    )
    before = tree.html
    read(tree, URL)
    assert tree.html == before
