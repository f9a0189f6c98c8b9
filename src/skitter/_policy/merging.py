"""When staged links are merged into the index.

A link to a random host reads and rewrites a page of each index. Links that wait, and are merged a shard at a
time, share those pages. So the backlog may grow with the index, and the cost of a link stays the same.
"""

from __future__ import annotations

from skitter._model.urls import SHARDS

# With fewer URLs than this, the indexes fit in memory, and waiting gains nothing.
SMALL_CRAWL = 200_000
# With fewer queued than this, the scheduler may soon need the new links.
SHORT_QUEUE = 50_000
# The links that one transaction merges, which bounds the write-ahead log.
SLICE = 10_000
# The links that are sorted at once, which bounds memory.
RUN = 200_000
# The backlog's share of the known URLs.
_SHARE = 8


def may_defer(known: int, pending: int, order: str) -> bool:
    """Depth-first always goes on with the newest links."""
    return known >= SMALL_CRAWL and pending >= SHORT_QUEUE and order != "dfs"


def largest_backlog(known: int) -> int:
    """Shards are merged in rotation, so the next one holds twice the average."""
    return min(known // _SHARE, SHARDS * RUN // 2)


def merges_at_end(met_before: int, met: int, has_fetched: bool) -> bool:
    """Merging everything rewrites most of the index, which would dwarf a short run on a large crawl."""
    return not has_fetched or (met - met_before) * _SHARE >= met_before
