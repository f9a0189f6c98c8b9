import random

import networkx
import pytest

import skitter as library
from support.command import rows, skitter
from support.web import redirect


def test_ranks_through_a_real_crawl_agree_with_networkx(web, state):
    rng, graph = random.Random(1), networkx.gnm_random_graph(60, 150, seed=1, directed=True)
    graph.add_edges_from((node // 2, node) for node in range(1, 60))
    spellings = ("/p{}", "/p{}#part", "/p{}?utm_source=x", "/old{}", "/%70{}")
    for node in graph:
        links = [rng.choice(spellings).format(end) for end in [*graph[node], *graph[node], node]]
        web.page(f"/p{node}", [*links, "/lost"], text='<a href="/p7" rel="nofollow">an advert</a>')
        web.replies(f"/old{node}", redirect(f"/p{node}"))
        for spelling in spellings[2::2]:
            web.handlers[spelling.format(node)] = web.handlers[f"/p{node}"]
    fields = "title,parent,rank,in_degree,parent_in_degree,url"
    found = rows(skitter("crawl", web.url + "p0", "--delay", 0, "--state", state, "--fields", fields))
    pages = {int(row["title"].removeprefix("Page /p")): row for row in found}
    expected = networkx.pagerank(graph, tol=1e-12, max_iter=1000)
    assert {node: row["rank"] for node, row in pages.items()} == pytest.approx(expected, abs=1e-6)
    assert {node: row["in_degree"] for node, row in pages.items()} == dict(graph.in_degree)
    degrees = {row["url"]: row["in_degree"] for row in found}
    assert all(row["parent_in_degree"] == degrees.get(row["parent"]) for row in found)


def test_best_first_goes_to_the_page_that_many_link_before_its_shallow_rivals(web, state):
    sections = [f"/s{number}" for number in range(8)]
    web.page("/", sections)
    for section in sections:
        leaves = [f"{section}/{number}" for number in range(5)]
        web.page(section, [*leaves, "/hub"] if section != "/s0" else leaves)
        for leaf in leaves:
            web.page(leaf)
    web.page("/hub")
    library.crawl(web.url, state=state, order="best", delay=0, host_concurrency=1).run()
    assert len(web.paths) == 50
    assert web.paths.index("/hub") < 14


@pytest.mark.parametrize("order", ["bfs", "best"])
def test_a_priority_beats_the_order(web, state, order):
    paths = ["/late", *(f"/p{number}" for number in range(40)), "/soon"]
    web.page("/", paths)
    for path in paths:
        web.page(path)
    priority = {"soon": 5, "late": -1}
    library.crawl(web.url, state=state, order=order, priority=priority, delay=0, host_concurrency=1).run()
    assert (web.paths[1], web.paths[-1]) == ("/soon", "/late")
