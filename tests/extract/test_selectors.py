import pytest
import turbohtml

from skitter._extract.json_documents import Readable
from skitter._extract.scraper import Scraper
from skitter._extract.selectors import Selector
from skitter._model.errors import UsageError

TREE = turbohtml.parse("""<h1>Shop</h1>
<div class="product new" data-id="1,2"><h2> Tea <b>green</b></h2><a href="tea">more</a><i>a</i><i>b</i></div>
<div class="product"><h2>
  <a href=" /coffee ">Coffee</a></h2><img src="c.png"><p>one<br>two<script>no()</script></p></div>
<div class="product"></div>""")
PAGE = Selector(TREE)
BASE = "https://shop.example/all/"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("h1", ["<h1>Shop</h1>"]),
        (".new H2::text", [" Tea "]),
        (".new h2 ::text", [" Tea ", "green"]),
        (".new h2 *::text", [" Tea ", "green"]),
        (".new h2 > ::text", ["green"]),
        ("img::attr(src), h1::text, [data-id='1,2']::attr('class')", ["Shop", "product new", "c.png"]),
        (".new ::attr(href)", ["tea"]),
        (":is(b, h1)::text", ["Shop", "green"]),
        ("a:contains('Cof')::attr(href)", [" /coffee "]),
        ("i:not(:contains(a))::text", ["b"]),
        ("div:has(> img) a::text", ["Coffee"]),
        (".new > :last-of-type:not(h2)::text", ["more", "b"]),
    ],
)
def test_css(query, expected):
    assert PAGE.css(query).getall() == expected


def test_queries_chain():
    cards = PAGE.css(".product")
    assert cards[0].css("::attr(class)").get() == "product new"
    assert cards[0].css("div::attr(data-id)").re(r"(\d),(\d)") == ["1", "2"]
    assert cards[:2].css("> a::text").getall() == ["more"]
    assert cards.xpath("i[$n]/text()", n=2).get() == "b"
    assert cards.css("body a") == []
    assert cards.attrib == {"class": "product new", "data-id": "1,2"}
    assert cards.css("h2 ::text").re_first(r"C\w+") == "Coffee"
    assert PAGE.xpath("count(//*[has-class('product')])").get() == "3.0"
    nothing = cards.css("a::text").css("b")
    assert (nothing.get(), nothing.get("-"), nothing.re_first("x"), nothing.attrib) == (None, "-", None, {})


def test_a_bad_query_is_named():
    with pytest.raises(UsageError, match="a::txt"):
        PAGE.css("a::txt")


def test_an_item_for_each_element():
    fields = {"name": "h2::text", "link": "a::attr(href)", "image": "//img/@src", "tags[]": "i", "no": "u"}
    assert Scraper(".product", fields).items_of(Readable(TREE, BASE)) == (
        [
            {"name": "Tea", "link": f"{BASE}tea", "image": None, "tags": ["a", "b"], "no": None},
            {
                "name": "Coffee",
                "link": "https://shop.example/coffee",
                "image": f"{BASE}c.png",
                "tags": [],
                "no": None,
            },
        ],
        {"--each", "name", "link", "image", "tags[]"},
    )


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("h2", "Coffee"),
        ("p", "one\ntwo"),
        ("script", "no()"),
        ("h2 ::text", "Coffee"),
        ("a[href*='/']::text", "Coffee"),
        ("css:h2 a", "Coffee"),
        ("xpath:h2", "Coffee"),
        ("h2/a", "Coffee"),
        ("h2[1]", "Coffee"),
        ("(//a)[1]", "Coffee"),
        ("//u | //a[contains(@href, '/')]", "Coffee"),
        ("normalize-space(//h2)", "Coffee"),
        ("@class", "product"),
        ("count(//i)", 0),
        ("preceding-sibling::h1", "Shop"),
    ],
)
def test_a_field_is_relative_to_its_element(selector, expected):
    assert Scraper("//div[img]", {"x": selector}).items_of(Readable(TREE, BASE))[0] == [{"x": expected}]


def test_a_page_is_one_item_or_none():
    assert Scraper(None, {"x": "h1"}).items_of(Readable(TREE, BASE)) == ([{"x": "Shop"}], {"x"})
    assert Scraper(None, {"x": "h6", "y[]": "u", "z": "number(//h1)"}).items_of(Readable(TREE, BASE)) == (
        [],
        set(),
    )


@pytest.mark.parametrize(
    "selector",
    ["", "a[", "a,", "a::txt", "a:nope", "//a[", "//a[@x and nope()]", "//a[$x]", "//a[contains(.)]", "\0("],
)
def test_a_bad_selector_is_refused_at_once(selector):
    with pytest.raises(UsageError, match="--select price"):
        Scraper(None, {"price": selector})
    with pytest.raises(UsageError, match="--each"):
        Scraper(selector, {"price": "b"})


@pytest.mark.parametrize(
    ("each", "select"), [("a", {}), ("a::text", {"x": "b"}), (None, {"x": "a", "x[]": "b"})]
)
def test_senseless_settings_are_refused(each, select):
    with pytest.raises(UsageError):
        Scraper(each, select)
