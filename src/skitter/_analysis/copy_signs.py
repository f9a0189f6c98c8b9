"""Signs in a page's URL and title that it is the original, and not a copy or a view of another."""

from __future__ import annotations

import re
from itertools import islice

from skitter._model.urls import host_of, is_address, name_of, path_of

_VIEW = r"""(?:print(?:able|er|view|page|thread)?(?:[_-]?(?:friendly|view|version))?|amp|embed|mobile|mirror|copy
    |druck(?:en|ansicht|version)?|imprimer|imprimir|stampa|afdrukken|drukuj)"""
_VARIANT = re.compile(
    rf"""[/.]{_VIEW}(?:\.\w{{2,5}})?(?:[/?]|$) | [_-]print(?:\.\w{{2,5}})?/?$ | [?&=]{_VIEW}(?:[=&]|$)
    | [?&;](?:utm_\w+|fbclid|gclid|ref|share|replytocom|oldid|\w{{0,9}}sess(?:ion)?_?id)=""",
    re.IGNORECASE | re.VERBOSE,
)
_ARCHIVE = re.compile(
    r"""/(?:category|categories|tags?|author)/[^/?]+/?$ | /page/\d+/?$ | /(?:19|20)\d\d(?:/[01]\d(?:/[0-3]\d)?)?/?$
    | [?&](?:cat|tag|m|author|paged|category_name)=""",
    re.VERBOSE,
)
_COPY_HOST = re.compile(
    r"(?:^|[.-])(?:mirrors?|staging|cache|cdn|backup)\d*[.-].*\.|^(?:mirror\d*|m|amp|mobile|www\d+)\."
)
_HEADING = re.compile(r"^#{1,3} \[?([^\n\]]{1,300})", re.MULTILINE)


def is_variant(url: str) -> bool:
    """A print or mobile view, or a URL with a tracking parameter."""
    return _VARIANT.search(path_of(url)) is not None


def is_archive(url: str) -> bool:
    return _ARCHIVE.search(path_of(url)) is not None


def is_spare_host(url: str) -> bool:
    """A bare address, or a name such as `mirror.example.org`."""
    name = name_of(host_of(url))
    return is_address(name) or _COPY_HOST.search(name) is not None


def own_headings(title: str | None, markdown: str) -> set[str]:
    """Those of a text's first headings that its title repeats."""
    title = (title or "").casefold()
    headings = (
        match[1].replace("\\", "").strip().casefold() for match in islice(_HEADING.finditer(markdown), 3)
    )
    return {heading for heading in headings if heading and heading in title}
