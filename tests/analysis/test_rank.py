from array import array

import networkx
import pytest

from skitter._analysis.graph import pagerank

GRAPHS = {
    "dead ends and islands": networkx.gnm_random_graph(500, 700, seed=1, directed=True),
    "hubs and self-links": networkx.DiGraph(networkx.scale_free_graph(500, seed=1)),
    "a loop that traps": networkx.DiGraph([(0, 1), (1, 2), (2, 1)]),
    "no links": networkx.empty_graph(3, networkx.DiGraph),
    "no pages": networkx.DiGraph(),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_ranks_agree_with_networkx(name):
    graph = GRAPHS[name]
    sources, targets = (array("i", [edge[end] for edge in graph.edges]) for end in (0, 1))
    expected = networkx.pagerank(graph, tol=1e-13, max_iter=1000)
    ranks = pagerank(len(graph), sources, targets)
    assert list(ranks) == pytest.approx([expected[page] for page in range(len(graph))], abs=1e-8)
