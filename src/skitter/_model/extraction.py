"""What an extractor plugin is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias


class Link(NamedTuple):
    """A link on a page. `rel` is the HTML attribute, or the tag's name for an image or a script."""

    url: str
    text: str = ""
    rel: str = ""


@dataclass(frozen=True, slots=True)
class Source:
    """A fetched file, already decompressed. `media_type` comes from its bytes, then from its header."""

    url: str
    media_type: str
    body: bytes
    charset: str | None = None


@dataclass(frozen=True, slots=True)
class Extracted:
    """The content of a file. Links may be relative; `text` defaults to the Markdown."""

    markdown: str = ""
    text: str | None = None
    title: str | None = None
    description: str | None = None
    language: str | None = None
    links: Sequence[Link] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)


Extractor: TypeAlias = Callable[[Source], Extracted]
