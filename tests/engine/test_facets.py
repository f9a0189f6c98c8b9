"""Shops whose filters combine into thousands of lists, and sites that only look like one."""

from itertools import product
from urllib.parse import parse_qsl, quote

import pytest

from support.command import fates, skitter, start, wait_until
from support.crawls import STATE, catch_all, crawl
from support.web import Reply, html, is_routine

NAMES = ["farbe", "size", "brand", "stoff", "fit", "age"]
VALUES = ["1", "2", "3"]
SPELLINGS = {
    "sorted": lambda chosen: "?" + "&".join(f"{n}={v}" for n, v in sorted(chosen)),
    "as clicked": lambda chosen: "?" + "&".join(f"{n}={v}" for n, v in chosen),
    "repeated": lambda chosen: "?" + "&".join(f"f={n}.{v}" for n, v in chosen),
    "commas": lambda chosen: "?f=" + ",".join(f"{n}.{v}" for n, v in chosen),
    "blank": lambda chosen: "?" + "&".join(f"{n}={dict(chosen).get(n, '')}" for n in NAMES),
    "zeros": lambda chosen: "?" + "&".join(f"{n}={dict(chosen).get(n, 0)}" for n in NAMES),
    "segments": lambda chosen: "".join(f"{n}-{v}/" for n, v in chosen),
    "sorted segments": lambda chosen: "".join(f"{n}:{v}/" for n, v in sorted(chosen)),
    "segment pairs": lambda chosen: "".join(f"{n}/{v}/" for n, v in sorted(chosen)),
}


def shop(web, spelling, products_of, pager="page"):
    """`products_of(filters)` gives a list's products, of which a page shows 12."""
    views = {"/shop/": ((), 1)}

    def link(chosen, page=1):
        path = "/shop/" + (SPELLINGS[spelling](chosen) if chosen else "")
        if page > 1:
            path += (
                f"page/{page}/" if "segment" in spelling else f"{'&' if '?' in path else '?'}{pager}={page}"
            )
        views[path] = chosen, page
        return path

    def answer(seen):
        if seen.path not in views:
            return Reply(404) if is_routine(seen.path) else Reply(200, {}, html(seen.path, ["/shop/"]))
        chosen, page = views[seen.path]
        found = products_of(dict(chosen))
        links = [f"/product/{number}" for number in found[page * 12 - 12 : page * 12]]
        links += [link(chosen, page + 1)] if len(found) > page * 12 else []
        for name, value in product(NAMES, VALUES):
            others = tuple(pair for pair in chosen if pair[0] != name)
            links.append(link(others if (name, value) in chosen else (*others, (name, value))))
        return Reply(200, {}, html(seen.path, [*links, "https://share.test/?u=" + quote(seen.path)]))

    web.fallback = answer
    return web.origin + "/shop/"


def with_rarities(filters):
    """Twelve products. Three more show only under one filter, under a pair, and on a filter's second page."""
    if filters == {"size": "2"}:
        return [*range(12), 100]
    rare = [101] if filters == {"age": "3"} else [102] if filters == {"fit": "3", "stoff": "1"} else []
    return [*rare, *range(12)][:12]


def products(web):
    return {int(path.rpartition("/")[2]) for path in web.paths if path.startswith("/product/")}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_product_in_few_requests(web, spelling):
    done = crawl(shop(web, spelling, with_rarities), scope="host", max_pages=600)
    assert products(web) == {*range(12), 100, 101, 102}
    assert len(web.log) < 500
    assert done.summary.reasons["trap"]


