import json

import pytest

from skitter import UsageError
from skitter._extract.html import tree_of
from skitter._extract.json_documents import Readable
from skitter._extract.pagers import Pager
from skitter._extract.scraper import Scraper

BASE = "https://shop.example/teas/"
LD = 'type="application/ld+json"'


def script(value, attributes='type="application/json"'):
    return f"<script {attributes}>{json.dumps(value)}</script>"


def page(*parts):
    return Readable(tree_of(f"<!DOCTYPE html><h1>Teas</h1>{''.join(parts)}".encode(), "utf-8")[0], BASE)


def items(source, each=None, **select):
    names = {name.replace("_all", "[]"): selector for name, selector in select.items()}
    return Scraper(each, names).items_of(source)[0]


@pytest.mark.parametrize(
    "markup",
    [
        '<script id="__NEXT_DATA__" type="application/json">{"tea":{"name":"Thé \\u003c🍵"}}</script>',
        '<SCRIPT TYPE=" Application/JSON; charset=utf-8">\r\n<!--{"tea":{"name":"Thé <🍵"}}--></SCRIPT>',
        '<script type="text/x-magento-init">{"tea":{"name":"Thé <🍵"}}</script>',
        '<script>var a = {b: 1}, c = {"d": f()};window["__STATE__"]=\n{\n "tea":{"name":"Thé <🍵"}};go()</script>',
        '<script>JSON.parse("{\\"tea\\":{\\"name\\":\\"Th\\xe9 \\\\u003c\\ud83c\\udf75\\"}}")</script>',
        """<script type="module">x = JSON.parse('{"it\\'s":1,"tea":{"name":"Thé <\\u{1F375}"}}');</script>""",
        script(
            [["ShallowReactive", 1], {"tea": 2, "gone": -1, "self": 1}, ["Ref", 3], {"name": 4}, "Thé <🍵"],
            'type="application/json" id="__NUXT_DATA__"',
        ),
    ],
)
def test_embedded_json_is_found(markup):
    decoys = (
        '<script type="application/json">{oops</script><script>if (a == {"tea":{"name":"no"}}) {}</script>'
    )
    assert items(page(decoys, markup), name="json:tea.name") == [{"name": "Thé <🍵"}]


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/json", b'\xef\xbb\xbf[{"n": "\xc3\xa9"},\r\n null, {"n": 2}]\r\n'),
        ("application/vnd.api+json", '[{"n": "é"}, {"n": 2}]'.encode("utf-16")),
        ("text/plain", b""")]}',\n[{"n": "\\u00e9"}, {"n": 2, "x": NaN}]"""),
        ("application/x-ndjson", b'{"n": "\xc3\xa9"}\r\n\r\n{"n": 2}\n'),
    ],
)
def test_json_responses(media_type, body):
    source = Readable(None, BASE, media_type, body)
    assert items(source, "json:@", n="json:n", h="h1") == [{"n": "é", "h": None}, {"n": 2, "h": None}]
    assert source.fault is None


def test_damaged_json_is_a_fault_and_prose_is_not():
    cut, prose = (
        Readable(None, BASE, "application/json", b'{"n": [1,'),
        Readable(None, BASE, "text/plain", b"[1] Tea"),
    )
    assert items(cut, n="json:@") == items(prose, n="json:@") == []
    assert "the JSON is damaged" in cut.fault and prose.fault is None


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("data.sold", False),
        ("data.stock", 0),
        ("data.note", ""),
        ("data.teas", [1]),
        ("length(data.teas[?@ > `5`])", 0),
        ("data.teas[?@ > `1`]", [2, 3]),
        ("{n: data.stock, x: nope}", {"n": 0, "x": None}),
        ("[data.stock, data.sold]", [0, False]),
        ("!(data.sold)", True),
        ("to_string(data.stock)", "0"),
        ("data.id || 'none'", 2**70),
        ("length(data.teas || `[]`)", 1),
        ("@type", "Shop"),
    ],
)
def test_a_single_value_comes_from_the_first_document_that_has_it(path, expected):
    first = {"sold": False, "stock": 0, "note": "", "teas": [1], "id": 2**70}
    second = {"sold": True, "stock": 5, "note": "x", "teas": [2, 3]}
    source = page(
        *map(script, [{"data": {"other": 1}}, [1], {"data": first}, {"data": second, "@type": "Shop"}])
    )
    [item] = items(source, x=f"json:{path}")
    assert json.dumps(item["x"]) == json.dumps(expected)


def test_a_damaged_script_is_a_fault_where_it_may_have_cost_the_items():
    broken = f'<script {LD}>{{"@type": "Product", "sku": 1,}}</script>'
    alone, beside = page(broken), page(broken, script({"@type": "Product", "sku": 2}, LD))
    assert items(alone, "jsonld:Product", sku="json:sku") == [] and "damaged" in alone.fault
    assert items(beside, "jsonld:Product", sku="json:sku") == [{"sku": 2}] and beside.fault is None


def test_lists_join_all_documents():
    source = page(*map(script, [{"teas": [{"n": 1}, {"n": 2}]}, {"ads": []}, {"teas": [{"n": 3}]}]))
    assert items(source, "json:teas", n="json:n") == [{"n": 1}, {"n": 2}, {"n": 3}]
    assert items(source, "json:{first: teas[0].n}", n="json:first") == [{"n": 1}, {"n": 3}]
    assert items(source, n_all="json:teas[].n") == [{"n": [1, 2, 3]}]


