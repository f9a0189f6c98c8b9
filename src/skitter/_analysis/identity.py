"""What makes a row the same row after a refresh or a fresh crawl: its key in a synced output."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from xxhash import xxh3_128_hexdigest


def item_keys(page: str, items: Iterable[str | bytes]) -> Iterator[str]:
    """`items` are the JSON of one page's items."""
    return _keys(page, (item if isinstance(item, str) else item.decode() for item in items))


def chunk_keys(url: str, chunks: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each chunk is its section's own heading and its text. Those above it may be renamed."""
    return _keys(url, (f"{heading}\n{text}" for heading, text in chunks))


def _keys(page: str, contents: Iterable[str]) -> Iterator[str]:
    """Rows of a page that are alike are told apart by how many such came before."""
    seen: Counter[str] = Counter()
    for content in contents:
        seen[content] += 1
        yield xxh3_128_hexdigest(f"{page}\n{seen[content]}\n{content}".encode(errors="surrogatepass"))
