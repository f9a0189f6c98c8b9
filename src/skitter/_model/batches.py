"""Batches that are capped by bytes as well as by number, since one page can be a million times another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches(
    rows: Iterable[T], size_of: Callable[[T], int], most_bytes: int = 8 * 1024 * 1024, most_rows: float = 2000
) -> Iterator[list[T]]:
    """A batch ends with the row that fills it."""
    batch: list[T] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if size >= most_bytes or len(batch) >= most_rows:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def weight(values: Iterable[object]) -> int:
    """About the bytes of the text in these values, and in the lists and mappings among them."""
    total = 0
    for value in values:
        if isinstance(value, (str, bytes)):
            total += len(value)
        elif isinstance(value, (list, tuple, dict)):
            total += 16 * len(value) + weight(value.values() if isinstance(value, dict) else value)
    return total
