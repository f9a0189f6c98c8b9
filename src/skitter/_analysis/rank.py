"""PageRank over the stored links."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from skitter._model.errors import import_extra

DAMPING = 0.85
# Summed over all pages. Each round shrinks the error by DAMPING or more, so 135 rounds always suffice.
_TOLERANCE = 1e-9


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
