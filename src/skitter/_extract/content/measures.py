"""How much an element says. Sizes are UTF-8 bytes, as a Chinese character is worth about three letters."""

from __future__ import annotations

from turbohtml import Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def _ink(text: str) -> int:
    return len(text.encode(errors="replace").translate(None, b" \t\r\n"))


def size(element: Element) -> int:
    return _ink(element.text)


def exceeds(element: Element, limit: int) -> bool:
    """Whether the size is above `limit`, reading little more text than that takes."""
    if limit > 2000:  # Beyond a few dozen nodes, one call into C is quicker.
        return size(element) > limit
    for text in element.stripped_strings:
        limit -= _ink(text)
        if limit < 0:
            return True
    return False


def linked_size(element: Element) -> int:
    links = element.iter_elements("a", include_self=True)
    return _ink("".join([link.text for link in links if link.attr("href") is not None]))


def plain_size(element: Element) -> int:
    return max(0, size(element) - linked_size(element))


def link_share(element: Element) -> float:
    return linked_size(element) / (size(element) or 1)