@pytest.mark.parametrize("order", ["bfs", "dfs", "best"])
def test_a_catalogue_with_pagers_in_another_language(web, order):
    def matching(filters):
        def value(number, name):
            return VALUES[(number * 101 // 3 ** NAMES.index(name)) % 3]

        return [n for n in range(120) if all(value(n, name) == v for name, v in filters.items())]

    crawl(shop(web, "as clicked", matching, pager="seite"), scope="host", order=order)
    assert products(web) == set(range(120))
    assert len(web.log) < 500


def test_filters_that_change_nothing_do_not_multiply_a_pager(web):
    crawl(shop(web, "sorted", lambda _: range(120)), scope="host")
    assert products(web) == set(range(120))
    assert len(web.log) < 500


def test_a_list_whose_pager_is_cut_short_is_filtered_further(web):
    def two_pages(filters):
        is_on_the_way = filters == dict.fromkeys(NAMES[: len(filters)], "1")
        return [100 + len(filters), *range(22), 200 + len(filters)] if is_on_the_way else range(24)

    crawl(shop(web, "sorted", two_pages), scope="host")
    assert products(web) >= {*range(100, 107), *range(200, 207)}


def test_filters_are_combined_for_as_long_as_they_show_new_products(web):
    def deeper(filters):
        return [len(filters)] if filters == dict.fromkeys(NAMES[: len(filters)], "1") else [0]

    crawl(shop(web, "sorted", deeper), scope="host")
    assert products(web) == set(range(7))
    assert len(web.log) < 500


@pytest.mark.parametrize("filters", [{"size": "2"}, {"size": "2", "fit": "1"}], ids=len)
def test_a_filtered_pager_is_followed_to_its_end(web, filters):
    crawl(shop(web, "sorted", lambda f: [*range(12)] * (60 if f == filters else 1)), scope="host")
    assert any(path.endswith("page=60") for path in web.paths)


@pytest.mark.parametrize(
    ("state", "spelling"), [("sqlite", "segments"), ("postgres", "as clicked")], indirect=["state"]
)
def test_a_killed_crawl_stays_within_bounds(web, state, spelling):
    words = "crawl", shop(web, spelling, with_rarities), "--scope", "host", "--state", state, "--delay", 0
    words += "--max-pages", 600
    for mark in (8, 90):
        with start(*words) as process:
            wait_until(lambda: len(web.log) > mark)  # noqa: B023
            process.kill()
    skitter(*words)
    assert products(web) == {*range(12), 100, 101, 102}
    assert len(web.log) < 500


def test_a_cut_is_explained_and_can_be_lifted(web):
    seed = shop(web, "sorted", with_rarities)
    crawl(seed)
    cut = next(url for url, row in fates(STATE).items() if row["reason"] == "trap")
    assert "combination of filters" in skitter("explain", cut, "--state", STATE).stdout
    assert crawl(seed, traps=False, max_pages=600).summary.pages == 600


def numbers(path):
    return {name: int(value) for name, value in parse_qsl(path.partition("?")[2])}


def by_id(path):
    own = numbers(path)
    return [f"/?id={n}" for n in range(150)] + (["/?lang=2&id={id}".format(**own)] if own else [])


def by_coordinates(path):
    own = numbers(path) or {"x": 0, "y": 0, "z": 0}
    return ["/?x={x}&y={y}&z={z}".format(**own | {name: n}) for name in own for n in range(7)]


def by_levels(path):
    names = ["book", "part", "chapter", "verse"][len(numbers(path)) :]
    return [f"{path}{'&' if '?' in path else '?'}{name}={n}" for name in names[:1] for n in range(4)]


def by_folders(path):
    verbs = ["add", "list", "move", "copy", "find", "sort"]
    depth = path.count("/")
    return [f"{path}{verb}-{noun}{depth}/" for verb in verbs for noun in "abc"] if depth < 3 else []


@pytest.mark.parametrize(
    ("links_of", "pages"), [(by_id, 301), (by_coordinates, 344), (by_levels, 341), (by_folders, 343)]
)
def test_real_pages_that_differ_little_are_all_fetched(web, links_of, pages):
    web.fallback = catch_all(links_of)
    assert len(crawl(web.url).pages) == pages