def test_defaults_fill_a_field_but_make_no_item():
    scraper = Scraper(
        "json:[]", {"n": "json:n", "price": "json:price || 'free'", "tags": "json:length(tags)"}
    )
    source = page(script([{"n": 1}, {"other": 2}]))
    assert scraper.items_of(source) == ([{"n": 1, "price": "free", "tags": None}], {"--each", "n"})
    assert source.fault is None


@pytest.mark.parametrize("path", ["sum(a[].p)", "a[?p > `1`]", "sort_by(a, &q)", "deep"])
def test_a_type_error_costs_only_its_field(path):
    source = page(script({"a": [{"p": "x"}], "deep": json.loads("[" * 200 + "]" * 200)}))
    assert items(source, x=f"json:{path}", h="h1") == [{"x": None, "h": "Teas"}]
    assert "x failed" in source.fault


def test_json_ld_of_every_shape():
    graph = [
        {"@type": "WebPage", "mainEntity": {"@id": "#a"}},
        {"@type": ["Thing", "schema:Product"], "@id": "#a", "sku": "a", "offers": {"@id": "#offer"}},
        {"@type": "Offer", "@id": "#offer", "price": 1.5, "itemOffered": {"@type": "Product", "@id": "#a"}},
    ]
    listing = {
        "item": {"@type": "https://schema.org/Product", "sku": "b", "offers": [{"price": 2}, {"price": 3}]}
    }
    variants = [
        {"@type": "Product", "@id": "#same", "sku": sku, "offers": [{"@id": "#offer"}]} for sku in "cd"
    ]
    source = page(
        script({"@graph": graph}, LD),
        script([{"@type": "ItemList", "itemListElement": [listing]}], LD),
        script({"@type": "ProductGroup", "hasVariant": variants}, LD),
        script({"props": {"copy": listing}}),
    )
    paths = {"p": "offers.price", "q": "offers[0].price", "r_all": "offers.price", "s": "offers[].price"}
    found = items(
        source, "jsonld:Product", sku="json:sku", **{k: f"json:{path}" for k, path in paths.items()}
    )
    assert [[*item.values()] for item in found] == [
        ["a", 1.5, 1.5, [1.5], [1.5]],
        ["b", 2, 2, [2, 3], [2, 3]],
        ["c", 1.5, 1.5, [1.5], [1.5]],
        ["d", 1.5, 1.5, [1.5], [1.5]],
    ]


def test_html_and_json_mixed():
    cards = f'<div class="card"><b>A</b>{script({"price": 1})}</div><div class="card"><b>B</b></div>'
    source = page(cards, script({"shop": "Leaf", "teas": [7, 8]}))
    assert items(source, ".card", name="b", price="json:price", shop="json:shop") == [
        {"name": "A", "price": 1, "shop": None},
        {"name": "B", "price": None, "shop": "Leaf"},
    ]
    assert items(source, "json:teas", n="json:@", title="h1") == [
        {"n": 7, "title": "Teas"},
        {"n": 8, "title": "Teas"},
    ]


def test_an_element_named_json_is_still_css():
    assert items(page("<p><json>x</json></p>"), a="json:first-child", b="css:json:not(.y)") == [
        {"a": "x", "b": "x"}
    ]


@pytest.mark.parametrize(
    "selector",
    [
        "json:",
        "json:a[",
        "json:$.a",
        "json:unit-price",
        "json:a[?nope(b)]",
        "json:length(a, b)",
        "json:a[::0]",
        "jsonld:Product.name",
        "jsonld:",
    ],
)
def test_a_bad_selector_is_refused(selector):
    with pytest.raises(UsageError, match=r"bad JSON.* in --select x: ") as raised:
        Scraper(None, {"x": selector})
    assert "\n" not in str(raised.value)
    assert selector in str(raised.value)


@pytest.mark.parametrize(
    ("selector", "markup", "expected"),
    [
        (".next", '<a class="next" href="#">x</a><li class="next"><a href=" 2#top">x</a></li>', BASE + "2"),
        ("button::attr(data-url)", '<button data-url="?p=2">x</button>', BASE + "?p=2"),
        (".next", '<span class="next">Next</span><a class="next" href="javascript:go()">x</a>', None),
        (
            "json:next",
            script({"next": "?p=2"}, 'type="application/json" data-captured-from="https://shop.example/api"'),
            "https://shop.example/api?p=2",
        ),
        (
            "json:join('', ['?c=', c, '&n=', n])",
            script({"c": "a+b/%3D&=", "n": 2}),
            BASE + "?c=a%2Bb%2F%3D%26%3D&n=2",
        ),
        ("json:join('', ['?c=', c])", script({"c": None}) + script({"c": ""}), None),
        ("json:more && join('', ['?c=', c])", script({"more": False, "c": "x"}), None),
    ],
)
def test_where_a_pager_leads(selector, markup, expected):
    source = page(markup)
    assert Pager(selector, keep_routes=False).next_of(source, BASE) == expected
    assert source.fault is None
