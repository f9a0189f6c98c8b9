"""Finding the real image behind a lazy one, and making links of embedded media."""

from __future__ import annotations

import re
from urllib.parse import quote

from turbohtml import Element, Text

from skitter._extract.content.nodes import is_hidden, neighbour

EMBEDDED = "embedded-media"

_LAZY_SOURCE = re.compile(
    r"data-(?:[\w-]*src|original|lazy|lazyload|echo|url|image|img)|(?:lazy|real|_)-?src"
)
_LAZY_SET = re.compile(r"data-[\w-]*srcset")
_PLACEHOLDER = re.compile(
    r"(?i)^(?:data|about|blob):|^#?$"
    r"|(?:^|[/_.-])(?:blank|spacer|placeholder|transparent|loading|lazy|lazyload|1x1|pixel|gr[ae]y)\.(?:gif|png|svg)"
)
_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,+(?:\s|$)|$|\s+(?:(\d{1,6}(?:\.\d+)?)[wx])?[^,]*)")
_NAME = re.compile(r"(?:\w+:)?//(?:[^/?#]*@)?(?P<host>[^/?#]*)")


def choose_source(image: Element) -> None:
    source = (image.attr("src") or "").strip()
    best = _lazy_source(image)
    if not best and ("srcset" in image.attrs or image.closest("picture")) and _PLACEHOLDER.search(source):
        best = _largest(image.attr("srcset") or "") or _picture_source(image)
    if best:
        image.attrs["src"] = best
        # The size was the placeholder's.
        if _is_pixel(image) and best != source:
            image.attrs.pop("width", None)
            image.attrs.pop("height", None)


def _lazy_source(element: Element) -> str:
    names = [
        name for name in element.attrs if name.startswith("data-") or (name.endswith("src") and name != "src")
    ]
    if not names:
        return ""
    # The usual names come first, as others may hold a preview or a fallback.
    for name in sorted(filter(_LAZY_SOURCE.fullmatch, names), key=len):
        value = (element.attr(name) or "").strip()
        if ("/" in value or "." in value) and value[0] not in "{[" and not _PLACEHOLDER.search(value):
            return value
    return next(filter(None, (_largest(element.attr(n) or "") for n in names if _LAZY_SET.fullmatch(n))), "")


def _largest(srcset: str) -> str:
    candidates = [c for c in _CANDIDATE.findall(srcset) if not _PLACEHOLDER.search(c[0])]
    return str(max(candidates, key=lambda c: float(c[1] or 1))[0]) if candidates else ""


def _picture_source(image: Element) -> str:
    picture = image.parent
    source = picture.find("source") if isinstance(picture, Element) and picture.tag == "picture" else None
    return _lazy_source(source) or _largest(source.attr("srcset") or "") if source else ""


def _is_pixel(element: Element) -> bool:
    return element.attr("width") in ("0", "1") or element.attr("height") == "0"


def use_fallback_image(fallback: Element) -> bool:
    """Show the image in a <noscript> once, in place of its lazy twin. False if it holds anything else."""
    image = fallback.find("img")
    if image is None or fallback.text.strip() or _is_pixel(image) or is_hidden(image):
        return False
    source, alt = image.attr("src"), image.attr("alt")
    for beside in (neighbour(fallback.previous_siblings), neighbour(fallback.next_siblings)):
        twin = (
            beside and beside.tag != "noscript" and next(beside.iter_elements("img", include_self=True), None)
        )
        if twin and (
            (shown := twin.attr("src") or "") == source
            or _PLACEHOLDER.search(shown)
            or _lazy_source(twin)
            or (alt and twin.attr("alt") == alt)
        ):
            twin.attrs["src"] = source or shown
            twin.attrs["alt"] = twin.attr("alt") or alt or ""
            fallback.extract()
            return True
    fallback.tag = "span"
    return True


def spell_emoji(image: Element) -> None:
    alt = image.attr("alt") or ""
    if image.tag == "img" and image.parent and 0 < len(alt) < 12 and not any(map(str.isalpha, alt)):
        image.replace_with(Text(alt))


def as_frame(player: Element) -> Element:
    """The frame that a script would make of it."""
    site = "https://www.youtube.com/watch?v=" if "youtube" in player.tag else "https://vimeo.com/"
    if video := player.attr("videoid") or player.attr("data-videoid"):
        player.attrs["src"] = site + quote(video, safe="", errors="replace")
    player.tag = "iframe"
    return player


def link_to(embed: Element) -> None:
    """The link's text is the title, or else the name of the file or of the host, which seldom change."""
    inner = embed.select_one("source[src],source[data-src]")
    url = _lazy_source(embed) or embed.attr("src") or embed.attr("data") or ""
    url = (url or (inner and (_lazy_source(inner) or inner.attr("src"))) or "").strip()
    if (
        _PLACEHOLDER.search(url)
        or url.lower().startswith("javascript:")
        or _is_pixel(embed)
        or is_hidden(embed)
    ):
        if embed.tag == "object" and not url:
            embed.tag = "span"
        else:
            embed.extract()
        return
    host = _NAME.match(url) if embed.tag.endswith("iframe") else None
    name = (
        host["host"] if host else re.split("[?#]", url)[0].rstrip("/").rpartition("/")[2].rpartition("@")[2]
    )
    label = (embed.attr("title") or embed.attr("aria-label") or "").strip() or name
    embed.tag = "span"
    embed.clear()
    embed.add_class(EMBEDDED).extend([Text(" "), Element("a", {"href": url}, [Text(label)]), Text(" ")])
