"""What packs need from a folder or a bucket. Names are relative, with / between their parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Storage(Protocol):
    label: str
    # Bytes that cost about as much to read as one more request does.
    cheap_gap: int

    def put(self, name: str, data: bytes) -> None:
        """Whole or not at all, and durable on return."""

    def append(self, name: str, offset: int, data: bytes) -> bool:
        """Durable on return. False, with nothing written, where objects cannot grow."""

    def read(self, name: str, start: int, end: int) -> bytes | None:
        """Fewer bytes if it ends sooner, and None if it does not exist."""

    def sizes(self, folder: str = "") -> Iterator[tuple[str, int]]:
        """The name and size of everything below `folder`."""

    def delete(self, names: Sequence[str]) -> None:
        """A name that is gone already is no error."""

    def map(self, request: Callable[[T], R], values: Sequence[T]) -> list[R]:
        """Make several requests, at once if that is faster."""
