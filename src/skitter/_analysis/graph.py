"""The links between stored pages, as arrays of numbers (about 150 bytes a page and 8 a link), and PageRank."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property

from skitter._model.errors import import_extra
from skitter._model.urls import fingerprint
from skitter._store.reader import Reader

DAMPING = 0.85
# Summed over all pages. Each round shrinks the error by DAMPING or more, so 135 rounds always suffice.
_TOLERANCE = 1e-9


def redirect_ends(reader: Reader) -> dict[bytes, bytes]:
    """For the key of each URL that redirects or is on a mirror, the key at which its chain ends."""
    condition = "location IS NOT NULL AND (outcome = 'redirected' OR reason = 'mirror')"
    rows = reader.scan("SELECT id, key, location FROM urls", "id", condition)
    hops = {key: fingerprint(location) for _, key, location in rows}
    return {key: _end_of(key, hops) for key in hops}


def _end_of(key: bytes, hops: Mapping[bytes, bytes]) -> bytes:
    passed = set()
    while key in hops and key not in passed:
        passed.add(key)
        key = hops[key]
    return key


class Graph:
    """Pages are nodes, numbered from 0. A page's link to itself, a repeat and a nofollow are no edges."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._url_ids, self._parents = array("q"), array("q")
        self._by_key: dict[bytes, int] = {}
        for url_id, key, parent in reader.scan("SELECT id, key, parent FROM urls", "id", "page IS NOT NULL"):
            self._by_key[key] = len(self._url_ids)
            self._url_ids.append(url_id)
            self._parents.append(parent or 0)
        for key, end in redirect_ends(reader).items():
            if end in self._by_key:
                self._by_key[key] = self._by_key[end]

    def __len__(self) -> int:
        return len(self._url_ids)

    def node(self, url_id: int) -> int | None:
        """None for a URL that is no page, or that became one after the graph was read."""
        place = bisect_left(self._url_ids, url_id)
        return place if place < len(self) and self._url_ids[place] == url_id else None

    def node_at(self, url: str) -> int | None:
        """The page that a link to `url` ends at."""
        return self._by_key.get(fingerprint(url))

    def parent(self, node: int) -> int | None:
        return self.node(self._parents[node])

    def targets(self, node: int) -> Sequence[int]:
        """The pages that this one links to."""
        sources, targets = self._edges
        return targets[bisect_left(sources, node) : bisect_left(sources, node + 1)]

    @cached_property
    def in_degrees(self) -> Sequence[int]:
        degrees = array("i", [0]) * len(self)
        for target in self._edges[1]:
            degrees[target] += 1
        return degrees

    @cached_property
    def ranks(self) -> Sequence[float]:
        # Fails at once without the extra, not after all the links have been read.
        pagerank(0, array("i"), array("i"))
        return pagerank(len(self), *self._edges)

    @cached_property
    def _edges(self) -> tuple[array[int], array[int]]:
        sources, targets = array("i"), array("i")
        for url_id, _, _, links in self._reader.link_sets():
            if (source := self.node(url_id)) is not None:
                ends = {end for end in map(self.node_at, links.follow) if end is not None} - {source}
                targets.extend(ends)
                sources.extend([source] * len(ends))
        return sources, targets


def pagerank(count: int, sources: array[int], targets: array[int]) -> Sequence[float]:
    """The ranks of pages 0 to `count` - 1, which sum to 1. No link may be listed twice."""
    sparse = import_extra("scipy.sparse", "rank", "the rank field")
    numpy = import_extra("numpy", "rank", "the rank field")
    if not count:
        return array("d")
    # The matrix shares the memory of the two lists, so a link costs only its weight.
    origins, ends = numpy.asarray(sources), numpy.asarray(targets)
    out_degree = numpy.bincount(origins, minlength=count)
    weights = (DAMPING / numpy.maximum(out_degree, 1))[origins]
    links = sparse.coo_matrix((weights, (ends, origins)), shape=(count, count))
    rank = numpy.full(count, 1 / count)
    change = 1.0
    while change > _TOLERANCE:
        passed = links @ rank
        # What no link carried, the random jump and the rank of dead ends, is shared by all.
        passed += (1 - passed.sum()) / count
        change, rank = numpy.abs(passed - rank).sum(), passed
    return array("d", rank.tobytes())
